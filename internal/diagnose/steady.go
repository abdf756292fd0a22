package diagnose

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// This file lets an agent judge several steps at once while a busy log only brings more of the same trouble.
// Nothing is left out. Whatever is new, or much more frequent than before, is judged in its own step.

const stepsAtOnce = int64(limit.LongestStride / limit.Step)

// isSteady reports whether there has been no news for as long as several rules wait before they speak.
func (e *Engine) isSteady() bool {
	return e.admitted-e.lastNews > int64(limit.Lasting/limit.Step)
}

// mayPostpone reports whether a step can wait, to be judged with the next.
func (e *Engine) mayPostpone(step int64) bool {
	w := &e.window
	switch {
	case !e.options.Live, step%stepsAtOnce == 0, !w.isCrowded(), !e.isSteady():
		return false
	case w.unresolved, e.tracker.mayResolveBy(observe.SpanOfStep(step).End):
		return false
	}
	logsGoOn := len(w.ahead) > 0 && w.ahead[len(w.ahead)-1].Step == e.admitted
	return logsGoOn
}
