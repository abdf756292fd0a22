package cause

import (
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Etcd is a slow store of which nothing more is known.
const Etcd Name = "etcd"

const checkEtcd = "Check etcd's disk latency (etcd_disk_wal_fsync_duration_seconds), its CPU and leader changes, and the network from the API server to it."

var _ = register(&Cause{
	Name:     Etcd,
	Meaning:  "etcd was slow, or the path to it was",
	Evidence: "`etcdserver: request timed out`; most of a request in a call of etcd; waits in etcd's log",
	Next:     checkEtcd,
	Advise:   pauseSuspect(checkEtcd),
	SetOffBy: load,

	Effects:     HoldsSeats | FailsRenewals | SilencesServer | StarvesServer,
	FollowsFrom: BlocksStore,
	Vague:       true,
	Gap:         limit.StallGap,
	Local:       true,

	Recognises: func(s observe.Signal) bool {
		return s.Kind == parser.KindEtcdError && slices.Contains([]string{parser.ReasonTimeout, parser.ReasonOverloaded, parser.ReasonDeadline}, s.Reason)
	},
	PassedOn: true,
	Finds:    findEtcdWaits,
	Blames:   blameEtcd,
	Adopts:   adoptForEtcd,
	Suspects: loadMakers,
})

func findEtcdWaits(s *Scene, lines []*Finding) []*Finding {
	// A deadline also passes when the server itself was frozen, and a probe's is only 2 s.
	isDeadline := func(f *Finding) bool { return f.Detail == parser.ReasonDeadline }
	found := observe.Only(lines, func(f *Finding) bool { return !isDeadline(f) })
	for _, run := range observe.RunsBy(observe.Only(lines, isDeadline), limit.EpisodeGap, func(f *Finding) string { return f.Machine }) {
		if countOf(run.Items) >= limit.FewestInBurst && run.Duration() >= limit.WaveTime {
			found = append(found, run.Items...)
		}
	}
	for _, f := range found {
		f.Subject = "" // the client's endpoint, which need not be the member at fault
	}
	for _, sign := range s.Signs {
		if isStoreWait(sign) && sign.Role == observe.Etcd && sign.Kind != parser.KindEtcdSlowSync && sign.Wait() >= limit.LongWait {
			f := s.line(sign)
			f.Claim = claim(Timing, "", "etcd logged a wait of %s.", short(sign.Wait()))
			f.Harmless = sign.Wait() < limit.Election
			found = append(found, f)
		}
	}
	return append(found, failedChecks(s, "etcd")...)
}

// failedChecks returns the lines of a health check that kept failing on a server that had started.
func failedChecks(s *Scene, check string) (found []*Finding) {
	failed := observe.Only(s.signs(parser.KindHealthCheckFailure), func(sign *observe.Sign) bool {
		return strings.Contains(sign.Subject, check) && sign.Role.MayServe() && !s.Plane.IsSettling(sign.Machine, sign.Span)
	})
	for _, run := range observe.RunsBy(failed, limit.RetryGap, func(sign *observe.Sign) string { return sign.Machine }) {
		if run.Duration() < limit.Lasting {
			continue
		}
		for _, sign := range run.Items {
			f := s.line(sign)
			f.Claim = claim(Named, "", "The API server's health check of %s kept failing for %s.", check, short(run.Duration()))
			found = append(found, f)
		}
	}
	return found
}

// largeReads is when etcd was reading many keys for one call.
var largeReads = newFact(func(s *Scene) *observe.Cover {
	return observe.CoverOf(observe.Only(s.signs(parser.KindEtcdSlowRequest), func(sign *observe.Sign) bool { return sign.Reason == parser.ReasonSize }))
})

func blameEtcd(s *Scene, r *Request) Claim {
	inEtcd := waitedIn(r, parser.ClassEtcd, "in a call of etcd")
	inStorage := r.Class == parser.ClassStorage || r.Class == parser.ClassEtcd
	switch {
	case !inEtcd.Why.IsEmpty() && s.storeWaited(r) >= limit.Most:
		return claim(Witnessed, "", "A request spent %s in a call of etcd, and etcd logged a wait of its own for %.0f%% of that time.",
			short(r.Timed.Cause.Duration), 100*s.storeWaited(r))
	case r.Verb == "LIST" && r.Slow && inStorage && largeReads.of(s).Share(r.Span) >= limit.Most:
		c := claim(Witnessed, "", "A list took %s, and etcd logged that it spent most of that time on a large read.", short(r.Duration()))
		c.ByClient = true
		return c
	}
	return inEtcd
}

func adoptForEtcd(s *Scene, r *Request) Claim {
	mayHaveWaited := r.IsVague() || r.Class == parser.ClassEtcd || r.Class == parser.ClassConflicts
	if isUnauthorized(r) || !mayHaveWaited || !r.Slow && !r.Failed {
		return Claim{}
	}
	if share := s.storeWaited(r); share >= limit.Most && (r.Slow || r.TimedOut) {
		return claim(Witnessed, "", "A request waited while etcd logged a wait of its own, for %.0f%% of that time.", 100*share)
	}
	// Every step of an update but the last is printed if it is slow, and the last is the transaction.
	if r.Internal && r.Trace.Name == "GuaranteedUpdate etcd3" && r.Trace.Steps == 0 && !s.mayHaveBeenStopped(r) {
		return claim(Alongside, "", "An update in the storage layer took %s, in no step before its call of etcd.", short(r.Duration()))
	}
	return s.alongside(Etcd, "", r)
}
