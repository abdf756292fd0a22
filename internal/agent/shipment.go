package agent

import (
	"cmp"
	"context"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// A shipment is what one flush or tick hands to the outlet, in the order of the log.
type shipment struct {
	items []*sink.Item
	// claims are those of them that are in the outbox.
	claims []*carry.Closed
	chunk  *carry.Chunk // nil for a tick
	// again says that the items have failed before.
	again bool
}

func (s *shipment) addClosed(claims []*carry.Closed) {
	for _, closed := range claims {
		s.items = append(s.items, &closed.Item)
	}
	s.claims = append(s.claims, claims...)
}

// acknowledge notes that the chunk is done. If it is replayed, all its events are sent again.
func (s *shipment) acknowledge() {
	s.chunk.Acked = true
	s.chunk.Settled = nil
}

// ship hands a shipment to the outlet. The carry-over is saved before that, so
// that a kill can only repeat an event as it was. It is saved again afterwards.
func (f *Flusher) ship(ctx context.Context, s *shipment) (putErr, saveErr error) {
	defer f.locked(func() {
		f.carry.Return(s.claims)
		saveErr = cmp.Or(saveErr, f.save())
	})
	f.locked(func() { saveErr = f.save() })
	if saveErr != nil {
		f.outlet.MakeRoom(saveErr)
		return nil, saveErr
	}
	return f.outlet.Put(ctx, s.items, s.again), nil
}

// shipChunk fails only for the chunk's own events. Those of the outbox stay there, and the timer sends them.
func (f *Flusher) shipChunk(ctx context.Context, s *shipment, p *plan) error {
	putErr, saveErr := f.ship(ctx, s)
	settled, all := p.settled()
	f.locked(func() { s.chunk.Settled = s.chunk.Settled.Union(settled) })
	if all {
		return saveErr
	}
	return cmp.Or(putErr, saveErr)
}

// save is called with the lock held.
func (f *Flusher) save() error {
	entries, bytes := f.carry.Size()
	f.metrics.Set(metrics.CarryEntries, entries)
	f.metrics.Set(metrics.CarryBytes, bytes)
	return f.state.save()
}
