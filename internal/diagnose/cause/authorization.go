package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Authorization is an authorizer that is slow or cannot be called.
const Authorization Name = "authorization"

var _ = register(&Cause{
	Name:     Authorization,
	Meaning:  "Authorization was slow or failed",
	Evidence: "A failed call of the authorization webhook; most of a request in `authorization`",
	Next:     "Check the authorization webhook and the network to it, and --authorization-webhook-cache-authorized-ttl.",
	SetOffBy: restarts,

	Recognises: func(s observe.Signal) bool {
		return s.Kind == parser.KindAuthorizationWebhookFailure && s.Reason != parser.ReasonCanceled
	},
	Finds:  degradedIfRepeated,
	Blames: func(_ *Scene, r *Request) Claim { return waitedIn(r, parser.ClassAuthorization, "in authorization") },
	Adopts: func(s *Scene, r *Request) Claim {
		if !isUnauthorized(r) && waitedBeforeItsTrace(r) {
			return s.alongside(Authorization, "", r)
		}
		return Claim{}
	},
})
