package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// A stall is findings of one kind that overlap, or nearly do. It is what can be a root.
type stall struct {
	observe.Span
	first *Finding
}

// link gives each finding its root, along the effects that the causes declare.
func (s *Scene) link(findings []*Finding) {
	nameTheUnnamed(findings)
	type kind struct {
		cause                           *Cause
		machine, matter                 string
		effects                         Effect
		everywhere, background, planned bool
	}
	var roots []stall
	// Only the effects that some open finding may follow from are worth looking for.
	var sought Effect
	for _, f := range findings {
		if !f.isFinal() && !f.Planned {
			sought |= f.Cause.FollowsFrom
		}
	}
	for _, run := range observe.RunsBy(observe.Only(findings, func(f *Finding) bool { return f.effects()&sought != 0 }), limit.StallGap, func(f *Finding) kind {
		return kind{f.Cause, f.Machine, f.Matter(), f.effects(), f.Everywhere, f.Background, f.Planned}
	}) {
		roots = append(roots, stall{run.Span, run.Items[0]})
	}
	// A vague finding goes to the root of a chain, so the chains come first.
	for _, vague := range []bool{false, true} {
		symptoms := observe.Only(findings, func(f *Finding) bool { return f.Cause.FollowsFrom&sought != 0 && f.Cause.Vague == vague && !f.Planned })
		for _, alike := range observe.Groups(symptoms, topicOf) {
			for _, run := range observe.Runs(alike, cmp.Or(alike[0].Cause.Gap, limit.EpisodeGap)) {
				s.linkRun(run, roots)
			}
		}
	}
	recent := s.Now.Start.Add(-limit.HarmWindow)
	markScattered(observe.Only(findings, func(f *Finding) bool { return f.End.After(recent) }))
}

func topicOf(f *Finding) topic { return topic{f.Cause.Name, f.Machine, f.Matter()} }

func (s *Scene) linkRun(run observe.Run[*Finding], stalls []stall) {
	if !slices.ContainsFunc(run.Items, func(f *Finding) bool { return !f.isFinal() }) {
		return
	}
	symptom := run.Items[0]
	candidates := observe.Only(stalls, func(root stall) bool { return s.canExplain(root, symptom, run.Span) })
	var best *Finding
	for _, alike := range observe.Groups(candidates, func(root stall) topic { return topic{root.first.Cause.Name, "", root.first.Matter()} }) {
		if !explainsRun(alike, run) {
			continue
		}
		root := mostOverlapping(alike, run)
		if symptom.Cause.Vague {
			root = rootWith(root, symptom.Cause.FollowsFrom)
		}
		if !leadsTo(root, run.Items) && (best == nil || compareRoots(root, best, symptom) < 0) {
			best = root
		}
	}
	if because := symptom.Because; because != nil && because.Finding != nil && because.Finding.Cause.Name != Unknown {
		best = because.Finding
	}
	if best == nil {
		return
	}
	// A plan excuses only the requests that mostly lie within it.
	planned := observe.CoverOf(observe.Only(candidates, func(root stall) bool { return root.first.Planned }))
	for _, f := range run.Items {
		switch {
		case f.isFinal():
		case best.Planned && f.Request != nil && planned.Share(f.Span) < limit.Most:
		case f.Cause.Vague || best.Planned:
			f.PartOf = best
		default:
			f.Root = best
		}
	}
}

// reach returns the time in which a symptom of a stall may show.
func (root stall) reach(symptom *Cause) observe.Span {
	return root.Extended(limit.StallGap, max(symptom.Lag, limit.StallGap))
}

// mostOverlapping returns the first finding of the stall in which most of a run lies.
func mostOverlapping(stalls []stall, run observe.Run[*Finding]) (first *Finding) {
	most := -1
	for _, root := range stalls {
		if count := root.countOverlaps(run); count > most {
			first, most = root.first, count
		}
	}
	return first
}

// countOverlaps counts the findings of a run that lie in the stall itself, and not only in its wake.
func (root stall) countOverlaps(run observe.Run[*Finding]) int {
	return weightOf(run.Items, func(f *Finding) bool { return root.Touches(f.Span) })
}

func (s *Scene) canExplain(root stall, symptom *Finding, during observe.Span) bool {
	f := root.first
	return f.effects()&symptom.Cause.FollowsFrom != 0 && f.Cause != symptom.Cause && root.reach(symptom.Cause).Touches(during) &&
		(!symptom.Cause.Local || f.Everywhere || !s.Plane.Apart(f.Machine, symptom.Machine))
}

// explainsRun reports whether a symptom began with its root, and mostly kept to its time.
// Of a vague run, the root must only account for a notable part: requests wait on after their cause has gone.
func explainsRun(roots []stall, run observe.Run[*Finding]) bool {
	symptom := run.Items[0].Cause
	spans := make([]observe.Span, len(roots))
	for i, root := range roots {
		spans[i] = root.reach(symptom)
	}
	reach := observe.NewCover(spans)
	reached := weightOf(run.Items, func(f *Finding) bool { return reach.Touches(f.Span) })
	share := float64(reached) / float64(weightOf(run.Items, func(*Finding) bool { return true }))
	if symptom.Vague {
		return share >= limit.Notable && reach.Share(run.Span) >= limit.Some
	}
	// etcd logs a wait when it ends, and a server its failure when it has started again.
	const lead = 2 * time.Second
	first := run.Items[0].Span
	return share >= limit.Most && reach.Touches(observe.Span{Start: first.Start, End: first.Start.Add(min(first.Duration(), limit.LookAhead) + lead)})
}

func (f *Finding) isFinal() bool { return f.Request != nil && f.Request.Judged }

func (f *Finding) parent() *Finding { return cmp.Or(f.PartOf, f.Root) }

// rootWith returns the furthest root of a finding that still has one of some effects.
func rootWith(f *Finding, effects Effect) *Finding {
	for f.parent() != nil && f.parent().effects()&effects != 0 {
		f = f.parent()
	}
	return f
}

// leadsTo reports whether a finding is, or follows from, one of some others. A link to it would close a circle.
func leadsTo(f *Finding, others []*Finding) bool {
	for ; f != nil; f = f.parent() {
		if f.Cause == others[0].Cause {
			return true
		}
	}
	return false
}

// compareRoots puts the better root first: one that is no symptom itself, an accident before a plan,
// one that says what happened, one on the symptom's own machine, the worse, and then the earlier.
func compareRoots(a, b, symptom *Finding) int {
	flaws := func(f *Finding) []bool {
		return []bool{f.Cause.Vague, f.parent() != nil, f.Planned, f.Background, f.Machine != symptom.Machine && !f.Everywhere}
	}
	ofB := flaws(b)
	for i, flawed := range flaws(a) {
		if flawed != ofB[i] && flawed {
			return 1
		} else if flawed != ofB[i] {
			return -1
		}
	}
	return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), a.Start.Compare(b.Start))
}

// nameTheUnnamed gives a finding without a subject that of the only one of its cause at the time.
// An audit record does not say which validating webhook was slow, but a trace beside it does. One that was passed over held up nobody.
func nameTheUnnamed(findings []*Finding) {
	if !slices.ContainsFunc(findings, func(f *Finding) bool { return f.Subject == "" && f.Cause.Matter != nil }) {
		return
	}
	withMatter := observe.Only(findings, func(f *Finding) bool { return f.Cause.Matter != nil && (f.Sign == nil || !isPassedOver(f.Sign)) })
	for _, run := range observe.RunsBy(withMatter, limit.StallGap, func(f *Finding) *Cause { return f.Cause }) {
		named := observe.Only(run.Items, func(f *Finding) bool { return f.Subject != "" })
		if len(named) == 0 || slices.ContainsFunc(named, func(f *Finding) bool { return f.Matter() != named[0].Matter() }) {
			continue
		}
		for _, f := range run.Items {
			f.Subject = cmp.Or(f.Subject, named[0].Subject)
		}
	}
}
