package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Authentication is an authenticator that is slow or cannot be called.
const Authentication Name = "authentication"

var _ = register(&Cause{
	Name:     Authentication,
	Meaning:  "Authentication was slow or failed",
	Evidence: "A failed call of the token webhook; a slow 401; most of a request in `authentication`",
	Next:     "Check the token webhook or OIDC provider and the network to it, and --authentication-token-webhook-cache-ttl.",
	SetOffBy: restarts,

	// A webhook that turns a token down, or whose caller left, has not failed.
	Recognises: func(s observe.Signal) bool {
		return s.Kind == parser.KindAuthenticationWebhookFailure && s.Reason != parser.ReasonOther && s.Reason != parser.ReasonCanceled
	},
	Finds: degradedIfRepeated,
	Blames: func(_ *Scene, r *Request) Claim {
		if isUnauthorized(r) {
			return claim(Shape, "", "A request took %s to be refused with 401, so it got no further than authentication.", short(r.Duration()))
		}
		return waitedIn(r, parser.ClassAuthentication, "in authentication")
	},
	Adopts: func(s *Scene, r *Request) Claim {
		if isUnauthorized(r) || r.Slow && waitedBeforeItsTrace(r) {
			return s.alongside(Authentication, "", r)
		}
		return Claim{}
	},
})
