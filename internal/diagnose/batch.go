package diagnose

import (
	"maps"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
	"github.com/klogtrace/klogtrace/internal/event"
)

// A Batch holds the observations of some events, for an Engine that takes them later or on another goroutine.
// The zero Batch is empty and ready.
type Batch struct {
	// Rules are those of the Engine. They must be set before the first Add.
	Rules *rules.Rules

	observer *observe.Observer
	steps    map[int64]*batchOfStep
	latest   *batchOfStep
	bytes    int
}

type batchOfStep struct {
	*observe.Batch
	events int
}

// Add takes an event, and copies what it needs of it. A healthy one only raises counts.
func (b *Batch) Add(ev *event.Event) {
	if b.observer == nil {
		b.observer = newObserver(b.Rules)
		b.steps = make(map[int64]*batchOfStep)
	}
	if !b.observer.IsEvidence(ev) {
		return
	}
	end := observe.EndOf(ev)
	if step := observe.StepOf(end); b.latest == nil || b.latest.Step != step {
		if b.steps[step] == nil {
			b.steps[step] = &batchOfStep{Batch: observe.NewBatch(step, recordsLive)}
		}
		b.latest = b.steps[step]
	}
	before := b.latest.Bytes()
	b.observer.Add(b.latest.Batch, ev, end)
	b.latest.events++
	b.bytes += b.latest.Bytes() - before
}

// Size estimates the bytes that the batch holds.
func (b *Batch) Size() int { return b.bytes }

// Reset empties the batch. It keeps the names that it has copied, which makes it cheaper than a new one.
func (b *Batch) Reset() {
	clear(b.steps)
	b.latest = nil
	b.bytes = 0
}

// ObserveBatch moves the observations of a batch into the engine, and leaves the batch empty.
func (e *Engine) ObserveBatch(b *Batch) {
	if b.observer == nil {
		return
	}
	e.observer.Seen.Add(&b.observer.Seen)
	for _, step := range slices.Sorted(maps.Keys(b.steps)) {
		if into := e.batchFor(step, b.steps[step].events); into != nil {
			before := into.Bytes()
			into.Take(b.steps[step].Batch)
			e.grew(into.Bytes() - before)
		}
	}
	b.Reset()
}
