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

// untilWoken is the pause of a sender with nothing to do. The next put ends it.
const untilWoken = time.Hour

// A sender sends from the queue, oldest first. Its methods run on one goroutine, but for start and stop.
type sender struct {
	*courier
	queue *queue

	waiting window
	backoff Backoff
	// sentAhead has the events that passed as probes, until their turn comes.
	sentAhead map[event.ID]bool
	// failingSince is when the first of the attempts that have failed in a row began, or nil.
	failingSince atomic.Pointer[time.Time]

	parked        window
	parkedBackoff Backoff

	runner
}

func newSender(c *courier, q *queue, exitTimeout time.Duration) *sender {
	return &sender{
		courier: c, queue: q,
		waiting: window{spool: q.waiting}, backoff: NewBackoff(), sentAhead: make(map[event.ID]bool),
		parked: window{spool: q.parked}, parkedBackoff: Backoff{First: 5 * time.Second, Longest: time.Minute},
		runner: runner{exitTimeout: exitTimeout},
	}
}

// step makes the attempts that are due, and returns how long it is until the next.
func (s *sender) step(ctx context.Context) time.Duration {
	s.makeRoom()
	wait := s.sendWaiting(ctx)
	if s.backoff.Failures > 0 {
		return wait
	}
	return min(wait, s.retryParked(ctx))
}

// sendWaiting tries the oldest events, unless it is pausing. It returns untilWoken if there are none.
func (s *sender) sendWaiting(ctx context.Context) time.Duration {
	began := s.Now()
	if wait := s.backoff.Wait(began); wait > 0 {
		return wait
	}
	items, err := s.waiting.fill()
	if len(items) == 0 && err == nil {
		s.queue.oldest.Store(nil)
		clear(s.sentAhead)
		return untilWoken
	}
	if len(items) > 0 {
		oldest := items[0].Since
		s.queue.oldest.Store(&oldest)
		err = s.attempt(ctx, s.withoutThoseSentAhead(items))
		// A busy target that takes some events is working, so the pauses start again from the shortest.
		if errors.Is(err, sink.ErrBusy) && countOutcomes(items)[sink.Pending] < len(items) {
			s.noteSuccess()
		}
		s.waiting.sweep()
	}
	switch {
	case err == nil:
		s.noteSuccess()
	case ctx.Err() == nil:
		s.noteFailure(err, began)
	}
	return s.backoff.Wait(s.Now())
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

// attempt sends items. After a failure it also looks for events at fault, and parks them.
func (s *sender) attempt(ctx context.Context, items []*sink.Item) error {
	if s.backoff.Failures == 0 {
		return s.send(ctx, items)
	}
	later := s.laterEvent()
	err := s.sendAgain(ctx, items, later)
	if later != nil && later.Outcome != sink.Pending {
		s.sentAhead[later.ID] = true
	}
	if !errors.Is(err, ErrEventsAtFault) {
		return err
	}
	atFault := stillPending(items)
	if parkErr := s.queue.park(atFault); parkErr != nil {
		return errors.Join(err, parkErr)
	}
	s.Log.Warn("events are parked, and will be tried again", "events", len(atFault), "error", err)
	s.Metrics.Add(metrics.Retries, 1)
	s.backoff.Reset()
	if s.parkedBackoff.Failures == 0 {
		s.parkedBackoff.Fail(nil, s.Now())
	}
	return nil
}

// laterEvent returns an event from beyond the window, or nil.
func (s *sender) laterEvent() *sink.Item {
	newest := s.queue.newest.Load()
	if newest == nil || s.waiting.hasAll {
		return nil
	}
	return copyOf(newest)
}

func (s *sender) noteSuccess() {
	if s.backoff.Failures > 0 {
		s.Log.Info("delivery works again", "failed_attempts", s.backoff.Failures)
	}
	s.backoff.Reset()
	s.failingSince.Store(nil)
}

func (s *sender) noteFailure(err error, began time.Time) {
	s.Log.Warn("events wait in the queue, and will be tried again", "error", err)
	s.Metrics.Add(metrics.Retries, 1)
	s.backoff.Fail(err, s.Now())
	s.failingSince.CompareAndSwap(nil, &began)
}
