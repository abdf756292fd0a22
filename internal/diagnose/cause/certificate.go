package cause

import "github.com/klogtrace/klogtrace/parser"

// Certificate is one that has expired.
const Certificate Name = "certificate"

var _ = register(&Cause{
	Name:     Certificate,
	Meaning:  "A certificate had expired",
	Evidence: "`x509: certificate has expired`, of a client or of etcd",
	Next:     "Renew it ('kubeadm certs check-expiration' lists the control plane's; kubelets have their own) and restart its user. Check the clocks too.",
	Effects:  StarvesServer | FailsRenewals,

	Recognises: ofKind(parser.KindCertificateExpired),
	Finds:      degradedIfRepeated,
	Adopts: func(s *Scene, r *Request) Claim {
		if isUnauthorized(r) {
			return s.alongside(Certificate, "", r)
		}
		return Claim{}
	},
	Suspects: ownClients("refused request"),
})
