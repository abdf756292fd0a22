package deliver

import (
	"context"
	"time"

	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
)

const (
	// exitPatience is how long an exit waits for a target that is failing.
	exitPatience = 2 * time.Second
	// exitPause is the pause between attempts during an exit.
	exitPause = 500 * time.Millisecond
)

// A runner is the goroutine of a sender.
type runner struct {
	exitTimeout time.Duration
	cancel      context.CancelFunc // nil before start
	exiting     chan struct{}
	ended       chan struct{}
}

func (s *sender) start() {
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.exiting = make(chan struct{})
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		s.runUntilExit(ctx)
		s.drain(ctx)
	}()
}

func (s *sender) runUntilExit(ctx context.Context) {
	for {
		wait := s.recovering(ctx, s.step)
		select {
		case <-time.After(wait):
		case <-s.queue.wake:
		case <-s.exiting:
			return
		}
	}
}

// drain sends until no event is waiting, or until stop gives up. Parked events stay.
func (s *sender) drain(ctx context.Context) {
	s.gatherFor = 0
	for ctx.Err() == nil {
		s.backoff.next = time.Time{}
		wait := s.recovering(ctx, s.sendWaiting)
		if wait == untilWoken {
			return
		}
		select {
		case <-time.After(min(wait, exitPause)):
		case <-ctx.Done():
		}
	}
}

// recovering turns a panic, which would abort the agent, into a failed attempt.
func (s *sender) recovering(ctx context.Context, attempt func(context.Context) time.Duration) (wait time.Duration) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Metrics.Add(metrics.Panics, 1)
			logging.Panic(s.Log, cause)
			s.backoff.Fail(nil, s.Now())
			wait = s.backoff.Wait(s.Now())
		}
	}()
	return attempt(ctx)
}

// stop lets the goroutine drain the queue while sends succeed, and waits for its end.
func (s *sender) stop() {
	if s.cancel == nil {
		return
	}
	close(s.exiting)
	s.awaitDrain()
	s.cancel()
	<-s.ended
}

func (s *sender) awaitDrain() {
	began := s.Now()
	watch := time.NewTicker(exitPatience / 20)
	defer watch.Stop()
	for s.Now().Sub(began) < s.exitTimeout && !s.hasFailedTooLong(began) {
		select {
		case <-watch.C:
		case <-s.ended:
			return
		}
	}
}

// hasFailedTooLong gives a target that was failing before the exit one more chance, as it may be back.
func (s *sender) hasFailedTooLong(exitBegan time.Time) bool {
	since := s.failingSince.Load()
	return since != nil && s.Now().Sub(*since) >= exitPatience && s.Now().Sub(exitBegan) >= exitPatience*3/4
}
