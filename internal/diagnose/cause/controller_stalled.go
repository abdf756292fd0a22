package cause

import (
	"path"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// ControllerStalled is a controller manager or scheduler that does not run while its API server does.
const ControllerStalled Name = "controller_stalled"

var _ = register(&Cause{
	Name:       ControllerStalled,
	Meaning:    "A controller manager or scheduler was frozen or starved",
	Evidence:   "It loses its lease though none of its calls failed, or after a standby has taken it",
	Next:       "The API server was well. Check this process's CPU limit and throttling, memory pressure and swap on its node, and whether the machine was paused.",
	PerMachine: true,
	Matter:     wholeSubject,
	Effects:    FailsRenewals | StopsControllers,

	Finds: findStalledControllers,
})

func findStalledControllers(s *Scene, _ []*Finding) (found []*Finding) {
	for _, loss := range losses.of(s) {
		lease := leaseOf(loss)
		if !isOfControlPlane(lease) {
			continue
		}
		c := claim(Timing, path.Base(lease), "It lost its lease though none of its calls had failed, while its API server answered others.")
		span, proof := observe.EndingAt(loss.End, s.LeaseDeadline), []*observe.Sign{loss}
		innocent := span
		takeover := takeoverBefore(s, loss)
		if takeover != nil {
			c = claim(Witnessed, c.Subject, "A standby took its lease %s before it noticed, and none of its calls had failed until then.", short(loss.End.Sub(takeover.End)))
			span.Start = takeover.End.Add(-limit.LeaseDuration)
			innocent = observe.EndingAt(takeover.End, limit.LeaseDuration)
			proof = append(proof, takeover)
		}
		serverWasWell := 3*s.Plane.Quick(loss.Machine, innocent).Silence.Duration() < innocent.Duration()
		if callFailed(s, loss.Witness, lease, innocent) || takeover == nil && !serverWasWell {
			continue
		}
		c.Severity = Degraded
		f := state(c, span, loss.Witness, proof...)
		f.Recovered = takeover != nil
		found = append(found, f)
	}
	return found
}

// takeoverBefore returns the line in which another replica acquired a lease before its holder had lost it, or nil.
func takeoverBefore(s *Scene, loss *observe.Sign) (takeover *observe.Sign) {
	for _, sign := range s.signsIn(parser.KindLeaseAcquired, observe.EndingAt(loss.End.Add(-limit.StallGap), limit.LookBack)) {
		switch {
		case sign.Subject != leaseOf(loss):
		case sign.Witness == loss.Witness:
			takeover = nil
		default:
			takeover = sign
		}
	}
	return takeover
}

// callFailed reports whether a client logged a call that failed, or the server a request of its lease that did.
func callFailed(s *Scene, client observe.Witness, lease string, during observe.Span) bool {
	logged := slices.ContainsFunc(s.Signs, func(sign *observe.Sign) bool {
		madeNoCall := sign.Kind == parser.KindLeaseFailure && sign.Detail == "" || sign.Kind == parser.KindLeadershipLost
		isFailure := sign.Kind == parser.KindLeaseFailure || sign.Kind == parser.KindAPICallFailure || sign.Kind == parser.KindEtcdError || sign.Kind == observe.KindForbidden
		return sign.Witness == client && during.Touches(sign.Span) && isFailure && !madeNoCall
	})
	return logged || slices.ContainsFunc(s.Requests, func(r *Request) bool { return r.Object() == lease && r.IsWrite() && r.Touches(during) })
}
