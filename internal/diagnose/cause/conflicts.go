package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Conflicts are writers that make each other start again.
const Conflicts Name = "conflicts"

var _ = register(&Cause{
	Name:     Conflicts,
	Meaning:  "Many writers fought over one object",
	Evidence: "Three or more transactions in one update; a write that later ones keep overtaking",
	Next:     "Find why these clients write the same object at once. Have one of them own it, or split it.",
	Matter:   wholeSubject,

	Blames:   blameConflicts,
	Suspects: ownClients("slow write"),
})

// blameConflicts claims a write to an object that many were writing. Each loser of the race tries again, so the time looks like etcd's.
func blameConflicts(s *Scene, r *Request) Claim {
	retried := r.Class == parser.ClassConflicts
	contended := isUpdate(r) && (r.IsVague() || r.Class == parser.ClassEtcd) && contention.of(s)[objectOf(r)].Share(r.Span) >= limit.Most
	if !retried && !contended || s.storeWaited(r) >= limit.Most || freezes.of(s)[r.Machine].Share(r.Span) >= limit.Most {
		return Claim{}
	}
	return claim(Compared, nameOfObject(r), "A write took %s, while writes to the same object kept trying again or overtaking each other.", short(r.Duration()))
}

func isUpdate(r *Request) bool { return r.Slow && r.IsWrite() && r.Name != "" }

type object struct{ resource, namespace, name string }

func objectOf(r *Request) object {
	if r.Resource == "namespaces" {
		return object{resource: r.Resource, name: r.Name}
	}
	return object{r.Resource, r.Namespace, r.Name}
}

func nameOfObject(r *Request) string {
	if r.Name == "" {
		return ""
	}
	return r.Resource + "/" + r.Object()
}

// contention is, for each object, when a write to it kept trying or kept being overtaken.
var contention = newFact(func(s *Scene) map[object]*observe.Cover {
	covers := make(map[object]*observe.Cover)
	nearby := s.nearbyThat(isUpdate)
	if len(nearby) == 0 {
		return covers
	}
	// A write may have been overtaken by one that was over before any open request began.
	since := observe.Span{Start: nearby[0].Start.Add(-limit.SameMoment), End: s.Requests[len(s.Requests)-1].Start}
	for _, writes := range observe.Groups(observe.Only(observe.Between(s.Requests, since, startOf), isUpdate), objectOf) {
		covers[objectOf(writes[0])] = observe.CoverOf(observe.Only(writes, func(r *Request) bool { return r.Class == parser.ClassConflicts || wasOvertaken(r, writes) }))
	}
	return covers
})

// wasOvertaken reports whether three writes that came no sooner succeeded well
// before this one. Behind a stall or a fixed delay, writes keep their order.
func wasOvertaken(r *Request, writes []*Request) bool {
	const maxLooks = 200
	wellBefore := r.End.Add(-r.Duration() / 4)
	later := observe.Between(writes, observe.Span{Start: r.Start.Add(-limit.SameMoment), End: wellBefore}, startOf)
	won := 0
	for _, other := range later[:min(len(later), maxLooks)] {
		if !other.Failed && other.Status < 300 && other.End.Before(wellBefore) {
			won++
		}
	}
	return won >= limit.FewestInBurst
}
