package diagnose

import (
	"cmp"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/request"
	"github.com/klogtrace/klogtrace/parser"
)

// requestsLookedBackOn is how many of one step's requests stay in the window. Each stands for those around it.
const requestsLookedBackOn = 60

// A window is the observations around the step that is judged next.
type window struct {
	// ahead has the steps that are admitted and not yet judged.
	ahead []*observe.Batch
	// postponed is how many steps wait to be judged with the next.
	postponed int64
	// records are in no judged request yet.
	records []*observe.Record
	// judged are in order of their starts, and signs in order of their ends.
	judged []*cause.Request
	signs  []*observe.Sign
	// unresolved says that the latest step found a state that goes on.
	unresolved bool
}

func (w *window) isBusy() bool { return len(w.ahead) > 0 || w.unresolved }

// isCrowded reports whether the window holds so much that judging each step alone is costly.
func (w *window) isCrowded() bool {
	return len(w.records)+len(w.judged)+len(w.signs) > limit.BusyWindow
}

func (e *Engine) admit(b *observe.Batch) {
	w := &e.window
	e.admitted = b.Step
	e.clocks.lineUp(b.Signs)
	slices.SortFunc(b.Signs, compareSigns)
	slices.SortStableFunc(b.Activities, func(a, b *observe.Activity) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Role, b.Role), a.End.Compare(b.End))
	})
	e.plane.Admit(b)
	if e.options.Live && e.census.count(b) {
		e.lastNews = b.Step
	}
	b.Signs = slices.DeleteFunc(b.Signs, isOnlyForThePlane)
	if len(b.Activities) == 0 {
		return
	}
	for _, r := range b.Records {
		r.Admitted = b.Step
	}
	for _, s := range b.Signs {
		s.Admitted = b.Step
	}
	w.records = append(w.records, b.Records...)
	w.ahead = append(w.ahead, b)
	newest := max(len(w.signs)-1, 0)
	w.signs = append(w.signs, b.Signs...)
	if !slices.IsSortedFunc(w.signs[newest:], compareSigns) {
		slices.SortFunc(w.signs, compareSigns) // some came late
	}
}

// isOnlyForThePlane picks the lines that the causes read only as changes, or as the life of a process.
func isOnlyForThePlane(s *observe.Sign) bool {
	switch s.Kind {
	case parser.KindFlag, observe.KindChange, parser.KindVersion, parser.KindProcessStart, parser.KindServing, observe.KindReconciler:
		return true
	}
	return false
}

func compareSigns(a, b *observe.Sign) int {
	if order := a.End.Compare(b.End); order != 0 {
		return order
	}
	// etcd 3.4 may lose a peer and have it back within one millisecond, which is as fine as its clock is.
	isBack := func(s *observe.Sign) bool { return s.Kind == parser.KindEtcdPeerActive }
	return cmp.Or(trueFirst(!isBack(a), !isBack(b)), a.Entry.Compare(&b.Entry))
}

// trueFirst compares two answers.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// judge makes the findings of one step final, and those of the steps that were postponed.
func (e *Engine) judge(step int64) []Update {
	w := &e.window
	now := observe.SpanOfStep(step - w.postponed).Join(observe.SpanOfStep(step))
	due := w.takeDue(step)
	w.forget(now.Start.Add(-limit.LookBack))
	e.plane.ForgetBefore(now.Start.Add(-limit.LookBack))
	if len(due.Activities) > 0 || w.unresolved {
		scene := e.sceneOf(step, now)
		findings := cause.Resolve(scene)
		e.commit(scene, findings, due)
		w.keepJudged(scene.Requests)
		w.thin(now)
	}
	w.postponed = 0
	return e.tracker.endStep(now)
}

// takeDue returns the lines and activities up to a step, and keeps the later ones ahead.
func (w *window) takeDue(step int64) *observe.Batch {
	due := &observe.Batch{Step: step}
	for len(w.ahead) > 0 && w.ahead[0].Step <= step {
		due.Signs = append(due.Signs, w.ahead[0].Signs...)
		due.Activities = append(due.Activities, w.ahead[0].Activities...)
		w.ahead = slices.Delete(w.ahead, 0, 1)
	}
	return due
}

func (w *window) forget(old observe.Moment) {
	w.judged = slices.DeleteFunc(w.judged, func(r *cause.Request) bool { return r.When().End.Before(old) })
	w.signs = slices.DeleteFunc(w.signs, func(s *observe.Sign) bool { return s.End.Before(old) })
}

func compareRequests(a, b *cause.Request) int { return request.Compare(a.Request, b.Request) }

func (e *Engine) sceneOf(step int64, now observe.Span) *cause.Scene {
	requests := observe.Merge(e.window.judged, e.joinOpenRecords(step), compareRequests)
	return &cause.Scene{
		Now: now, Requests: requests, Signs: e.window.signs, Plane: e.plane, Causes: e.causes,
		LeaseDeadline: e.options.LeaseDeadline, Live: e.options.Live, IsOpen: e.tracker.isOpen,
		HasServerLog: e.observer.Seen.ServerLines || e.observer.Seen.Audit,
		Gapless:      observe.StepOf(now.Start)-e.lastSkip > stepsBack,
	}
}

// joinOpenRecords makes requests of the records that are in none yet. A request is due with its first record.
func (e *Engine) joinOpenRecords(step int64) (open []*cause.Request) {
	w := &e.window
	if len(w.records) == 0 {
		return nil
	}
	hangUps := observe.Only(w.signs, func(s *observe.Sign) bool { return s.Kind == parser.KindRequestCanceled })
	joined := request.Join(w.records, observe.CoversBy(hangUps, func(s *observe.Sign) string { return s.Machine }))
	for _, r := range joined {
		if r.Audit != nil && r.Trace != nil {
			e.plane.NoteSameRequest(r.Audit.Witness, r.Trace.Witness)
		}
	}
	for _, r := range joined {
		r.Machine = e.plane.MachineOf(r.Machine)
		if r.Trace == nil {
			r.Server = e.plane.ServerOn(r.Machine, r.Server)
		}
		isDue := slices.ContainsFunc(r.Records, func(record *observe.Record) bool { return record.Admitted <= step })
		open = append(open, &cause.Request{Request: r, Due: isDue})
	}
	return open
}

// keepJudged takes the records of the due requests out of the open ones, and keeps enough of those requests to look back on.
func (w *window) keepJudged(requests []*cause.Request) {
	due := observe.Only(requests, func(r *cause.Request) bool { return r.Due })
	for _, r := range due {
		r.MarkJudged()
	}
	w.records = slices.DeleteFunc(w.records, func(record *observe.Record) bool { return record.Judged })
	every := len(due)/(requestsLookedBackOn*int(1+w.postponed)) + 1
	type kind struct {
		cause   *cause.Cause
		status  int
		machine string
	}
	var kept []*cause.Request
	for _, alike := range observe.Groups(due, func(r *cause.Request) kind { return kind{r.Claim.Cause, r.Status, r.Machine} }) {
		for part := range slices.Chunk(alike, every) {
			for _, r := range part[1:] {
				part[0].Count += r.Count
			}
			kept = append(kept, part[0])
		}
	}
	slices.SortFunc(kept, compareRequests)
	w.judged = observe.Merge(w.judged, kept, compareRequests)
}
