package agent

import (
	"errors"

	"github.com/klogtrace/klogtrace/internal/deliver"
	"github.com/klogtrace/klogtrace/internal/sink"
)

var (
	errOutdated = errors.New("the carry-over or a zone has changed since the chunk was split")
	errFull     = errors.New("the carry-over is full")
)

// commit applies a plan if this is its chunk's first sight, and returns what there is to send.
func (f *Flusher) commit(p *plan) (*shipment, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.carry.Outdated(p.view) {
		return nil, errOutdated
	}
	id := p.view.Chunk.ID
	s := &shipment{again: f.carry.Stopwatch.HasFailed(id), items: make([]*sink.Item, 0, len(p.batch.Items)+len(p.steps))}
	switch isFirstSight := f.carry.Seen(id) == nil; {
	case !isFirstSight:
		s.items = deliver.AppendPending(s.items, p.batch.Items)
	case f.carry.Full():
		return nil, errFull
	case f.learnZones(p.survey):
		return nil, errOutdated
	default:
		f.apply(p, s)
	}
	s.chunk = f.carry.Seen(id)
	return s, nil
}

// apply takes the steps of a plan. It adds the plan's events and those that the steps close to a shipment, in the order of the log.
func (f *Flusher) apply(p *plan, s *shipment) {
	f.metrics.Merge(p.tally)
	p.evidence.Commit()
	s.addClosed(f.closer.entries(f.carry.Resume(p.view)))
	added := 0
	for _, st := range p.steps {
		s.items = deliver.AppendPending(s.items, p.batch.Items[added:st.before])
		added = st.before
		switch {
		case st.hold != nil:
			s.addClosed(f.closer.entries(f.carry.Hold(*st.hold)))
		case st.reread != nil:
			f.carry.Supersede(st.reread)
		default:
			s.addClosed(f.closer.wait(st.wait))
		}
	}
	s.items = deliver.AppendPending(s.items, p.batch.Items[added:])
	s.addClosed(f.closer.countAll(p.healthy))
	s.addClosed(f.closer.entries(f.carry.Evict()))
}
