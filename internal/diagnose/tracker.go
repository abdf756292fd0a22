package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
)

const (
	// maxRecent is how many incidents may be open or recur. Past it, the subjects of a cause count as one.
	maxRecent = 200
	// maxIncidents is how many a result describes. The rest are the mildest, and are only counted.
	maxIncidents = 200
)

// A tracker turns findings into incidents, and says when those open, change and end.
type tracker struct {
	options *Options
	plane   *plane.Plane
	seen    *observe.Seen
	causes  map[Cause]*cause.Cause

	// recent has the incidents that are open or may recur, and past the older ones of a result.
	recent, past []*tracked
	omitted      map[Cause]int
	silenced     int
	// touched has the incidents that got a finding in this step.
	touched  []*tracked
	restored bool
}

// A key is what the findings of one incident have in common.
type key struct {
	Cause         Cause
	Matter, Place string
	Root          string
	Scattered     bool
	// Silenced says that the user's rules hide it. It is tracked only to be counted once.
	Silenced bool
}

func newTracker(options *Options, causes []*cause.Cause, p *plane.Plane, seen *observe.Seen) *tracker {
	t := &tracker{options: options, plane: p, seen: seen, causes: map[Cause]*cause.Cause{}, omitted: map[Cause]int{}}
	for _, c := range causes {
		t.causes[c.Name] = c
	}
	return t
}

// keyOf makes a root of the symptom of a silenced incident, as nobody would be told of it otherwise.
func (t *tracker) keyOf(whole *cause.Finding, root *tracked) key {
	k := key{Cause: whole.Cause.Name, Matter: whole.Matter(), Scattered: whole.Scattered}
	k.Silenced = t.options.Rules.Silences(k.Cause, whole.Subject)
	if whole.Cause.PerMachine || whole.Scattered {
		k.Place = whole.Machine
	}
	if root != nil && !root.Key.Silenced {
		k.Root = root.ID
	}
	return k
}

// find returns the incident that a finding continues, or nil. Trouble of one
// cause on another machine is the same incident only if it comes at the same time.
func (t *tracker) find(k key, whole *cause.Finding, during observe.Span) *tracked {
	for _, inc := range slices.Backward(t.recent) {
		if inc.Key != k || during.Start.Sub(inc.End) > limit.Recurrence {
			continue
		}
		samePlace := !whole.HasPlace() || len(inc.Machines) == 0 || slices.Contains(inc.Machines, whole.Machine)
		if samePlace || inc.Widened(limit.EpisodeGap).Touches(during) {
			return inc
		}
	}
	return nil
}

// existing returns the incident of a finding if it has one already.
func (t *tracker) existing(f *cause.Finding) *tracked {
	whole := f.Whole()
	var root *tracked
	if whole.Root != nil {
		if root = t.existing(whole.Root); root == nil {
			return nil
		}
	}
	return t.find(t.keyOf(whole, root), whole, f.Span)
}

// incidentOf returns the incident of a finding. It opens that, and those of its roots, if need be.
func (t *tracker) incidentOf(f *cause.Finding, during observe.Span) *tracked {
	whole := f.Whole()
	var root *tracked
	if whole.Root != nil {
		root = t.incidentOf(whole.Root, during)
	}
	if !whole.Background && whole.Request == nil {
		during = during.Join(observe.At(whole.Start))
	}
	k := t.keyOf(whole, root)
	inc := t.find(k, whole, during)
	if inc == nil && len(t.recent) >= maxRecent {
		k = key{Cause: k.Cause, Matter: observe.Others, Silenced: k.Silenced}
		inc = t.find(k, whole, during)
	}
	if inc == nil {
		inc = t.newIncident(k, during)
		inc.addSpan(during)
		inc.explain(whole)
	}
	if !slices.Contains(t.touched, inc) {
		t.touched = append(t.touched, inc)
	}
	return inc
}

func (t *tracker) newIncident(k key, span observe.Span) *tracked {
	name := strings.Join([]string{t.options.Cluster, string(k.Cause), k.Matter, k.Place, k.Root, fmt.Sprint(k.Scattered, span.Start.UTC().UnixMilli())}, "\x00")
	inc := &tracked{Key: k, Quiet: limit.Quiet}
	inc.Incident = Incident{
		ID: fmt.Sprintf("%012x", xxh3.HashString(name)>>16), Cluster: t.options.Cluster, Cause: k.Cause, CausedBy: k.Root, Scattered: k.Scattered,
		Severity: Notice, Certainty: Likely, Changes: t.changesBefore(k, span.Start),
	}
	if k.Silenced {
		inc.ID = "silenced-" + inc.ID
		t.silenced++
	}
	t.recent = append(t.recent, inc)
	return inc
}

// changesBefore returns the latest changes that could have set off an incident. A symptom was set off by its root.
func (t *tracker) changesBefore(k key, start observe.Moment) (changes []Change) {
	const mostListed = 5
	for _, c := range t.plane.Changes {
		elsewhere := c.Server != "" && k.Place != "" && !strings.HasSuffix(c.Server, k.Place)
		if k.Root == "" && observe.EndingAt(start, limit.Install).Holds(c.Time) && t.causes[k.Cause].MayBeSetOffBy(c) && !elsewhere {
			changes = append(changes, *c)
		}
	}
	return changes[max(len(changes)-mostListed, 0):]
}

// add counts a finding, and returns its incident.
func (t *tracker) add(f *cause.Finding, now observe.Span) *tracked {
	inc := t.incidentOf(f, f.Span)
	inc.add(f, now, t.options.LeaseDeadline)
	if f.LostLease != "" {
		for owner := inc; owner != nil; owner = t.byID(owner.CausedBy) {
			owner.noteLease(Lease{f.LostLease, Lost, f.End.UTC()})
		}
	}
	return inc
}

// hold keeps the incident of a finding from ending before a time.
func (t *tracker) hold(f *cause.Finding, until observe.Moment) {
	if inc := t.existing(f); inc != nil && inc.IsOpen && until.After(inc.HeldUntil) {
		inc.HeldUntil = until
	}
}

func (t *tracker) byID(id string) *tracked {
	if i := slices.IndexFunc(t.recent, func(inc *tracked) bool { return inc.ID == id }); i >= 0 {
		return t.recent[i]
	}
	return nil
}

func (t *tracker) isOpen(name Cause, matter string) bool {
	return slices.ContainsFunc(t.recent, func(inc *tracked) bool { return inc.IsOpen && inc.Cause == name && inc.Key.Matter == matter })
}

// review renews what rests on more than one finding: the suspects, the share of all requests, and the severity.
func (t *tracker) review(s *cause.Scene, findings []*cause.Finding) {
	if len(t.touched) == 0 {
		return
	}
	own := t.findingsForSuspects(findings)
	for _, inc := range t.touched {
		c := t.causes[inc.Cause]
		if t.maySuspect(inc) && len(own[inc]) > 0 {
			inc.addSuspects(c.Suspects(s, own[inc]))
		}
		inc.countTraffic(t.plane, s.Now)
		severity := inc.severityNow(t.plane, s.Now)
		seesOneMachine := t.options.Live && len(t.plane.APIServers()) <= 1
		if c.NeedsPeers && seesOneMachine && s.Now.End.Sub(inc.Since) < limit.OrdinaryRestart && !inc.isLocal(t.plane) {
			severity = Notice
		}
		for owner := inc; owner != nil; owner = t.byID(owner.CausedBy) {
			owner.Current = cause.Worst(owner.Current, severity)
			owner.Severity = cause.Worst(owner.Severity, severity)
			if inc.End.After(owner.HeldUntil) && owner != inc {
				owner.HeldUntil = inc.End
			}
		}
	}
}

// maySuspect reports whether clients can be suspected of an incident. A symptom has only victims.
func (t *tracker) maySuspect(inc *tracked) bool {
	return inc.CausedBy == "" && t.causes[inc.Cause].Suspects != nil
}

// findingsForSuspects returns the findings of each touched incident that may have suspects.
func (t *tracker) findingsForSuspects(findings []*cause.Finding) map[*tracked][]*cause.Finding {
	wanted := observe.Only(t.touched, t.maySuspect)
	if len(wanted) == 0 {
		return nil
	}
	return observe.GroupBy(observe.Only(findings, func(f *cause.Finding) bool {
		return !f.Background && slices.ContainsFunc(wanted, func(inc *tracked) bool { return inc.Cause == f.Whole().Cause.Name })
	}), t.existing)
}

// nextDeadline returns the earliest time at which an open incident may end.
func (t *tracker) nextDeadline() (deadline observe.Moment, any bool) {
	for _, inc := range t.recent {
		if inc.IsOpen && (!any || inc.deadline().Before(deadline)) {
			deadline, any = inc.deadline(), true
		}
	}
	return deadline, any
}

// mayResolveBy reports whether an incident that somebody was told of may end by some time.
func (t *tracker) mayResolveBy(at observe.Moment) bool {
	return slices.ContainsFunc(t.recent, func(inc *tracked) bool { return inc.IsOpen && inc.Current != Notice && !at.Before(inc.deadline()) })
}

// endStep ends the incidents that have been quiet, and returns what has changed since the last step.
func (t *tracker) endStep(now observe.Span) (updates []Update) {
	for _, inc := range t.recent {
		ends := inc.IsOpen && !now.End.Before(inc.deadline())
		if !ends && !slices.Contains(t.touched, inc) {
			continue
		}
		inc.IsOpen = inc.IsOpen && !ends
		inc.wordReason()
		inc.Harm.notePeak()
		if transition := inc.transition(); transition != "" && !inc.Key.Silenced {
			updates = append(updates, Update{transition, now.End.UTC(), t.describe(inc)})
		}
	}
	t.touched = t.touched[:0]
	t.recent = slices.DeleteFunc(t.recent, func(inc *tracked) bool {
		expired := !inc.IsOpen && now.Start.Sub(inc.End) > limit.Recurrence+limit.LookBack
		if expired && !t.options.Live && !inc.Key.Silenced {
			t.past = append(t.past, inc)
		}
		return expired
	})
	if len(t.past) > 2*maxIncidents {
		t.past = t.keepWorst(t.past)
	}
	return updates
}

// shown returns the recent incidents that the user's rules do not hide.
func (t *tracker) shown() []*tracked {
	return observe.Only(t.recent, func(inc *tracked) bool { return !inc.Key.Silenced })
}

func (t *tracker) open() (incidents []*Incident) {
	for _, inc := range ranked(observe.Only(t.shown(), (*tracked).isOngoing)) {
		incidents = append(incidents, t.describe(inc))
	}
	return incidents
}

// finish settles the states at the end of the logs, and returns the incidents in their order.
func (t *tracker) finish(end observe.Moment) []*Incident {
	for _, inc := range t.recent {
		inc.IsOpen = inc.IsOpen && !inc.hasRecoveredBy(end)
		inc.Current = inc.Severity
	}
	incidents := []*Incident{}
	for _, inc := range t.keepWorst(slices.Concat(t.past, t.shown())) {
		incidents = append(incidents, t.describe(inc))
	}
	return incidents
}

func (t *tracker) keepWorst(incidents []*tracked) []*tracked {
	incidents = ranked(incidents)
	if len(incidents) <= maxIncidents {
		return incidents
	}
	// A symptom is no worse than its root, so this order never keeps it without that.
	slices.SortStableFunc(incidents, func(a, b *tracked) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	for _, inc := range incidents[maxIncidents:] {
		t.omitted[inc.Cause]++
	}
	return ranked(incidents[:maxIncidents])
}

// ranked puts roots before symptoms, and then goes by severity, ongoing before over, and harm.
func ranked(incidents []*tracked) []*tracked {
	harm := make(map[string]float64)
	roots := make(map[string]string)
	for _, inc := range incidents {
		roots[inc.ID] = inc.CausedBy
	}
	for _, inc := range incidents {
		for id := inc.ID; id != ""; id = roots[id] {
			harm[id] += inc.harm()
		}
	}
	// A notice that names nothing is background, however recent it is.
	isTelling := func(inc *tracked) bool {
		return !inc.Scattered && (inc.Cause != cause.Unknown || inc.Severity != Notice)
	}
	return slices.SortedStableFunc(slices.Values(incidents), func(a, b *tracked) int {
		return cmp.Or(
			trueFirst(a.CausedBy == "", b.CausedBy == ""),
			cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
			trueFirst(isTelling(a), isTelling(b)),
			trueFirst(a.isOngoing(), b.isOngoing()),
			cmp.Compare(harm[b.ID], harm[a.ID]),
			a.Start.Compare(b.Start),
			cmp.Compare(a.ID, b.ID),
		)
	})
}

// savedFormat numbers the form of what save returns.
const savedFormat = 1

type saved struct {
	Format    int        `json:"format"`
	Incidents []*tracked `json:"incidents"`
}

func (t *tracker) save() ([]byte, error) { return json.Marshal(saved{savedFormat, t.recent}) }

func (t *tracker) restore(data []byte) error {
	var s saved
	if err := json.Unmarshal(data, &s); err != nil {
		return fmt.Errorf("reading the saved incidents: %w", err)
	}
	if s.Format != savedFormat {
		return fmt.Errorf("the saved incidents have format %d, and this release reads %d", s.Format, savedFormat)
	}
	// A root comes before its symptoms. Anything else is damage, and could lead in a circle.
	for _, inc := range s.Incidents {
		if inc != nil && len(inc.Episodes) > 0 && t.byID(inc.ID) == nil && inc.ID != "" {
			if t.byID(inc.CausedBy) == nil && slices.ContainsFunc(s.Incidents, func(root *tracked) bool { return root != nil && root.ID == inc.CausedBy }) {
				inc.CausedBy = ""
			}
			t.recent = append(t.recent, inc)
		}
	}
	t.restored = true
	return nil
}

// resume gives restored incidents their time of quiet anew, as nothing is known of the time in between.
func (t *tracker) resume(at observe.Moment) {
	if !t.restored {
		return
	}
	t.restored = false
	for _, inc := range t.recent {
		inc.HeldUntil = at
	}
}
