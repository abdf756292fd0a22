package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// AuditWebhook is an audit backend that every request waits for.
const AuditWebhook Name = "audit_webhook"

var _ = register(&Cause{
	Name:     AuditWebhook,
	Meaning:  "The audit webhook was slow",
	Evidence: "`Call Audit Events webhook` blocks that overlap, and each take their own time",
	Next:     "Check the receiver in --audit-webhook-config-file. With --audit-webhook-mode=batch, requests do not wait for it.",
	SetOffBy: restarts,

	Blames: func(s *Scene, r *Request) Claim {
		if waitedForAudit(s, r) {
			return claim(Compared, "", "Calls of the audit webhook overlapped, and each took about %s.", short(r.Duration()))
		}
		if r.Timed.WebhookType == observe.AuditWebhook {
			return waitedIn(r, parser.ClassWebhook, "in a call of the audit webhook")
		}
		return Claim{}
	},
})

func isAuditCall(r *Request) bool {
	return r.Internal && r.Slow && r.Trace.WebhookType == observe.AuditWebhook
}

func waitedForAudit(s *Scene, r *Request) bool {
	return r.Slow && (isAuditCall(r) || waitedBeforeItsTrace(r)) && slowAuditCalls.of(s)[r.Machine].Share(r.Span) >= limit.NearlyAll
}

// slowAuditCalls is when three calls overlapped, each taking its own equal time.
// They must begin close together: on a starved server, calls begin and end one pause apart.
var slowAuditCalls = newFact(func(s *Scene) map[string]*observe.Cover {
	spans := make(map[string][]observe.Span)
	for machine, calls := range observe.GroupBy(s.requestsThat(isAuditCall), machineOf) {
		for i := range len(calls) - limit.FewestInBurst + 1 {
			run := calls[i : i+limit.FewestInBurst]
			first, last := run[0], run[len(run)-1]
			if last.Start.Sub(first.Start) < first.Duration()/4 && waitedInTurn(run) {
				spans[machine] = append(spans[machine], first.Join(last.Span))
			}
		}
	}
	return observe.Covers(spans)
})
