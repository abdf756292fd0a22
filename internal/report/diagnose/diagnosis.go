package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// MaxIncidents is how many are described. The rest are the least harmful, and are only counted.
const MaxIncidents = 200

// A Diagnosis is what the evidence shows within the scope.
type Diagnosis struct {
	// Incidents has the most harmful first.
	Incidents []*Incident
	// Omitted counts the incidents past MaxIncidents, by cause.
	Omitted map[Cause]int
	// Requests has the slow and failed ones and the internal traces, in order of their starts.
	Requests []*Request
	// Lines has the lines that tell of trouble, in order of their starts.
	Lines []Line
	// Folded counts the blocks that are part of a request.
	Folded int
	// Traffic and Calls are the audited requests, in order of time. They are empty if Thinned.
	Traffic []Traffic
	Calls   []Call
	// Thinned says that an audit log lacks its healthy requests, for all or part of its time.
	Thinned bool
	// Sampled says that there were too many sightings to keep. See [Weight].
	Sampled bool

	Seen Seen
	// Servers names all whose logs were read, asked about or not, in the order of the alphabet.
	Servers []string
	// BlindSpots says what the logs could not show, and what would.
	BlindSpots []string

	scene *scene
}

// Request returns the longest slow or failed request with an audit id, or nil.
func (d *Diagnosis) Request(auditID string) *Request {
	found := only(d.Requests, func(r *Request) bool { return !r.Internal && r.AuditID == cutAuditID(auditID) })
	if found == nil {
		return nil
	}
	return slices.MaxFunc(found, func(a, b *Request) int { return cmp.Compare(a.Duration(), b.Duration()) })
}

// SignsDuring returns the lines of any log that told of trouble while a request was under way.
func (d *Diagnosis) SignsDuring(r *Request) (entries []Entry) {
	for _, s := range d.scene.signsDuring(r.Span) {
		if s.cause != "" && (s.ofStore || s.Server == r.Server) {
			entries = append(entries, s.Entry)
		}
	}
	return entries
}

// Diagnose applies the rules. More events may be added afterwards.
func (e *Evidence) Diagnose() *Diagnosis { return e.DiagnoseFrom(time.Time{}) }

// DiagnoseFrom leaves out what ended before a time, which makes a look at the latest events quick.
func (e *Evidence) DiagnoseFrom(from time.Time) *Diagnosis {
	d := &Diagnosis{Seen: e.seen, Omitted: map[Cause]int{}}
	scope := &e.options.Scope
	requests, servers := e.requestsFrom(from, d)
	sc := newScene(requests, e.signsFrom(from, servers), &e.pulse, servers, e.healthy.inOrder(servers))
	d.scene = sc
	d.Servers = slices.DeleteFunc(slices.Sorted(maps.Values(e.servers)), func(name string) bool { return name == "" })
	allFindings := sc.findings()
	sc.refineEtcd(allFindings, e.seen.Kine)

	asked := func(r *Request) bool { return scope.admits(r.Span, r.Server, &r.Request) }
	d.Requests = only(requests, asked)
	traffic := e.traffic.inOrder(servers)
	d.Thinned = sc.hasThinnedLog(traffic)
	if !d.Thinned {
		d.Traffic = traffic
		d.Calls = e.callsInOrder()
	}
	for _, r := range d.Requests {
		d.Folded += len(r.Blocks) * r.Weight.Count
	}
	findings := only(allFindings, func(f *finding) bool {
		if f.request != nil {
			return asked(f.request)
		}
		return !scope.NarrowsRequests() && scope.AdmitsServer(f.server) && scope.Window.Overlaps(f.Start, f.End)
	})
	d.Incidents = e.incidentsOf(findings, d)
	d.Lines = linesOf(findings, d.Incidents)
	for _, inc := range d.Incidents {
		whole := inc
		if scope.NarrowsRequests() {
			whole = withAllRequests(inc, allFindings)
		}
		inc.Suspects = sc.suspectsOf(whole, d.Calls)
		sc.describe(inc, d)
		inc.Impact.All = sc.allRequestsDuring(inc, traffic)
	}
	d.BlindSpots = e.seen.blindSpots(d.Incidents)
	if d.Thinned {
		d.BlindSpots = append(d.BlindSpots, "The share of all requests, who made the load, and whether a server was frozen: for all or part of this time the audit log has no healthy request, as with audit_keep slow,failed. Give the whole audit log.")
	}
	if slices.ContainsFunc(d.Requests, (*Request).clocksDisagree) {
		d.BlindSpots = append(d.BlindSpots, "How the logs line up: a trace and the audit record of its request are far apart in time. Give the API server's --timezone or --year.")
	}
	if e.pulse.lost {
		d.BlindSpots = append(d.BlindSpots, "Whether a server was frozen: the logs cover too long a time. Narrow it with --since and --until.")
	}
	return d
}

// requestsFrom joins and folds the sightings.
func (e *Evidence) requestsFrom(from time.Time, d *Diagnosis) ([]*Request, *serverNames) {
	var bySource [sourceCount][]weighed
	e.sightings.each(func(s *Sighting, w Weight) {
		if !s.End.Before(from) {
			bySource[s.source] = append(bySource[s.source], weighed{s, w})
			d.Sampled = d.Sampled || w.Count > 1
		}
	})
	for _, sightings := range bySource {
		slices.SortFunc(sightings, func(a, b weighed) int {
			if order := a.End.Compare(b.End); order != 0 {
				return order
			}
			return a.Compare(&b.Entry)
		})
	}
	requests := join(&bySource)
	servers := newServerNames(requests)
	requests = append(requests, fold(requests, bySource[fromBlock])...)
	for _, r := range requests {
		if r.Trace == nil {
			r.Server = servers.of(r.Server)
		}
		r.settleClass()
	}
	slices.SortFunc(requests, (*Request).compare)
	return requests, servers
}

// signsFrom returns copies of the signs, weighed and in order.
func (e *Evidence) signsFrom(from time.Time, servers *serverNames) (signs []*sign) {
	e.signs.each(func(kept *sign, w Weight) {
		if s := *kept; !s.End.Before(from) {
			s.count = w.Count
			s.Server = servers.of(s.Server)
			signs = append(signs, &s)
		}
	})
	slices.SortFunc(signs, func(a, b *sign) int { return cmp.Or(a.End.Compare(b.End), a.Compare(&b.Entry)) })
	weighSigns(signs)
	return signs
}

func (e *Evidence) callsInOrder() (calls []Call) {
	e.calls.each(func(c *Call, w Weight) { calls = append(calls, Call{c.Client, c.End, w.Count}) })
	slices.SortFunc(calls, func(a, b Call) int { return cmp.Or(a.End.Compare(b.End), a.compare(b.Client)) })
	return calls
}

// incidentsOf groups and ranks the findings.
func (e *Evidence) incidentsOf(findings []*finding, d *Diagnosis) []*Incident {
	var incidents []*Incident
	for _, g := range groupFindings(findings) {
		inc := newIncident(g)
		for _, f := range g.findings {
			if f.request != nil {
				f.request.Incident = inc
			}
		}
		incidents = append(incidents, inc)
	}
	noteLeases(d.Requests, e.options.LeaseDeadline)
	incidents = absorbClientSide(incidents, e.options.LeaseDeadline)
	slices.SortStableFunc(incidents, compareHarm)
	kept := min(len(incidents), MaxIncidents)
	for _, inc := range incidents[kept:] {
		d.Omitted[inc.Cause]++
	}
	return incidents[:kept]
}

func (sc *scene) describe(inc *Incident, d *Diagnosis) {
	signs := sc.signsOf(inc)
	if inc.Cause != Unknown && slices.ContainsFunc(signs, func(s *sign) bool { return s.force == telling && !s.harmless }) {
		inc.Certainty = Shown
	}
	inc.StoreConfirms = inc.Certainty == Shown && slices.ContainsFunc(signs, func(s *sign) bool { return s.ofStore })
	inc.Subject = subjectOf(inc, signs)
	inc.Evidence = evidenceOf(inc, signs)
	victims := victimsOf(inc)
	inc.Victims = slices.Clone(victims[:min(len(victims), maxVictims)])
	inc.VictimsLeftOut = len(victims) - len(inc.Victims)
	slices.SortFunc(inc.Leases, compareLeases)
	inc.Next = nextStep(inc, &d.Seen)
}

func nextStep(inc *Incident, seen *Seen) string {
	next := advice[inc.Cause].next
	if inc.Cause == Unknown {
		next = seen.nextForUnknown()
	}
	if len(inc.Suspects) > 0 && inc.Cause.isStore() {
		next = "See whether it ends when " + inc.Suspects[0].Name() + " is paused. " + next
	}
	onlyAudit := seen.Audit && !seen.OtherLines && !seen.Etcd
	if onlyAudit && (inc.Cause.isStore() || inc.Cause == APIServerStalled) {
		next += " If a provider runs the control plane, give them these times."
	}
	return next
}

// allRequestsDuring counts the audited requests on an incident's servers. It is 0 if the audit log does not cover the incident, or was thinned then.
func (sc *scene) allRequestsDuring(inc *Incident, traffic []Traffic) (all int) {
	requests := inc.requests()
	if len(traffic) == 0 || len(requests) > 0 && !slices.ContainsFunc(requests, func(r *Request) bool { return r.Audit != nil }) {
		return 0
	}
	slots := Span{inc.Start.Add(-traffic[0].Duration()), inc.End}
	for _, t := range between(traffic, slots, func(t Traffic) time.Time { return t.Start }) {
		if t.Server == "" || sc.servers.shared[t.Server] || slices.Contains(inc.Servers, t.Server) {
			if sc.isThinned(t) {
				return 0
			}
			all += t.Requests
		}
	}
	// The audit policy may leave out requests that have a trace.
	for _, r := range requests {
		if r.Audit == nil || r.LongRunning() {
			all += r.Weight.Count
		}
	}
	return all
}
