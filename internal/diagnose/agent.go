package diagnose

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// This file has what only an agent needs, whose logs can pause and which can be restarted.

// Hold says that a log which could show the open incidents going on is not being read. Their time of quiet starts no earlier than this.
func (e *Engine) Hold(until time.Time) {
	for _, inc := range e.tracker.recent {
		if inc.IsOpen {
			inc.HeldUntil = max(inc.HeldUntil, observe.MomentOf(until))
		}
	}
}

// Postponed returns how much of the time before the watermark still waits to be judged, besides the look-ahead.
func (e *Engine) Postponed() time.Duration { return time.Duration(e.window.postponed) * limit.Step }

// ForgetIncidents keeps all that the engine knows of the control plane, and readies it for Restore.
func (e *Engine) ForgetIncidents() {
	// The saved incidents count the postponed steps already, so those are judged now and their findings dropped.
	// The last of them is the step that judge is given, and so is no longer postponed.
	if e.window.postponed > 0 {
		e.window.postponed--
		e.judge(e.admitted - stepsAhead)
	}
	e.tracker.recent = nil
}

// CarryOn follows Restore if no evidence has been lost since Save. An open incident then need not be quiet anew.
func (e *Engine) CarryOn() { e.tracker.restored = false }

// A SavedBatch is a Batch in a form that encoding/gob can write.
type SavedBatch struct {
	Seen  observe.Seen
	Steps []*observe.Batch
}

// Saved returns the batch's own observations, and no copy. The batch takes no more events afterwards.
func (b *Batch) Saved() (saved SavedBatch) {
	for _, step := range b.steps {
		step.Close()
		saved.Seen = b.observer.Seen
		saved.Steps = append(saved.Steps, step.Batch)
	}
	return saved
}

// Batch returns the batch that was saved.
func (s SavedBatch) Batch() *Batch {
	b := &Batch{observer: &observe.Observer{Seen: s.Seen}, steps: make(map[int64]*batchOfStep)}
	for _, step := range s.Steps {
		b.steps[step.Step] = &batchOfStep{Batch: step}
	}
	return b
}
