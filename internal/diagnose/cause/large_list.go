package cause

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// LargeList is a list of so many objects that it takes long to encode.
const LargeList Name = "large_list"

var _ = register(&Cause{
	Name:     LargeList,
	Meaning:  "Lists were too large",
	Evidence: "A quarter of a list spent on encoding; `grpc: message too large`",
	Next:     "Have the client page with limit, narrow by namespace or selector, or watch instead of listing again. Delete objects that nobody needs.",
	SetOffBy: load,
	Effects:  HoldsSeats,

	Recognises: ofKind(parser.KindListTooLarge),
	PassedOn:   true,
	Blames:     blameLargeList,
	Adopts: func(s *Scene, r *Request) Claim {
		if r.Slow && r.Verb == "LIST" {
			return s.alongside(LargeList, "", r)
		}
		return Claim{}
	},
	Suspects: ownClients("large list"),
})

// etcdCalls is when requests were waiting in calls of etcd, by their own records.
var etcdCalls = newFact(func(s *Scene) map[string]*observe.Cover {
	return observe.CoversBy(s.nearbyThat(func(r *Request) bool { return r.WaitedIn(parser.ClassEtcd) && r.Verb != "LIST" }), machineOf)
})

func blameLargeList(s *Scene, r *Request) Claim {
	if r.Verb != "LIST" {
		return Claim{}
	}
	encoding := r.Spent().Serializing - r.Spent().Writing
	// A trace cannot tell encoding from writing, so there the count of objects decides. A list by watch prints no count.
	if r.Spent().Total == 0 && r.Trace != nil && (r.Listed() > limit.LargeListObjects || r.Trace.Name == "WatchList") {
		encoding = r.Trace.Responding
		if r.Class == parser.ClassResponse {
			encoding = max(encoding, r.Timed.Cause.Duration)
		}
	}
	// A list that mostly waited while others waited for etcd is part of that trouble.
	heldUp := r.Class != parser.ClassResponse && etcdCalls.of(s)[r.Machine].Share(r.Span) >= limit.Most
	switch {
	case (r.IsVague() || r.ShareOf(encoding) >= limit.Notable) && !heldUp && listStorms.of(s)[r.Client().Replicas()].Touches(r.Span) && isUnpaged(r):
		return claim(Compared, r.Resource, "Most slow requests were one client's lists without a limit, while other requests stayed quick.")
	case r.ShareOf(encoding) >= limit.Notable && !heldUp:
		return claim(Shape, r.Resource, "A list spent %s of its %s on being encoded.", short(encoding), short(r.Duration()))
	}
	return Claim{}
}

func isUnpaged(r *Request) bool { return r.Verb == "LIST" && !strings.Contains(r.URL, "limit=") }

// listStorms is when one client's lists without a limit were most of what was slow. It needs no annotation.
var listStorms = newFact(func(s *Scene) map[observe.Client]*observe.Cover {
	slow := s.requestsThat(func(r *Request) bool { return r.Slow && r.Audit != nil })
	spans := make(map[observe.Client][]observe.Span)
	lists := observe.Only(slow, func(r *Request) bool { return isUnpaged(r) && !r.IsExtension() })
	for _, run := range observe.RunsBy(lists, limit.StallGap, func(r *Request) observe.Client { return r.Client().Replicas() }) {
		first, own := run.Items[0], countRequests(run.Items)
		if own < limit.FewestForSuspect || run.Duration() < limit.WaveTime {
			continue
		}
		all := countRequests(observe.Between(slow, run.Span, startOf))
		quick := s.Plane.Quick(first.Machine, run.Span)
		// Behind a slow authenticator or a queue, one client's lists wait too, but for no longer than they keep coming.
		kept := run.Items[len(run.Items)-1].Start.Sub(first.Start) >= limit.WaveTime
		if kept && float64(own) >= limit.Most*float64(all) && quick.Beats >= limit.FewestInBurst {
			spans[first.Client().Replicas()] = append(spans[first.Client().Replicas()], run.Span)
		}
	}
	return observe.Covers(spans)
})
