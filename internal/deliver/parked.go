package deliver

import (
	"context"
	"time"

	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// retryParked tries the oldest parked events if that is due, and returns how long it is until the next try.
func (s *sender) retryParked(ctx context.Context) time.Duration {
	if wait := s.parkedBackoff.Wait(s.Now()); wait > 0 {
		return wait
	}
	items, err := s.parked.fill(s.batchBytes)
	if len(items) == 0 && err == nil {
		s.parkedBackoff.Reset()
		return untilWoken
	}
	if len(items) > 0 {
		err = s.attemptParked(ctx, items)
	}
	if err == nil {
		s.parkedBackoff.Reset()
	} else if ctx.Err() == nil {
		s.Log.Warn("parked events have failed again", "error", err)
		s.Metrics.Add(metrics.Retries, 1)
		s.parkedBackoff.Fail(err, s.Now())
	}
	return s.parkedBackoff.Wait(s.Now())
}

// attemptParked sends items, and moves those that fail behind the other parked events.
// It fails unless most of them have passed, so a few that never do slow no others down.
func (s *sender) attemptParked(ctx context.Context, items []*sink.Item) error {
	defer s.parked.sweep(&s.leftovers)
	// An event that was parked only for its neighbours gets other ones each time.
	if s.parkedBackoff.Failures > 1 {
		randomAt(s.Now()).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	err := s.sendAgain(ctx, items, nil)
	failed := countOutcomes(items)[sink.Pending]
	if s.parked.hasAll && failed == len(items) {
		return err // nothing would change on disk
	}
	sink.Settle(items, sink.Parked, "")
	if failed < len(items)/2 {
		return nil
	}
	return err
}

// makeRoom acts if a new event has found no room, though the target works and nothing is left to send.
// Parked events give way only if they took most of the space then, and have failed in their retries too.
func (s *sender) makeRoom() {
	const failuresBeforeDropping = 3
	switch then := s.queue.usageWhenFull.Swap(nil); {
	case then == nil:
	case len(s.leftovers.list) > 0:
		s.leftovers.force()
	case then.parked > then.total()/2 && s.parkedBackoff.Failures >= failuresBeforeDropping:
		s.dropOldestParked()
	}
}

// dropOldestParked frees one segment.
func (s *sender) dropOldestParked() {
	dropped := 0
	for before := s.queue.usage().parked; s.queue.usage().parked == before; {
		items, _ := s.parked.fill(1) // retryParked reports a file that cannot be read
		if len(items) == 0 {
			break
		}
		oldest := AppendPending(nil, s.parked.records[0].items)
		dropped += len(oldest)
		sink.Settle(oldest, sink.Accepted, "")
		s.parked.sweep(&s.leftovers)
	}
	s.reportDropped(dropped)
}
