package agent

import (
	"context"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

// adopt takes over a default directory that has lost its output, and closes it. Its fragments
// are sent as they are. After an error it is offered again, and its events keep their ids.
func (f *Flusher) adopt(ctx context.Context, orphan *statedir.Dir) error {
	held := carry.New(f.cfg.Assembly(), f.now())
	theirs, err := openState(orphan, held, f.log, f.now())
	if err != nil {
		return err
	}
	defer theirs.close()
	closer := newCloser(f.cfg, theirs.agent, held, f.metrics, f.log, f.now)
	s := new(shipment)
	s.addClosed(held.Claim())
	for entries := held.CloseAny(); len(entries) > 0; entries = held.CloseAny() {
		s.addClosed(closer.entries(entries))
	}
	s.addClosed(closer.allSummaries())
	if err := f.outlet.Put(ctx, s.items, false); err != nil {
		return err
	}
	held.Return(s.claims)
	_ = theirs.save() // it only spares repeats, if the next step fails
	return f.outlet.Adopt(orphan)
}
