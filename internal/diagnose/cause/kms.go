package cause

import "github.com/klogtrace/klogtrace/parser"

// KMS is the service that holds the keys for encryption at rest.
const KMS Name = "kms"

var _ = register(&Cause{
	Name:     KMS,
	Meaning:  "Encryption or decryption (KMS) was slow or failed",
	Evidence: "An error of the plugin, its socket, its probe or a key; most of a request in `DEK decryption`",
	Next:     "Check the KMS plugin's log and socket, the key service behind it, and that --encryption-provider-config still lists every key in use.",
	SetOffBy: restarts,
	Effects:  StarvesServer,

	Recognises: ofKind(parser.KindKMSFailure),
	PassedOn:   true,
	Finds: func(s *Scene, lines []*Finding) []*Finding {
		return append(degradedIfRepeated(s, lines), failedChecks(s, "kms")...)
	},
	Blames: func(_ *Scene, r *Request) Claim { return waitedIn(r, parser.ClassKMS, "in decryption") },
	Adopts: func(s *Scene, r *Request) Claim {
		if r.Resource != "secrets" && !r.Internal {
			return Claim{}
		}
		c := s.alongside(KMS, "", r)
		c.Subject = r.Resource
		return c
	},
})
