package agent

import (
	"cmp"
	"context"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// Tick closes what has waited long enough, and sends the outbox.
// Call it a few times in every trace_timeout, from one goroutine.
func (f *Flusher) Tick(ctx context.Context) {
	defer f.survivePanic()
	f.outlet.Measure()
	f.locked(func() { f.carry.Stopwatch.Tick(f.now()) })
	err := f.closeAndShip(ctx,
		func() []*assemble.Entry { return f.carry.Expire(f.cfg.TraceTimeout) },
		func() []*carry.Closed {
			return append(f.closer.quietStalls(f.cfg.TraceTimeout), f.closer.idleSummaries()...)
		})
	if err != nil && ctx.Err() == nil {
		f.log.Warn("held events will be sent later", "error", err)
	}
	if orphan := f.state.dir.Orphan(f.now()); orphan != nil {
		if err := f.adopt(ctx, orphan); err != nil {
			f.log.Warn("cannot take over a directory that has lost its output yet", "path", orphan.Path(""), "error", err)
		}
	}
	if err := f.state.shorten(&f.mu); err != nil {
		f.log.Warn("cannot shorten the state file", "error", err)
	}
}

// closeAndShip closes fragments a portion at a time, and then stalls and summaries. It ships the outbox after each.
func (f *Flusher) closeAndShip(ctx context.Context, closePortion func() []*assemble.Entry, endStalls func() []*carry.Closed) error {
	for {
		var entries []*assemble.Entry
		s := new(shipment)
		f.locked(func() {
			s.addClosed(f.carry.Claim())
			s.again = len(s.items) > 0
			if entries = closePortion(); len(entries) > 0 {
				s.addClosed(f.closer.entries(entries))
			} else {
				s.addClosed(endStalls())
			}
		})
		if sent, err := f.shipOutbox(ctx, s); !sent || len(entries) == 0 {
			return err
		}
	}
}

// shipOutbox sends nothing during the pause after a failure, but saves what it was given.
func (f *Flusher) shipOutbox(ctx context.Context, s *shipment) (sent bool, err error) {
	isPausing := f.backoff.Wait(f.now()) > 0
	if isPausing {
		s.items = nil
	}
	putErr, saveErr := f.ship(ctx, s)
	switch {
	case putErr != nil:
		f.backoff.Fail(putErr, f.now())
	case len(s.items) > 0 && saveErr == nil && f.backoff.Failures > 0:
		f.log.Info("delivery works again", "failed_attempts", f.backoff.Failures)
		f.backoff.Reset()
	}
	err = cmp.Or(putErr, saveErr)
	return !isPausing && err == nil, err
}

// Close sends the outbox, and drains the queue. Fragments stay in state_dir;
// without one they are sent as they are. No Tick may run during or after it.
func (f *Flusher) Close() {
	defer f.state.close()
	defer f.outlet.Close()
	f.diagnosis.Close()
	f.notifier.Close()
	closePortion := f.carry.CloseAny
	if f.state.dir != nil {
		closePortion = f.carry.CloseUnsaved
	}
	f.backoff.Reset()
	err := f.closeAndShip(context.Background(), closePortion,
		func() []*carry.Closed { return append(f.closer.allStalls(), f.closer.allSummaries()...) })
	switch held, _ := f.carry.Size(); {
	case err == nil:
	case f.state.dir == nil:
		f.log.Error("held events are lost, as there is no state_dir and the last send failed", "events", held, "error", err)
	default:
		f.log.Warn("what is held waits in state_dir for the next start", "error", err)
	}
}
