package deliver

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
)

const (
	// untilWoken is the pause of a sender with nothing to do. The next put ends it.
	untilWoken = time.Hour
	// gatherForDivider is how long events wait for more, where even a small batch takes many requests.
	gatherForDivider = 2 * time.Second
	// behindAfter is the wait in the queue that the log tells of.
	behindAfter = 30 * time.Second
)

// A sender sends from the queue. Its methods run on one goroutine, but for start, stop and reportLag.
type sender struct {
	*dispatcher
	queue     *queue
	leftovers leftovers
	// A lane is sent when it has batchBytes, or its oldest event has waited for gatherFor.
	batchBytes int
	gatherFor  time.Duration
	// firstLane is where the search for the next batch starts.
	firstLane int

	backoff Backoff
	// sentAhead has the events that passed as probes, until their turn comes.
	sentAhead map[event.ID]bool
	// failingSince is when the first of the attempts that have failed in a row began, or nil.
	failingSince atomic.Pointer[time.Time]

	// catchingUpSince is the start, or the end of the last outage. Only reportLag uses it.
	catchingUpSince time.Time

	parked        inFlight
	parkedBackoff Backoff

	runner
}

func newSender(d *dispatcher, q *queue, exitTimeout time.Duration) *sender {
	s := &sender{
		dispatcher: d, queue: q, leftovers: leftovers{queue: q}, batchBytes: largestBatch / 2,
		backoff: NewBackoff(), sentAhead: make(map[event.ID]bool),
		parked: inFlight{spool: q.parked}, parkedBackoff: Backoff{First: 5 * time.Second, Longest: time.Minute},
		runner: runner{exitTimeout: exitTimeout}, catchingUpSince: d.Now(),
	}
	if divider, divides := d.Sink.(sink.Divider); divides {
		s.batchBytes = divider.BatchBytes()
		s.gatherFor = gatherForDivider
	}
	return s
}

// step makes the attempts that are due, and returns how long it is until the next.
func (s *sender) step(ctx context.Context) time.Duration {
	wait := s.sendWaiting(ctx)
	if s.backoff.Failures > 0 {
		return wait
	}
	if wait > 0 {
		s.makeRoom()
	}
	return min(wait, s.retryParked(ctx))
}

// sendWaiting tries one batch of the first lane that has one, unless it is pausing.
// It returns untilWoken if no event is waiting.
func (s *sender) sendWaiting(ctx context.Context) time.Duration {
	if s.leftovers.write(); s.leftovers.bytes > mostLeftoverBytes {
		s.leftovers.force()
	}
	began := s.Now()
	if wait := s.backoff.Wait(began); wait > 0 {
		return wait
	}
	wait := untilWoken
	for turn := range s.queue.lanes {
		at := (s.firstLane + turn) % len(s.queue.lanes)
		l := s.queue.lanes[at]
		items, err := l.inFlight.fill(s.batchBytes)
		if len(items) == 0 && err == nil {
			l.oldest.Store(nil)
			continue
		}
		if len(items) > 0 {
			l.oldest.Store(new(items[0].Since))
			if left := s.gatherFor - l.age(); left > 0 && l.inFlight.hasAll && !items[0].Since.After(s.Now()) {
				wait = min(wait, left)
				continue
			}
			err = s.sendBatchOf(ctx, at, items)
		}
		s.noteResult(ctx, err, began)
		return s.backoff.Wait(s.Now())
	}
	if wait == untilWoken {
		clear(s.sentAhead)
	}
	return wait
}

func (s *sender) sendBatchOf(ctx context.Context, at int, items []*sink.Item) error {
	l := s.queue.lanes[at]
	defer l.inFlight.sweep(&s.leftovers)
	err := s.attempt(ctx, l, s.withoutThoseSentAhead(items))
	outcomes := countOutcomes(items)
	// A busy target that takes some events is working, so the pauses start again from the shortest.
	if errors.Is(err, sink.ErrBusy) && outcomes[sink.Pending] < len(items) {
		s.noteSuccess()
	}
	l.hasFailed = err != nil
	// A batch that is parked whole may start a long backlog, as for a blocked index.
	// So its lane goes on with its newest events. Such a lane, like one that fails, gives the next a turn.
	l.reader.newestFirst = outcomes[sink.Parked] == len(items)
	s.firstLane = 0
	if l.reader.newestFirst || l.hasFailed && !errors.Is(err, sink.ErrBusy) {
		s.firstLane = at + 1
	}
	return err
}

func (s *sender) withoutThoseSentAhead(items []*sink.Item) []*sink.Item {
	if len(s.sentAhead) == 0 {
		return items
	}
	for _, item := range items {
		if s.sentAhead[item.ID] {
			item.Outcome = sink.Accepted
			delete(s.sentAhead, item.ID)
		}
	}
	return stillPending(items)
}

// attempt sends items, and parks those at fault. After a failure it looks for such events itself.
func (s *sender) attempt(ctx context.Context, l *lane, items []*sink.Item) (err error) {
	if l.hasFailed {
		later := s.laterEvent(l)
		err = s.sendAgain(ctx, items, later)
		if later != nil && later.Outcome == sink.Accepted {
			s.sentAhead[later.ID] = true
		}
	} else {
		err = s.send(ctx, items)
	}
	if !errors.Is(err, ErrEventsAtFault) {
		return err
	}
	s.Log.Warn("events are parked, and will be tried again", "events", countOutcomes(items)[sink.Pending], "error", err)
	sink.Settle(items, sink.Parked, "")
	s.Metrics.Add(metrics.Retries, 1)
	s.backoff.Reset()
	if s.parkedBackoff.Failures == 0 {
		s.parkedBackoff.Fail(nil, s.Now())
	}
	return nil
}

// laterEvent returns a waiting event that is not in flight in the failing lane, or nil.
func (s *sender) laterEvent(failing *lane) *sink.Item {
	var later *sink.Item
	for _, l := range s.queue.lanes {
		newest := l.newest.Load()
		isBeyond := l.oldest.Load() != nil && (l != failing || !l.inFlight.hasAll)
		if newest != nil && isBeyond && (later == nil || !newest.Since.Before(later.Since)) {
			later = newest
		}
	}
	if later == nil {
		return nil
	}
	return copyOf(later)
}

func (s *sender) noteResult(ctx context.Context, err error, began time.Time) {
	switch {
	case err == nil:
		s.noteSuccess()
	case ctx.Err() == nil:
		s.Log.Warn("events wait in the queue, and will be tried again", "error", err)
		s.Metrics.Add(metrics.Retries, 1)
		s.backoff.Fail(err, s.Now())
		s.failingSince.CompareAndSwap(nil, &began)
	}
}

func (s *sender) noteSuccess() {
	if s.backoff.Failures > 0 {
		s.Log.Info("delivery works again", "failed_attempts", s.backoff.Failures)
	}
	s.backoff.Reset()
	s.failingSince.Store(nil)
}

// reportLag tells of the first lane that is behind while the target works. A failing one has its
// own message, and the backlog of an outage gets some time to drain.
func (s *sender) reportLag() {
	if since := s.failingSince.Load(); since != nil && s.Now().Sub(*since) >= behindAfter/2 {
		s.catchingUpSince = s.Now()
	}
	if s.Now().Sub(s.catchingUpSince) < behindAfter {
		return
	}
	for _, l := range s.queue.lanes {
		if age := l.age(); age >= behindAfter {
			s.Log.Warn("delivery is behind, and sends trouble first; send less, or raise the target's limits and for Loki total_rate",
				"lane", l.name, "behind", age.Round(time.Second), "queued_events", s.queue.usage().events)
			return
		}
	}
}
