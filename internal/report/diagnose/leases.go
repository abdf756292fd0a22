package diagnose

import (
	"cmp"
	"slices"
	"time"
)

// The values of [Lease.State].
const (
	Lost   = "lost"
	AtRisk = "at_risk"
)

// A Lease is a leader's lease that was lost or nearly so.
type Lease struct {
	Name  string `json:"name"`
	State string `json:"state"`
	// Time is when it first reached that state.
	Time time.Time `json:"time"`
}

// retryGap is the longest pause between two tries of a renewal. Clients wait 2 s, and a fifth more at random.
const retryGap = 3 * time.Second

// noteLeases marks the leases whose holders kept failing to renew them, or came close.
func noteLeases(requests []*Request, deadline time.Duration) {
	const aboutAll = 0.9
	type holder struct {
		lease string
		Client
	}
	tries := only(requests, func(r *Request) bool { return r.LeaderLease && r.Incident != nil && r.Component != "kubectl" })
	for h, own := range groupBy(tries, func(r *Request) holder { return holder{r.Object(), Client{Component: r.Component, IP: r.ClientIP}} }) {
		for _, r := range own {
			if r.isWrite() && (r.Failed || r.Duration() >= deadline/2) {
				r.Incident.noteLease(Lease{h.lease, AtRisk, r.End})
			}
		}
		failed := only(own, func(r *Request) bool { return r.Failed })
		for _, run := range chains(failed, func(r *Request) Span { return r.Span }, retryGap, 0) {
			first, last := run[0], run[len(run)-1]
			// After the last try that fits, the holder waits out the rest.
			tried := last.End.Sub(first.Start)
			if len(run) >= fewestInBurst {
				tried += retryGap / 2
			}
			if len(run) < 2 || float64(tried) < aboutAll*float64(deadline) {
				continue
			}
			// Those who stand by read the lease too. Only its holder writes it.
			state := AtRisk
			if slices.ContainsFunc(run, (*Request).isWrite) {
				state = Lost
			}
			last.Incident.noteLease(Lease{h.lease, state, first.Start.Add(deadline)})
		}
	}
}

// noteLease keeps the worst state of each lease, with the earliest time of that state.
func (inc *Incident) noteLease(news Lease) {
	i := slices.IndexFunc(inc.Leases, func(l Lease) bool { return l.Name == news.Name })
	if i < 0 {
		i = len(inc.Leases)
		inc.Leases = append(inc.Leases, Lease{news.Name, AtRisk, news.Time})
	}
	known := &inc.Leases[i]
	switch {
	case news.State == Lost && known.State != Lost:
		*known = news
		inc.harm += harmOfLostLease.Seconds()
	case news.State == known.State && news.Time.Before(known.Time):
		known.Time = news.Time
	}
}

func compareLeases(a, b Lease) int {
	return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(a.Name, b.Name)) // "lost" first
}

// absorbClientSide drops the incidents that only tell how a client suffered from
// another incident, and gives the leases that their holders reported lost to that one.
func absorbClientSide(incidents []*Incident, deadline time.Duration) []*Incident {
	slices.SortStableFunc(incidents, compareHarm)
	isClientSide := func(inc *Incident) bool {
		return inc.Cause == APIServerUnreachable || inc.Cause == Unknown && !slices.ContainsFunc(inc.findings, func(f *finding) bool { return f.sign == nil })
	}
	explainers := only(incidents, func(inc *Incident) bool {
		return !inc.Scattered && !isClientSide(inc) && slices.ContainsFunc(inc.findings, func(f *finding) bool { return f.request != nil || f.cause.isStore() })
	})
	explainers = append(explainers, only(incidents, func(inc *Incident) bool { return inc.Cause == APIServerUnreachable })...)
	return only(incidents, func(inc *Incident) bool {
		if !isClientSide(inc) {
			return true
		}
		owner := inc
		if i := slices.IndexFunc(explainers, func(other *Incident) bool { return other.touches(inc.widened(deadline)) }); i >= 0 {
			owner = explainers[i]
		}
		for _, f := range inc.findings {
			if f.sign != nil && f.sign.lostLease != "" {
				owner.noteLease(Lease{f.sign.lostLease, Lost, f.End})
			}
		}
		return owner == inc
	})
}
