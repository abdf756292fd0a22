package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// Tunnel is the proxy through which the API server reaches the nodes.
const Tunnel Name = "tunnel"

var _ = register(&Cause{
	Name:     Tunnel,
	Meaning:  "The tunnel to the nodes was slow or down",
	Evidence: "`No agent available`, `error dialing backend`; most of a request in `Proxy via`",
	Next:     "Check the Konnectivity agents, or your distribution's tunnel, and that the control plane can reach port 10250 of the nodes.",
	SetOffBy: []observe.ChangeKind{observe.ChangeDaemonSet},

	Recognises: ofKind(parser.KindTunnelFailure),
	PassedOn:   true,
	Finds:      func(_ *Scene, lines []*Finding) []*Finding { return harmlessUnlessLasting(lines) },
	Blames:     func(_ *Scene, r *Request) Claim { return waitedIn(r, parser.ClassTunnel, "in the tunnel") },
})
