package diagnose

import "github.com/klogtrace/klogtrace/parser"

// writersConflicted blames a write to an object that many were writing. Each
// loser of the race tries again, so the time looks like etcd's. It is etcd's if
// etcd says so, and a webhook's if it was spent there.
func writersConflicted(sc *scene, r *Request) verdict {
	retried := r.Class == parser.ClassConflicts
	contended := isUpdate(r) && (isVague(r.Class) || r.Class == parser.ClassEtcd) && sc.contention[objectOf(r)].share(r.Span) >= most
	if (retried || contended) && sc.storeWaits.share(r.Span) < most && sc.freezes[r.Server].share(r.Span) < most {
		return likely(Conflicts, objectOf(r))
	}
	return verdict{}
}

func isUpdate(r *Request) bool { return r.Slow && r.isWrite() && r.Name != "" }

func objectOf(r *Request) string {
	if r.Name == "" {
		return ""
	}
	return r.Resource + "/" + r.Object()
}

// findContention returns, for each object, when a write to it kept trying or kept being overtaken.
func findContention(requests []*Request) map[string]*cover {
	spans := make(map[string][]Span)
	for object, writes := range groupBy(only(requests, isUpdate), objectOf) {
		for _, r := range writes {
			if r.Class == parser.ClassConflicts || wasOvertaken(r, writes) {
				spans[object] = append(spans[object], r.Span)
			}
		}
	}
	return covers(spans)
}

// wasOvertaken reports whether three writes that came no sooner succeeded well
// before this one. Behind a stall or a fixed delay, writes keep their order.
func wasOvertaken(r *Request, writes []*Request) bool {
	const rivals, maxLooks = 3, 200
	wellBefore := r.End.Add(-r.Duration() / 4)
	later := between(writes, Span{r.Start.Add(-sameMoment), wellBefore}, startOf)
	won := only(later[:min(len(later), maxLooks)], func(other *Request) bool {
		return !other.Failed && other.Status < 300 && other.End.Before(wellBefore)
	})
	return len(won) >= rivals
}
