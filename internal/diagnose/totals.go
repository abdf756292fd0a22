package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/internal/diagnose/tally"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	maxChanges, maxPatterns = 1000, 100
	// maxLoneRecords is how many slow records without their trace or audit record are remembered, to see whether clocks disagree.
	maxLoneRecords = 50_000
)

// totals is what a result says besides its incidents.
type totals struct {
	changes        []Change
	changesLeftOut int
	changesTaken   map[*Change]bool
	patterns       *tally.Table[ErrorPattern]
	sampled        bool
	silencedLines  int
	// serverLogs and auditLogs are the times that those of the API servers cover.
	serverLogs, auditLogs Span

	// lastHealthy is when each machine's audit log last had a healthy request. lone counts the audited requests since.
	lastHealthy map[string]observe.Moment
	lone        map[string]int
	thinned     bool

	loneRecords map[uint64]loneRecord
	// clocksApart is how far a trace and the audit record of one request were apart, if they could not be joined.
	clocksApart time.Duration
}

type loneRecord struct {
	end     observe.Moment
	audited bool
}

func newTotals() totals {
	return totals{
		patterns:    tally.New(maxPatterns, func(p *ErrorPattern) float64 { return float64(p.Count) }),
		lastHealthy: map[string]observe.Moment{}, lone: map[string]int{}, loneRecords: map[uint64]loneRecord{},
	}
}

func (t *totals) addStep(p *plane.Plane, due *observe.Batch, asks func(Span, string, *parser.Request) bool) {
	taken := make(map[*Change]bool)
	for _, c := range p.Changes {
		if observe.StepOf(c.Time) > due.Step {
			continue
		}
		taken[c] = true
		if !t.changesTaken[c] && asks(observe.At(c.Time), c.Server, nil) {
			t.changes = append(t.changes, *c)
		}
	}
	t.changesTaken = taken
	if len(t.changes) > 2*maxChanges {
		t.dropOldChanges()
	}
	for _, a := range due.Activities {
		if a.IsAudit {
			t.noteAudited(a)
			t.auditLogs = t.auditLogs.Join(a.Span)
		} else if a.Role == observe.APIServer {
			t.serverLogs = t.serverLogs.Join(a.Span)
		}
	}
}

func (t *totals) dropOldChanges() {
	dropped := max(len(t.changes)-maxChanges, 0)
	t.changes = slices.Delete(t.changes, 0, dropped)
	t.changesLeftOut += dropped
}

// noteAudited tells a thinned audit log by the absence of healthy requests, as nothing marks it.
// It overlooks a few lone requests, which a strict audit policy leaves, and a gap that is short enough for an outage.
func (t *totals) noteAudited(a *observe.Activity) {
	const few, longestOutage = 10, 30 * time.Minute
	if a.Healthy > 0 {
		t.lastHealthy[a.Machine] = a.End
		t.lone[a.Machine] = 0
		return
	}
	for _, count := range a.Audited {
		t.lone[a.Machine] += count
	}
	last, known := t.lastHealthy[a.Machine]
	if !known {
		t.lastHealthy[a.Machine] = a.End.Add(limit.LookBack - longestOutage)
	}
	t.thinned = t.thinned || known && t.lone[a.Machine] > few && a.End.Sub(last) > longestOutage
}

// isThinned also counts a log that ends without its healthy requests: they may not have reached the store yet.
func (t *totals) isThinned(end observe.Moment) bool {
	for machine, count := range t.lone {
		if count > 0 && end.Sub(t.lastHealthy[machine]) > limit.HarmWindow {
			return true
		}
	}
	return t.thinned
}

func (t *totals) addRequest(r *cause.Request, live bool) {
	t.sampled = t.sampled || r.Count > 1
	if live || !r.Slow || r.Internal || r.AuditID == "" || (r.Audit == nil) == (r.Trace == nil) {
		return
	}
	id := xxh3.HashString(r.AuditID + r.Records[0].Path())
	if other, known := t.loneRecords[id]; known && other.audited != (r.Audit != nil) {
		t.clocksApart = r.End.Sub(other.end)
	} else if len(t.loneRecords) < maxLoneRecords {
		t.loneRecords[id] = loneRecord{r.End, r.Audit != nil}
	}
}

func (t *totals) addUnrecognised(sign *observe.Sign) {
	p := t.patterns.Row(string(sign.Role) + " " + sign.Subject)
	if p.Count == 0 {
		*p = ErrorPattern{Pattern: cmp.Or(sign.Subject, sign.Entry.Text), Role: sign.Role, Example: sign.Entry.Text}
	}
	p.Count += sign.Count
	p.Span = p.Join(sign.Span)
}

func (e *Engine) result() *Result {
	t, seen := &e.totals, &e.observer.Seen
	slices.SortStableFunc(t.changes, func(a, b Change) int { return a.Time.Compare(b.Time) })
	t.dropOldChanges()
	r := &Result{
		Incidents: e.tracker.finish(e.plane.Latest), Omitted: e.tracker.omitted, Servers: e.plane.Servers(), Sampled: t.sampled,
		Silenced: e.tracker.silenced, SilencedLines: t.silencedLines,
		Changes: append([]Change{}, t.changes...), ChangesLeftOut: t.changesLeftOut, UnrecognisedErrors: []ErrorPattern{},
		Seen: Seen{
			Version: seen.Version, APIServerLog: seen.ServerLines, Audit: seen.Audit, AuditThinned: t.isThinned(e.plane.Latest),
			RequestTraces: seen.RequestTraces, TracesByDefault: seen.TracesByDefault(), HTTPLines: seen.HTTPLines, Etcd: seen.Etcd, Datastore: seen.Datastore,
		},
	}
	patterns := t.patterns.Sorted(func(*ErrorPattern, string) {})
	for _, p := range patterns[:min(len(patterns), maxPatterns)] {
		r.UnrecognisedErrors = append(r.UnrecognisedErrors, *p)
	}
	r.Health = healthOf(r, e.plane.Latest.Sub(e.plane.First))
	r.ClockDoubts = e.clockDoubts()
	r.BlindSpots = e.blindSpots(r)
	return r
}

// healthOf calls a control plane healthy only if a log of an API server was read.
// An excerpt that ends in trouble may be too short for that to show its harm.
func healthOf(r *Result, length time.Duration) Health {
	worst := Notice
	for _, inc := range r.Incidents {
		worst = cause.Worst(worst, inc.Severity)
	}
	switch {
	case worst != Notice:
		return Health(worst)
	case length < limit.HarmWindow && slices.ContainsFunc(r.Incidents, func(inc *Incident) bool { return inc.State == Ongoing && !inc.Scattered }):
		return HealthUnknown
	case r.Seen.APIServerLog || r.Seen.Audit:
		return Healthy
	}
	return HealthUnknown
}
