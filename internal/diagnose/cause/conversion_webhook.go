package cause

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// ConversionWebhook is the webhook that converts a custom resource between its versions.
const ConversionWebhook Name = "conversion_webhook"

var _ = register(&Cause{
	Name:     ConversionWebhook,
	Meaning:  "A conversion webhook was slow or failed",
	Evidence: "`conversion webhook for … failed`; `Call conversion webhook` blocks; slow decoding with quick encoding",
	Next:     "Check the Service in the CRD's spec.conversion, and its pods. Objects that are stored in the version that clients ask for need no conversion.",
	// An error names the kind and a request the resource, so only the group is the same.
	Matter: func(subject string) string {
		_, group, _ := strings.Cut(subject, ".")
		return group
	},
	SetOffBy: []observe.ChangeKind{observe.ChangeCRD, observe.ChangeAPI, observe.ChangeMassDeletion},
	Effects:  HoldsSeats,

	Recognises: ofKind(parser.KindConversionFailure),
	PassedOn:   true,
	Finds:      func(_ *Scene, lines []*Finding) []*Finding { return harmlessUnlessLasting(lines) },
	Blames:     blameConversion,
	Adopts: func(s *Scene, r *Request) Claim {
		if !r.IsExtension() {
			return Claim{}
		}
		return s.alongside(ConversionWebhook, crdOf(r), r)
	},
})

func crdOf(r *Request) string { return r.Resource + "." + r.APIGroup }

// conversions is when the webhook of each CRD was being called.
var conversions = newFact(func(s *Scene) map[topic]*observe.Cover {
	calls := s.requestsThat(func(r *Request) bool { return r.Internal && r.Trace.WebhookType == observe.ConversionWebhook })
	return observe.CoversBy(calls, func(r *Request) topic { return topic{machine: r.Machine, matter: r.Webhook} })
})

func blameConversion(s *Scene, r *Request) Claim {
	spent := r.Spent()
	switch {
	case r.Timed.WebhookType == observe.ConversionWebhook && (r.Internal || r.WaitedIn(parser.ClassWebhook)):
		return claim(Shape, r.Webhook, "A call of the conversion webhook took %s.", short(r.Timed.Cause.Duration))
	case !r.IsExtension():
		return Claim{}
	case conversions.of(s)[topic{machine: r.Machine, matter: crdOf(r)}].Share(r.Span) >= limit.Most:
		return claim(Shape, crdOf(r), "A request took %s, while the webhook of its CRD was being called.", short(r.Duration()))
	case r.ShareOf(spent.Decoding) >= limit.NearlyAll && spent.Serializing*20 < r.Duration():
		return claim(Shape, crdOf(r), "A list spent %s on decoding and next to nothing on encoding. Many objects would make both slow.", short(spent.Decoding))
	}
	return Claim{}
}
