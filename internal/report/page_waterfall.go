package report

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// waterfallOf returns the steps of a request, and the index of the one that took its time, or -1.
func waterfallOf(r *diagnose.Request) (steps []Step, slow int) {
	t := newTrace(r)
	if slow = slowStepOf(t.Steps, r); slow < 0 && r.Trace != nil {
		// A trace begins only after the queue and authentication, which the audit record times.
		t.addLatency(r.Audit)
		slow = slowStepOf(t.Steps, r)
	}
	return t.Steps, slow
}

// slowStepOf prefers the step that gave the request its cause. Failing that, it is the innermost one with half of the time.
func slowStepOf(steps []Step, r *diagnose.Request) int {
	entries := entriesOf(r)
	gaveTheCause := func(step Step) bool {
		return slices.ContainsFunc(entries, func(s *diagnose.Sighting) bool {
			return s.Cause.Class == r.Class && (step.Name == s.Cause.Step || step.Name == s.Cause.Step+" (in all)")
		})
	}
	half := Millis(r.Duration() / 2)
	blamed, innermost := -1, -1
	for i, step := range steps {
		if gaveTheCause(step) && step.Duration >= half/5 && (blamed < 0 || step.Duration > steps[blamed].Duration) {
			blamed = i
		}
		if step.Duration >= half && (innermost < 0 || step.Depth > steps[innermost].Depth) {
			innermost = i
		}
	}
	if blamed >= 0 {
		return blamed
	}
	return innermost
}
