package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	maxEvidence = 5
	maxVictims  = 10
)

// The values of [Incident.Certainty].
const (
	Shown  = "shown"  // an error or a second log confirms it
	Likely = "likely" // it rests on the API server's own timing
)

// An Incident is one cause over one stretch of time. Its JSON keys are a promise.
type Incident struct {
	Span
	Cause     Cause    `json:"cause"`
	Certainty string   `json:"certainty"`
	Subject   string   `json:"subject,omitempty"`
	Servers   []string `json:"servers"`
	// StoreConfirms says that the log of etcd or kine tells of it too.
	StoreConfirms bool `json:"-"`
	// VictimsLeftOut counts the clients that were hurt less than those in Victims.
	VictimsLeftOut int `json:"-"`
	// Scattered says that it gathers slow requests that belong to no burst.
	Scattered bool      `json:"scattered"`
	Impact    Impact    `json:"-"`
	Evidence  []Entry   `json:"evidence"`
	Suspects  []Suspect `json:"suspects"`
	Victims   []Victim  `json:"victims"`
	Leases    []Lease   `json:"leases"`
	Next      string    `json:"next"`

	findings []*finding
	harm     float64
}

// An Impact counts requests. One may be both slow and failed.
type Impact struct {
	Slow, Failed int
	// Time is that of the slow ones.
	Time time.Duration
	// All is every audited request of that time, or 0 without an audit log.
	All int
}

// Add counts a request.
func (im *Impact) Add(r *Request) {
	if r.Internal {
		return
	}
	if r.Slow {
		sum := Weight{im.Slow, im.Time}
		sum.Add(r.Weight)
		im.Slow = sum.Count
		im.Time = sum.Time
	}
	if r.Failed {
		im.Failed += r.Weight.Count
	}
}

// A Victim is a client that waited or failed.
type Victim struct {
	Component string `json:"component"`
	Slow      int    `json:"slow"`
	Failed    int    `json:"failed"`
}

func newIncident(g group) *Incident {
	inc := &Incident{Span: spanOfAll(g.findings), Cause: g.findings[0].cause, Certainty: Likely, Scattered: g.scattered, findings: g.findings}
	for _, f := range g.findings {
		if f.shown {
			inc.Certainty = Shown
		}
		if f.request != nil {
			inc.Impact.Add(f.request)
		}
	}
	inc.harm = g.harm()
	inc.Servers = serversOf(g.findings)
	inc.Leases = []Lease{}
	return inc
}

func (inc *Incident) requests() (requests []*Request) {
	for _, f := range inc.findings {
		if f.request != nil && !f.request.Internal {
			requests = append(requests, f.request)
		}
	}
	return requests
}

// serversOf names the members of etcd only if no API server has a finding.
func serversOf(findings []*finding) []string {
	if own := only(findings, func(f *finding) bool { return f.sign == nil || !f.sign.ofStore }); own != nil {
		findings = own
	}
	byServer := groupBy(findings, func(f *finding) string { return f.server })
	delete(byServer, "")
	return append([]string{}, slices.Sorted(maps.Keys(byServer))...)
}

// signsOf returns the signs that bear on an incident, those outside the scope too.
func (sc *scene) signsOf(inc *Incident) (signs []*sign) {
	about := matterOf(inc.findings[0])
	onItsServers := groupBy(inc.findings, func(f *finding) string { return f.server })
	for _, episode := range chains(inc.findings, spanOfFinding, 2*episodeGap, 0) {
		signs = append(signs, only(sc.signsDuring(spanOfAll(episode)), func(s *sign) bool {
			sameMatter := matterOf(&finding{verdict: verdict{cause: s.cause, subject: s.subject}}) == about || s.cause == Etcd && inc.Cause.isStore()
			return sameMatter && (s.ofStore || onItsServers[s.Server] != nil)
		})...)
	}
	return signs
}

// subjectOf returns the subject that has most of the harm. For a disk it is the member, if only one was slow.
func subjectOf(inc *Incident, signs []*sign) string {
	if inc.Cause == EtcdDisk {
		members := groupBy(only(signs, func(s *sign) bool { return s.cause == EtcdDisk }), func(s *sign) string { return s.Server })
		if len(members) == 1 {
			return slices.Collect(maps.Keys(members))[0]
		}
		return ""
	}
	harm := make(map[string]float64)
	for _, s := range signs {
		harm[s.subject] += harmOfLine.Seconds()
	}
	for _, f := range inc.findings {
		harm[f.subject] += f.harm()
	}
	delete(harm, "")
	if len(harm) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(harm)), func(a, b string) int { return cmp.Compare(harm[a], harm[b]) })
}

// evidenceOf picks a few entries of different kinds: the first sign of each
// kind, those that name the very cause before the others, and then requests.
func evidenceOf(inc *Incident, signs []*sign) (entries []Entry) {
	const maxSigns = 2
	add := func(e Entry, limit int) {
		if len(entries) < limit && !slices.Contains(entries, e) {
			entries = append(entries, e)
		}
	}
	quoted := make(map[string]bool)
	for _, s := range slices.Concat(only(signs, func(s *sign) bool { return s.cause == inc.Cause && s.force == telling }), signs) {
		if !quoted[s.Kind] {
			quoted[s.Kind] = true
			add(s.Entry, maxSigns)
		}
	}
	// A request that was only adopted proves nothing.
	hurt := only(inc.findings, func(f *finding) bool { return f.request != nil })
	if judged := only(hurt, func(f *finding) bool { return f.request.verdict.cause.family() == inc.Cause.family() }); judged != nil {
		hurt = judged
	}
	if hurt != nil {
		worst := slices.MaxFunc(hurt, func(a, b *finding) int { return cmp.Compare(a.Duration(), b.Duration()) })
		add(hurt[0].request.BestEntry(), maxEvidence)
		add(worst.request.BestEntry(), maxEvidence)
		if i := slices.IndexFunc(hurt, isFailure); i >= 0 && !isFailure(worst) {
			add(hurt[i].request.BestEntry(), maxEvidence)
		}
	}
	if len(inc.Suspects) > 0 && inc.Suspects[0].list != nil {
		add(inc.Suspects[0].list.BestEntry(), maxEvidence)
	}
	if entries == nil {
		add(*inc.findings[0].entry(), maxEvidence)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Compare(&b) })
	return entries
}

// BestEntry returns the entry with the request's error, or else the one that says where its time went.
func (r *Request) BestEntry() Entry {
	if i := slices.IndexFunc(r.Sightings, func(s *Sighting) bool { return s.blame.cause != "" }); i >= 0 {
		return r.Sightings[i].Entry
	}
	return r.timed.Entry
}

// victimsOf counts the clients that were hurt, apart from the suspects. The most hurt comes first.
func victimsOf(inc *Incident) []Victim {
	others := only(inc.requests(), func(r *Request) bool {
		return !slices.ContainsFunc(inc.Suspects, func(s Suspect) bool { return s.covers(r) })
	})
	victims := []Victim{}
	for component, requests := range groupBy(others, func(r *Request) string { return cmp.Or(r.Component, r.User) }) {
		var impact Impact
		for _, r := range requests {
			impact.Add(r)
		}
		if component != "" && impact.Slow+impact.Failed > 0 {
			victims = append(victims, Victim{component, impact.Slow, impact.Failed})
		}
	}
	slices.SortFunc(victims, func(a, b Victim) int {
		return cmp.Or(cmp.Compare(b.Slow+b.Failed, a.Slow+a.Failed), cmp.Compare(a.Component, b.Component))
	})
	return victims
}

// compareHarm puts the most harmful first. What a client saw comes after all that the servers say.
func compareHarm(a, b *Incident) int {
	weight := func(inc *Incident) float64 {
		switch inc.Cause {
		case APIServerUnreachable:
			return -1 / (1 + inc.harm)
		case Unknown:
			return inc.harm / 4 // it is often an effect of the incident beside it
		}
		return inc.harm
	}
	return cmp.Or(cmp.Compare(weight(b), weight(a)), a.compare(b.Span))
}
