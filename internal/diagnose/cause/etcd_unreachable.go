package cause

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdUnreachable is an etcd that takes no connections from an API server.
const EtcdUnreachable Name = "etcd_unreachable"

var _ = register(&Cause{
	Name:     EtcdUnreachable,
	Meaning:  "etcd could not be reached",
	Evidence: "Failed dials of etcd that last, that keep a server from starting, or that come with failed requests",
	Next:     "Check that etcd runs and listens at the addresses in --etcd-servers, and the firewall and certificates between the two.",
	SetOffBy: restarts,

	Effects:     storeEffects,
	FollowsFrom: ClosesMember,
	Lag:         limit.MemberLoss,
	Local:       true,

	Recognises: func(s observe.Signal) bool {
		return s.Kind == parser.KindEtcdUnreachable && s.Reason != parser.ReasonCanceled
	},
	Finds: findFailedDials,
})

// findFailedDials overlooks the few that healthy servers log too.
func findFailedDials(s *Scene, dials []*Finding) (found []*Finding) {
	for _, run := range retries(observe.Only(dials, func(f *Finding) bool { return f.Sign.Role.MayServe() })) {
		machine := run.Items[0].Machine
		down := s.Plane.DowntimeAt(observe.APIServer, machine, observe.At(run.End))
		isFailure := func(r *Request) bool {
			return r.Machine == machine && r.Failed && r.Touches(run.Widened(limit.StallGap))
		}
		isFatal := func(sign *observe.Sign) bool {
			return sign.Fatal && sign.Machine == machine && sign.Role.MayServe() && run.Extended(0, limit.Lasting).Holds(sign.End)
		}
		c := claim(Timing, run.Items[0].Subject, "The API server failed to connect to etcd %d times in %s.", countOf(run.Items), short(run.Duration()))
		switch {
		case slices.ContainsFunc(s.Signs, isFatal):
			c = claim(Named, c.Subject, "The API server failed to connect to etcd, and then exited.")
			c.Severity = Degraded
			// It waits for 20 s before it gives up.
			found = append(found, state(c, run.Extended(0, limit.Lasting), run.Items[0].Sign.Witness))
			found[len(found)-1].Background = true
		case down != nil && down.Open && !down.Started.IsZero() && run.End.Sub(down.Started) >= limit.StartWithoutStore:
			c = claim(Named, c.Subject, "The API server could not start: it failed to connect to etcd for %s.", short(run.Duration()))
			c.Severity = Degraded
		case down != nil:
			continue
		case run.Duration() >= limit.Lasting:
			c.Harmless = true // it may have other members to call
		case slices.ContainsFunc(s.Requests, isFailure):
			c.Strength = Witnessed
			c.Harmless = true
		default:
			continue
		}
		for _, f := range run.Items {
			f.Claim = c
		}
		found = append(found, run.Items...)
	}
	return found
}
