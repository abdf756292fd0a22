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
	items, err := s.parked.fill()
	if len(items) == 0 && err == nil {
		s.parkedBackoff.Reset()
		return untilWoken
	}
	if len(items) > 0 {
		err = s.attemptParked(ctx, items)
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("parked events have failed again", "error", err)
		s.Metrics.Add(metrics.Retries, 1)
		s.parkedBackoff.Fail(err, s.Now())
	}
	return s.parkedBackoff.Wait(s.Now())
}

// attemptParked sends items, and moves those that fail behind the other parked events.
func (s *sender) attemptParked(ctx context.Context, items []*sink.Item) error {
	defer s.parked.sweep()
	// An event that was parked only for its neighbours gets other ones each time.
	if s.parkedBackoff.Failures > 1 {
		randomAt(s.Now()).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	err := s.sendAgain(ctx, items, nil)
	failed := stillPending(items)
	if s.parked.hasAll && len(failed) == len(items) {
		return err // nothing would change on disk
	}
	if parkErr := s.queue.park(failed); parkErr != nil {
		return parkErr
	}
	return err
}

// makeRoom gives up on the oldest parked events, if a new event has found the queue full.
// While waiting events take up most of it, that would free too little, and the target is at fault anyway.
func (s *sender) makeRoom() {
	if !s.queue.crowded.Swap(false) {
		return
	}
	for s.parkedFillTheQueue() {
		items, err := s.parked.fill()
		if len(items) == 0 {
			return
		}
		if err == nil {
			err = s.reject(items, "the target kept failing on this event, and the queue is full")
		}
		s.parked.sweep()
		if err != nil {
			s.Log.Error("cannot make room in the queue", "error", err)
			return
		}
	}
}

func (s *sender) parkedFillTheQueue() bool {
	_, parkedBytes := s.queue.parked.size()
	return parkedBytes > s.queue.limit/2
}
