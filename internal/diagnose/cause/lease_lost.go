package cause

import (
	"cmp"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// LeaseLost is a leader that could not renew its lease in time.
const LeaseLost Name = "lease_lost"

var _ = register(&Cause{
	Name:     LeaseLost,
	Meaning:  "A leader lost its lease",
	Evidence: "`failed to renew lease`, `leaderelection lost`; renewals that fail for the whole deadline",
	Next:     "See that another replica has taken over ('kubectl get lease'). Read the holder's log for the calls that failed before the loss, and add the API server's log for that time.",
	Matter:   wholeSubject,
	SetOffBy: restarts,

	FollowsFrom: FailsRenewals,
	Lag:         limit.LeaseDeadline,

	Finds: func(s *Scene, _ []*Finding) []*Finding {
		return append(findReportedLosses(s), findFailedRenewals(s)...)
	},
})

var leaseOfRole = map[observe.Role]string{
	observe.ControllerManager: "kube-system/kube-controller-manager", observe.Scheduler: "kube-system/kube-scheduler",
}

func isOfControlPlane(lease string) bool {
	return lease == leaseOfRole[observe.ControllerManager] || lease == leaseOfRole[observe.Scheduler]
}

// losses has the lines in which a holder says that it has lost its lease, one for each loss.
var losses = newFact(func(s *Scene) (signs []*observe.Sign) {
	for _, sign := range s.Signs {
		isLoss := sign.Kind == parser.KindLeaseFailure && sign.Reason == parser.ReasonLost
		if sign.Kind == parser.KindLeadershipLost {
			// It follows the line that names the lease, which also tells a holder that is only shutting down.
			before := s.signsIn(parser.KindLeaseFailure, observe.EndingAt(sign.End, limit.LeaseDuration))
			isLoss = !slices.ContainsFunc(before, func(other *observe.Sign) bool {
				return other.Machine == sign.Machine && other.Role == sign.Role && other.Reason != parser.ReasonRenewal
			})
		}
		stopping := isLoss && slices.ContainsFunc(s.signsIn(parser.KindShutdown, sign.Extended(limit.Step, 0)), func(other *observe.Sign) bool {
			return other.Witness == sign.Witness
		})
		if isLoss && !stopping {
			signs = append(signs, sign)
		}
	}
	return signs
})

func leaseOf(loss *observe.Sign) string { return cmp.Or(loss.Subject, leaseOfRole[loss.Role]) }

func findReportedLosses(s *Scene) (found []*Finding) {
	for _, sign := range losses.of(s) {
		f := s.line(sign)
		f.Claim = claim(Named, leaseOf(sign), "Its holder logged that it had lost the lease.")
		// An add-on logs the same line when it is rolled out.
		if sign.Role != observe.OtherClient || isOfControlPlane(f.Subject) {
			f.Severity = Degraded
		}
		f.LostLease = f.Subject
		f.Machine = sign.Machine
		f.Servers = nil
		f.Recovered = slices.ContainsFunc(s.signsIn(parser.KindLeaseAcquired, sign.Widened(limit.LeaseDuration)), func(next *observe.Sign) bool {
			return next.Subject == f.Subject
		})
		found = append(found, f)
	}
	return found
}

// findFailedRenewals reads the server's side: a holder whose every try failed until its deadline.
func findFailedRenewals(s *Scene) (found []*Finding) {
	const aboutAll = 0.9
	type holder struct{ lease, component, address string }
	failed := s.requestsThat(func(r *Request) bool { return r.LeaderLease && r.Failed && r.Component != "kubectl" })
	for _, run := range observe.RunsBy(failed, limit.RenewalGap, func(r *Request) holder { return holder{r.Object(), r.Component, r.ClientIP} }) {
		// After the last try that fits, the holder waits out the rest.
		tried := run.Duration()
		if len(run.Items) >= limit.FewestInBurst {
			tried += limit.RenewalGap / 2
		}
		// Those who stand by read the lease too. Only its holder writes it.
		holds := slices.ContainsFunc(run.Items, func(r *Request) bool { return r.IsWrite() })
		if len(run.Items) < 2 || float64(tried) < aboutAll*float64(s.LeaseDeadline) || !holds {
			continue
		}
		last := run.Items[len(run.Items)-1]
		lost := run.Start.Add(s.LeaseDeadline)
		c := claim(Timing, last.Object(), "Its holder's renewals failed for all of its deadline of %s.", s.LeaseDeadline)
		c.Severity = Degraded
		found = append(found, &Finding{
			Claim: c, Span: observe.At(lost), Machine: last.Machine, LostLease: last.Object(), Because: last,
			Proof: []*observe.Sign{{Entry: last.Telling().Entry}},
		})
	}
	return found
}
