package parser

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// classesOfParts says what each part of an audit record spends its time on.
var classesOfParts = map[string]string{
	PartEtcd:                    ClassEtcd,
	PartMutatingWebhook:         ClassWebhook,
	PartValidatingWebhook:       ClassWebhook,
	PartAPFQueueWait:            ClassQueue,
	PartAuthentication:          ClassAuthentication,
	PartAuthorization:           ClassAuthorization,
	PartImpersonation:           ClassAuthorization,
	PartSerializeResponseObject: ClassResponse,
	PartResponseWrite:           ClassResponse,
	PartTransformResponseObject: ClassProcessing,
	PartDecodeResponseObject:    ClassStorage, // it holds the calls of conversion webhooks
}

// findAuditCause names the class that took at least half of a slow request.
func (p *Parser) findAuditCause(record *auditRecord) {
	a, total := &p.audit, p.request.Duration
	p.cause = Cause{Class: ClassUnknown}
	p.event.Cause = &p.cause

	var longest Latency
	for _, latency := range a.Latency {
		class := classesOfParts[latency.Part]
		spent := a.spentOn(class, latency)
		if class == "" || !isMost(spent, total) {
			continue
		}
		if spent > p.cause.Duration || class == p.cause.Class && latency.Duration > longest.Duration {
			longest = latency
			p.cause = Cause{Class: class, Duration: spent, Step: latency.Part}
		}
	}
	p.cause.Duration = min(p.cause.Duration, total)
	if p.cause.Class == ClassWebhook {
		p.blameAuditedWebhook(record)
	}
}

// spentOn returns the time of a part's class. The two kinds of webhook run one
// after the other and add up, while serializing contains the writing.
func (a *Audit) spentOn(class string, own Latency) time.Duration {
	if class == ClassWebhook {
		return a.Spent(PartMutatingWebhook) + a.Spent(PartValidatingWebhook)
	}
	return own.Duration
}

// blameAuditedWebhook names the webhook if only one can be meant. A record lists the mutating
// webhooks without their times, and of the validating ones only those that failed open.
func (p *Parser) blameAuditedWebhook(record *auditRecord) {
	p.webhook = Webhook{Type: "mutating"}
	p.event.Webhook = &p.webhook
	if p.cause.Step == PartValidatingWebhook {
		p.webhook.Type = "validating"
	}
	switch {
	case len(p.audit.FailedOpen) == 1 && record.failedOpenType == p.webhook.Type:
		p.webhook.Name = p.audit.FailedOpen[0]
	case record.mutatingCalls == 1 && p.webhook.Type == "mutating":
		p.webhook.Name = rawjson.Text(rawjson.Lookup(rawjson.Text(record.mutatingCall), "webhook"))
	}
}
