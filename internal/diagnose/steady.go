package diagnose

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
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

// mayMerge reports whether postponed requests can share their verdicts. They cannot while a rule is at work that compares one with the next.
func (e *Engine) mayMerge() bool {
	wasCompared := func(r *cause.Request) bool { return r.Claim.Strength == cause.Compared }
	return e.window.postponed > 0 && e.isSteady() && !slices.ContainsFunc(e.window.judged, wasCompared)
}

// mergeVictims lets the first request of a stall be judged for the like ones that waited for the store with it.
func mergeVictims(requests []*cause.Request) []*cause.Request {
	type kind struct {
		machine, class          string
		isDue, internal, writes bool
	}
	kindOf := func(r *cause.Request) kind { return kind{r.Machine, r.Class, r.Due, r.Internal, r.IsWrite()} }
	for _, alike := range observe.Groups(observe.Only(requests, onlyWaitedForStore), kindOf) {
		joinWaits(alike, (*cause.Request).Merge)
	}
	return slices.DeleteFunc(requests, func(r *cause.Request) bool { return r.Judged })
}

func onlyWaitedForStore(r *cause.Request) bool {
	inStore := r.Class == parser.ClassEtcd || r.Class == parser.ClassStorage
	return r.Slow && inStore && !r.Failed && r.Count == 1 && !countsSingly(r) && r.Telling().Signal.Kind == ""
}
