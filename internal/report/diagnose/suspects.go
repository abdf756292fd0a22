package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	maxSuspects = 3
	// fewestInFlood is how many requests a queue must hold or refuse before their client is more than its victim.
	fewestInFlood = 10
)

// A Suspect is a client whose requests go with the trouble. That is a correlation, and no proof.
type Suspect struct {
	Client
	Why string `json:"why"`

	list *Request // the one that Why speaks of, if any
}

func (s *Suspect) covers(r *Request) bool {
	return s.Component == r.Component && (s.User == "" || r.User == "" || s.User == r.User)
}

// withAllRequests returns an incident with the requests of its time that were not asked about.
// Among its own requests alone, a victim would seem to have made the whole load.
func withAllRequests(inc *Incident, all []*finding) *Incident {
	about, during := matterOf(inc.findings[0]), inc.widened(episodeGap)
	servers := groupBy(inc.findings, func(f *finding) string { return f.server })
	near := between(all, inc.widened(burstGap), func(f *finding) time.Time { return f.Start })
	alike := only(near, func(f *finding) bool { return f.touches(during) && servers[f.server] != nil && matterOf(f) == about })
	return newIncident(group{alike, inc.Scattered})
}

func (sc *scene) suspectsOf(inc *Incident, calls []Call) []Suspect {
	var found []Suspect
	switch {
	case inc.Cause == LargeList:
		found = mainClients(inc, 0.25, "large list")
	case inc.Cause == SlowClient:
		found = mainClients(inc, 0.25, "slow transfer")
	case inc.Cause == Conflicts:
		found = mainClients(inc, 0.25, "slow write")
	case inc.Scattered:
	case inc.Cause == Queue:
		found = surgingClients(inc, calls)
		if inc.Impact.Slow+inc.Impact.Failed >= fewestInFlood {
			found = append(found, mainClients(inc, most, "held or refused request")...)
		}
	case slices.Contains([]Cause{Etcd, EtcdDisk, EtcdSpace, Datastore, APIServerStalled, Unknown}, inc.Cause):
		found = append(sc.leadingListers(inc), surgingClients(inc, calls)...)
	}
	suspects := []Suspect{}
	for _, s := range found {
		repeats := slices.ContainsFunc(suspects, func(other Suspect) bool { return other.Component == s.Component && other.User == s.User })
		if !repeats && s.Client != (Client{}) && len(suspects) < maxSuspects {
			suspects = append(suspects, s)
		}
	}
	return suspects
}

// A share is how many of something one client has.
type share struct {
	Client
	count int
}

// largestShares returns the clients with at least a count, the largest first.
func largestShares(counts map[Client]int, least float64) (shares []share) {
	for client, count := range counts {
		if float64(count) >= least {
			shares = append(shares, share{client, count})
		}
	}
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(cmp.Compare(b.count, a.count), a.compare(b.Client)) })
	return shares
}

// mainClients are those that made a share of the incident's own requests.
func mainClients(inc *Incident, least float64, noun string) (suspects []Suspect) {
	counts, total := make(map[Client]int), 0
	for _, r := range inc.requests() {
		counts[r.Client()] += r.Weight.Count
		total += r.Weight.Count
	}
	for _, s := range largestShares(counts, max(least*float64(total), 1)) {
		why := fmt.Sprintf("made %d of the %d %ss", s.count, total, noun)
		if total == 1 {
			why = "made the one " + noun
		}
		suspects = append(suspects, Suspect{Client: s.Client, Why: why})
	}
	return suspects
}

// leadingListers are the clients whose lists keep beginning just before others
// start to wait. A list that is known to be large needs to do so only once.
func (sc *scene) leadingListers(inc *Incident) (suspects []Suspect) {
	const lead = 3 * time.Second
	isList := func(r *Request) bool { return r.Verb == "LIST" || r.Verb == "DELETECOLLECTION" }
	others := only(inc.findings, func(f *finding) bool { return f.request != nil && !isList(f.request) })
	stalls := only(chains(others, spanOfFinding, episodeGap, 0), func(stall []*finding) bool { return len(stall) >= 2 })
	counts, largest := make(map[Client]int), make(map[Client]*Request)
	for _, stall := range stalls {
		onset := stall[0].Start
		lists := only(between(sc.requests, endingAt(onset, lead), startOf), func(r *Request) bool { return isList(r) && r.Slow })
		for client, own := range groupBy(lists, (*Request).Client) {
			counts[client]++
			for _, r := range own {
				if largest[client] == nil || r.Listed() > largest[client].Listed() {
					largest[client] = r
				}
			}
		}
	}
	for _, s := range largestShares(counts, most*float64(len(stalls))) {
		list := largest[s.Client]
		what := list.Resource
		if list.Listed() > 0 {
			what = fmt.Sprintf("%d %s", list.Listed(), list.Resource)
		}
		switch {
		case s.count >= 2:
			suspects = append(suspects, Suspect{s.Client, fmt.Sprintf("its list of %s began just before %d of the %d stalls", what, s.count, len(stalls)), list})
		case list.Listed() > largeListObjects:
			suspects = append(suspects, Suspect{s.Client, fmt.Sprintf("its list of %s began just before a stall", what), list})
		}
	}
	return suspects
}

// surgingClients are those that made much of the traffic during the incident, and far less before it.
func surgingClients(inc *Incident, calls []Call) (suspects []Suspect) {
	const fewestSampled, surge, much = 50, 3, 0.3
	count := func(s Span) (counts map[Client]int, total, sampled int) {
		counts = make(map[Client]int)
		for _, c := range between(calls, s, func(c Call) time.Time { return c.End }) {
			counts[Client{Component: c.Component, User: c.User}] += c.Count // its replicas count together
			total += c.Count
			sampled++
		}
		return counts, total, sampled
	}
	during, total, sampled := count(inc.Span)
	before, totalBefore, sampledBefore := count(endingAt(inc.Start, max(inc.Duration(), time.Minute)))
	if min(sampled, sampledBefore) < fewestSampled {
		return nil
	}
	for _, s := range largestShares(during, much*float64(total)) {
		now, then := float64(s.count)/float64(total), float64(before[s.Client])/float64(totalBefore)
		if now >= surge*then {
			suspects = append(suspects, Suspect{Client: s.Client, Why: fmt.Sprintf("made %.0f%% of all requests, against %.0f%% just before", 100*now, 100*then)})
		}
	}
	return suspects
}
