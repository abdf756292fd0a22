package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// AdmissionWebhook is a mutating or validating webhook that is slow or cannot be called.
const AdmissionWebhook Name = "admission_webhook"

// failsOpen is the Detail of a webhook whose failure policy is Ignore.
const failsOpen = "open"

var _ = register(&Cause{
	Name:     AdmissionWebhook,
	Meaning:  "An admission webhook was slow or failed",
	Evidence: "`Failed calling webhook`; a `failed-open` annotation; most of a request in a webhook",
	Next:     "Check the webhook's pods, Service and certificate. To limit the harm, lower its timeoutSeconds, narrow its rules or set failurePolicy: Ignore.",
	Advise: func(c Case) string {
		switch c.Detail {
		case installRace:
			return "Nothing, if it has stopped. An installer avoids it by waiting for the webhook's pods before it creates objects."
		case failsOpen:
			return "Check the webhook's pods, Service and certificate. It fails open, so the objects of this time were admitted without it. If requests wait, lower its timeoutSeconds."
		}
		return ""
	},
	Matter:   wholeSubject,
	SetOffBy: []observe.ChangeKind{observe.ChangeWebhook, observe.ChangeAPI, observe.ChangeCRD, observe.ChangeMassDeletion},
	Effects:  HoldsSeats,

	Recognises: ofKind(parser.KindWebhookFailure, parser.KindWebhookError),
	PassedOn:   true,
	Finds:      findWebhookFailures,
	Blames:     blameAdmissionWebhook,
	Adopts: func(s *Scene, r *Request) Claim {
		if isUnauthorized(r) || !r.IsWrite() || !r.IsVague() && r.Class != parser.ClassWebhook || !r.Slow && !r.Failed {
			return Claim{}
		}
		return s.alongside(AdmissionWebhook, "", r)
	},
})

// installRace is the Detail of a webhook that was called before its pods were ready.
const installRace = "install"

func findWebhookFailures(s *Scene, lines []*Finding) []*Finding {
	for _, f := range lines {
		f.Detail = f.Sign.Detail
		if isPassedOver(f.Sign) {
			f.Why = sentence("The API server could not call the webhook, and let requests through without it.")
			f.Harmless = true
		}
		if f.Sign.Detail != failsOpen && !f.Sign.Role.IsClient() {
			f.Harmless = true // each line is counted as a failed request
		}
		if why := installOf(s, f.Sign); !why.IsEmpty() {
			f.Why = why
			f.Detail = installRace
			f.Harmless = true
		}
	}
	return lines
}

// installOf says why a failure is a race with the webhook's own install, or says nothing.
func installOf(s *Scene, failure *observe.Sign) Sentence {
	notUpYet := []string{parser.ReasonConnectionRefused, parser.ReasonNoEndpoints, parser.ReasonNoService, parser.ReasonTLS, parser.ReasonUnreachable}
	if !slices.Contains(notUpYet, failure.Reason) || failure.Service == "" {
		return Sentence{}
	}
	const race = "It is a race with an install: "
	if created, isNew := s.Plane.ServiceCreated(failure.Service, failure.Extended(limit.Install, limit.LookAhead)); isNew {
		return sentence(race+"the webhook's Service was created within %s of the failed call.", short(max(failure.End.Sub(created).Abs(), time.Second)))
	}
	for _, c := range s.Plane.Changes {
		// A chart creates its CRDs first, and its Services last.
		isSign := c.Kind == observe.ChangeWebhook || failure.Reason == parser.ReasonNoService && (c.Kind == observe.ChangeAPI || c.Kind == observe.ChangeCRD)
		if isSign && c.Deed == observe.Created && observe.EndingAt(failure.End, limit.Install).Holds(c.Time) {
			return sentence(race + "the webhook's Service was not ready, just after a new webhook or API had been added.")
		}
	}
	return Sentence{}
}

func blameAdmissionWebhook(s *Scene, r *Request) Claim {
	if signal := r.Signal(); r.Failed && signal.Kind == parser.KindWebhookError {
		c := claim(Named, signal.Subject, "Requests failed because the webhook could not be called, and it fails closed.")
		for _, sign := range s.signsIn(parser.KindWebhookFailure, r.Widened(limit.SameMoment)) {
			if why := installOf(s, sign); !why.IsEmpty() && sign.Subject == signal.Subject {
				c.Why = why
				c.Detail = installRace
				c.Harmless = true
			}
		}
		return c
	}
	c := waitedIn(r, parser.ClassWebhook, "in a call of the webhook")
	switch {
	case r.Audit != nil && r.Audit.FailedOpen != "" && !r.Failed && (!r.Slow || r.IsVague() || r.Class == parser.ClassWebhook):
		c = claim(Named, r.Audit.FailedOpen, "The audit log says that the webhook failed, and that requests were let through without it.")
		c.Detail = failsOpen
	case r.Timed.WebhookType == observe.AuditWebhook || r.Timed.WebhookType == observe.ConversionWebhook:
		return Claim{}
	case r.Audit != nil:
		c.Subject = cmp.Or(r.Webhook, r.Audit.Webhook)
	default:
		c.Subject = r.Webhook
	}
	return c
}
