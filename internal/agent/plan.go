package agent

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/agent/live"
	"github.com/klogtrace/klogtrace/internal/agent/zone"
	"github.com/klogtrace/klogtrace/internal/deliver"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// portionBytes bounds the events of one plan. A record's keys are repeated in
// each of its events, so those of a chunk can be any number of times its size.
const portionBytes = 8 << 20

// A plan is the result of splitting a chunk. It borrows from the splitter's buffer.
type plan struct {
	view   *carry.View
	survey *zone.Survey
	damage error

	// What the chunk's first sight changes.
	steps    []step
	healthy  []summary.Record
	tally    *metrics.Set
	evidence *live.Evidence // nil with diagnose off

	// The events of whole entries that are yet to be handed over, and the number of each in the chunk.
	batch   deliver.Batch
	numbers []int
	events  int
	// from is the number of the first event wanted. leftOutFrom is that of the first that did not fit, or 0.
	from, leftOutFrom int
}

// A step is one change to the carry-over or the stalls. One of its pointers is set.
type step struct {
	// before is the index of the event in the batch that follows it in the log.
	before int
	hold   *carry.Fragment
	reread *carry.Reread
	wait   *stall.Wait
}

func (p *plan) reset() {
	p.batch.Reset()
	clear(p.steps)
	clear(p.healthy)
	p.evidence.Reset()
	*p = plan{batch: p.batch, evidence: p.evidence, steps: p.steps[:0], healthy: p.healthy[:0], numbers: p.numbers[:0]}
}

func (p *plan) zoneOf(source string, readAt, clock time.Time) *time.Location {
	return p.survey.ZoneOf(source, readAt, clock)
}

func (p *plan) addStep(s step) {
	s.before = len(p.batch.Items)
	p.steps = append(p.steps, s)
}

func (p *plan) addEvent(ev *event.Event) {
	number := p.events
	p.events++
	known := &p.view.Chunk
	switch {
	case number < p.from, p.leftOutFrom > 0, known.Settled.Has(number):
	case p.batch.Bytes >= portionBytes:
		p.leftOutFrom = number
	default:
		p.batch.Add(ev, known.FirstSeen)
		p.numbers = append(p.numbers, number)
	}
}

// settled returns the numbers of the events that are no longer pending.
func (p *plan) settled() (numbers carry.Ranges, all bool) {
	all = true
	for i := range p.batch.Items {
		if p.batch.Items[i].Outcome == sink.Pending {
			all = false
		} else {
			numbers.Add(p.numbers[i])
		}
	}
	return numbers, all
}
