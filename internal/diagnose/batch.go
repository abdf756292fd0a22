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
}

type batchOfStep struct {
	*observe.Batch
	events int
}

// Add takes an event, and copies what it needs of it. A healthy one only raises counts.
func (b *Batch) Add(ev *event.Event) {
	if b.latest == nil || !b.observer.AddRoutine(b.latest.Batch, ev) {
		b.addToItsStep(ev)
		return
	}
	b.latest.events++
}

func (b *Batch) addToItsStep(ev *event.Event) {
	if b.observer == nil {
		b.observer = newObserver(b.Rules)
		b.steps = make(map[int64]*batchOfStep)
	}
	if !b.observer.IsEvidence(ev) {
		return
	}
	span := observe.SpanOf(ev)
	if step := observe.StepOf(span.End); b.latest == nil || b.latest.Step != step {
		if b.steps[step] == nil {
			b.steps[step] = &batchOfStep{Batch: observe.NewBatch(step, recordsLive)}
		}
		b.latest = b.steps[step]
	}
	b.observer.Add(b.latest.Batch, ev, span)
	b.latest.events++
}

// Size estimates the bytes that the batch holds.
func (b *Batch) Size() (bytes int) {
	for _, step := range b.steps {
		bytes += step.Bytes()
	}
	return bytes
}

// Reset empties the batch. It keeps the names that it has copied, which makes it cheaper than a new one.
func (b *Batch) Reset() {
	clear(b.steps)
	b.latest = nil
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
