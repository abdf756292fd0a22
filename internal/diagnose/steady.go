package diagnose

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// This file lets an agent judge several steps at once while a busy log only brings more of the same trouble.
// Nothing is left out. Whatever is new, or much more frequent than before, is judged in its own step.

// With more records or lines than these in the window, nothing is postponed. They take about 3 MiB.
const mostRecordsWaiting, mostSignsWaiting = 1200, 2400

// mayPostpone reports whether a step can wait, to be judged with the next.
func (e *Engine) mayPostpone(step int64) bool {
	w := &e.window
	isFull := len(w.records) > mostRecordsWaiting || len(w.signs) > mostSignsWaiting
	if !e.options.Live || !w.isCrowded() || isFull || step%stepsAtOnce == 0 {
		return false
	}
	// Several rules speak only once a trouble has lasted, so news is followed closely for that long.
	hasNews := e.admitted-e.lastNews <= stepsLasting
	logsGoOn := len(w.ahead) > 0 && w.ahead[len(w.ahead)-1].Step == e.admitted
	mayEnd := w.unresolved || e.tracker.mayResolveBy(observe.SpanOfStep(step).End)
	return logsGoOn && !hasNews && !mayEnd
}
