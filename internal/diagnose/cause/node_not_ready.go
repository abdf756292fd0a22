package cause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/parser"
)

// NodeNotReady is nodes whose heartbeats have stopped.
const NodeNotReady Name = "node_not_ready"

var _ = register(&Cause{
	Name:       NodeNotReady,
	Meaning:    "Nodes stopped sending heartbeats",
	Evidence:   "Their Leases stop, and then the node controller updates their status",
	Next:       "Check whether these machines run, then their kubelets ('journalctl -u kubelet') and their network to the API server. Look for what they share: a zone, a rack or a rollout.",
	NeedsPeers: true,
	SetOffBy:   []observe.ChangeKind{observe.ChangeDaemonSet},

	FollowsFrom: FailsRenewals | StopsControllers,
	Lag:         limit.LeaseDeadline,

	Finds: findLostNodes,
})

func findLostNodes(s *Scene, _ []*Finding) (found []*Finding) {
	const mostNamed = 10
	for _, run := range observe.Runs(s.Plane.LostNodes, limit.EpisodeGap) {
		first := run.Items[0]
		var names []string
		for _, node := range run.Items {
			names = append(names, node.Name)
		}
		slices.Sort(names)
		names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
		subject := strings.Join(names[:min(len(names), mostNamed)], ", ")
		if len(names) > mostNamed {
			subject += fmt.Sprintf(" and %d more", len(names)-mostNamed)
		}
		c := claim(Timing, subject, "They were marked NotReady. No audit log shows their heartbeats.")
		if first.Silent > 0 {
			c = claim(Witnessed, subject, "%d of %d nodes sent no heartbeat for %s, and the node controller marked them NotReady.", len(names), s.Plane.NodeCount(), short(first.Silent))
		}
		many := len(names) >= limit.FewestInBurst
		if count := s.Plane.NodeCount(); count > 0 {
			many = float64(len(names)) >= limit.LostNodesShare*float64(count)
		}
		if many || first.Proof.Reason == parser.ReasonAllNodes {
			c.Severity = Degraded
		}
		f := &Finding{Claim: c, Span: run.Span, Proof: []*observe.Sign{first.Proof}}
		f.Unresolved = slices.ContainsFunc(run.Items, func(node *plane.LostNode) bool { return node.Open })
		if f.Unresolved {
			f.Span = f.Join(observe.At(s.Plane.Latest))
		}
		f.Recovered = !f.Unresolved && first.Silent > 0
		found = append(found, f)
	}
	return found
}
