package diagnose

import (
	"math"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
)

// What a failure, a line and a lost lease weigh in the ranking, as if they were seconds of waiting.
const weightOfFailure, weightOfLine, weightOfHarmlessLine, weightOfLostLease = 5, 1, 0.1, 60

// harm is what an incident has done. Its severity and its rank follow from it.
type harm struct {
	// Floor is the severity that its findings have declared since it last opened.
	Floor Severity
	// Steps are those of the latest limit.HarmWindow.
	Steps []harmOfStep
	// Weight is all of it, and Peak that of the worst window.
	Weight, Peak float64

	// All counts the audited requests up to the second Counted. Partial says that the audit log lacked some.
	All     int
	Counted int64
	Partial bool
	Served  []string // the machines whose requests were hurt
}

type harmOfStep struct {
	Start                       observe.Moment
	Slow, Failed, Lines, Writes int
	Waited                      time.Duration
	Weight                      float64
	// Clients are a few of those whose writes failed.
	Clients []string
}

func (h *harm) add(f *cause.Finding, now observe.Span) {
	if last := len(h.Steps) - 1; last < 0 || h.Steps[last].Start != now.Start {
		h.Steps = slices.DeleteFunc(h.Steps, func(s harmOfStep) bool { return now.End.Sub(s.Start) > limit.HarmWindow })
		h.Steps = append(h.Steps, harmOfStep{Start: now.Start})
	}
	step, whole := &h.Steps[len(h.Steps)-1], f.Whole()
	weight := weightOf(f)
	step.Weight += weight
	h.Weight += weight
	if f.Request != nil && !f.Request.Internal {
		h.Served = addName(h.Served, f.Machine)
	}
	if whole.Planned {
		return
	}
	h.Floor = cause.Worst(h.Floor, cause.Worst(f.Severity, whole.Severity))
	switch r := f.Request; {
	case f.Harmless:
	case f.Sign != nil:
		step.Lines += f.Sign.Count
	case r != nil && !r.Internal:
		step.addRequest(r)
	}
}

func (s *harmOfStep) addRequest(r *cause.Request) {
	if r.Slow {
		s.Slow += r.Count
		s.Waited += r.Time
	}
	if hasFailed(r) {
		s.Failed += r.Count
	}
	if hasFailed(r) && r.IsWrite() {
		s.Writes += r.Count
		s.Clients = addName(s.Clients, r.Component)
	}
}

func weightOf(f *cause.Finding) float64 {
	switch r := f.Request; {
	case f.Sign != nil && f.Harmless:
		return weightOfHarmlessLine * float64(f.Sign.Count)
	case f.Sign != nil:
		return weightOfLine * float64(f.Sign.Count)
	case r == nil:
		return min(f.Duration(), limit.Step).Seconds()
	case r.Internal:
		return r.Time.Seconds() / 4 // no client is known to have waited, or its request counts too
	case hasFailed(r):
		return r.Time.Seconds() + weightOfFailure*float64(r.Count)
	default:
		return r.Time.Seconds()
	}
}

func (h *harm) notePeak() { h.Peak = max(h.Peak, h.window().Weight) }

func (h *harm) window() (sum harmOfStep) {
	for _, s := range h.Steps {
		sum.Slow += s.Slow
		sum.Failed += s.Failed
		sum.Lines += s.Lines
		sum.Waited += s.Waited
		sum.Weight += s.Weight
	}
	return sum
}

// harm is mostly that of the worst minute, so that a day of mild slowness does not outrank a short outage.
func (inc *tracked) harm() float64 {
	const weightOfLength = 0.25
	harm := inc.Harm.Peak
	if !inc.Scattered {
		harm = math.Pow(harm, 1-weightOfLength) * math.Pow(inc.Harm.Weight, weightOfLength)
	}
	harm += weightOfLostLease * float64(len(observe.Only(inc.Leases, func(l Lease) bool { return l.State == Lost })))
	if inc.Cause == cause.Unknown || inc.Cause == cause.APIServerUnreachable {
		return harm / 4 // it is often an effect of the incident beside it
	}
	return harm
}

// severityNow judges the latest window.
func (inc *tracked) severityNow(p *plane.Plane, now observe.Span) Severity {
	h := &inc.Harm
	if len(h.Steps) == 0 || inc.Scattered {
		return Notice
	}
	sum := h.window()
	audited := 0
	for _, machine := range h.Served {
		audited += p.Audited(machine, observe.Span{Start: h.Steps[0].Start, End: now.End})
	}
	manySlow := sum.Slow+sum.Failed >= limit.SlowRequests || sum.Slow >= limit.FewestInBurst && sum.Waited >= limit.SlowTime
	switch {
	case inc.stopsMostWriters(p, now):
		return Outage
	case sum.Failed >= limit.Failures, sum.Lines >= limit.Failures, manySlow && float64(sum.Slow+sum.Failed) >= limit.SlowShare*float64(audited):
		return cause.Worst(h.Floor, Degraded)
	}
	return cause.Worst(h.Floor, Notice)
}

// stopsMostWriters needs a whole audit log: without the healthy requests, all that are left have failed.
func (inc *tracked) stopsMostWriters(p *plane.Plane, now observe.Span) bool {
	step := inc.Harm.Steps[len(inc.Harm.Steps)-1]
	if len(step.Clients) < limit.OutageClients || now.End.Sub(inc.Since) < limit.OutageTime || inc.Harm.Partial || step.Start != now.Start {
		return false
	}
	writes, writers := 0, 0
	for _, l := range p.Loads(observe.StepOf(now.Start), observe.StepOf(now.End)-1) {
		writes += l.Writes
		writers += min(l.Writes, 1)
	}
	// The healthy records must have arrived: some just before, and some since.
	arrived := slices.ContainsFunc(p.APIServers(), func(machine string) bool {
		return p.HasHealthy(machine, observe.EndingAt(now.End.Add(limit.LookAhead), limit.Lasting))
	})
	return arrived && step.Writes > writes && len(step.Clients) > writers
}

// isLocal reports whether the fault is on a machine whose own store's log is read, so that no peer is needed to see it.
func (inc *tracked) isLocal(p *plane.Plane) bool {
	return inc.Key.Place != "" && p.Process(observe.Etcd, inc.Key.Place) != nil
}

// countTraffic adds the audited requests of the seconds that the latest episode has reached.
func (inc *tracked) countTraffic(p *plane.Plane, now observe.Span) {
	h := &inc.Harm
	episode := inc.Episodes[len(inc.Episodes)-1]
	first, last := max(episode.Start.Unix(), h.Counted+1), episode.End.Unix()
	if len(h.Served) == 0 || first > last {
		return
	}
	for _, machine := range h.Served {
		h.Partial = h.Partial || !p.HasHealthy(machine, now.Extended(limit.HarmWindow, limit.LookAhead))
		h.All += p.Audited(machine, observe.EndingAt(episode.End, time.Duration(last-first)*time.Second))
	}
	h.Counted = last
}

// allRequests returns 0 unless the audit log had them all. Its policy may leave out requests that have a trace.
func (h *harm) allRequests(hurt Impact) int {
	if h.Partial || h.All == 0 {
		return 0
	}
	return max(h.All, hurt.Slow, hurt.Failed)
}
