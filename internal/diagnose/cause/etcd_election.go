package cause

import (
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdElection is a leader that was lost without a handover.
const EtcdElection Name = "etcd_election"

var _ = register(&Cause{
	Name:     EtcdElection,
	Meaning:  "etcd lost its leader",
	Evidence: "`lost leader` with no handover before it; `etcdserver: no leader` or `leader changed`",
	Next:     "Run 'etcdctl endpoint status --cluster' to see that there is a leader and a quorum. Then find why the old leader went: a restart, its disk or the network.",
	SetOffBy: restarts,

	Effects:     storeEffects,
	FollowsFrom: UnseatsLeader,

	Recognises: func(s observe.Signal) bool {
		isError := s.Kind == parser.KindEtcdError && (s.Reason == parser.ReasonNoLeader || s.Reason == parser.ReasonLeaderChanged)
		// Every start logs an elected leader too.
		return isError || s.Kind == parser.KindEtcdQuorumLost || s.Kind == parser.KindEtcdElection && s.Reason != parser.ReasonLeaderElected
	},
	PassedOn: true,
	Finds:    findElections,
})

func findElections(s *Scene, lines []*Finding) (found []*Finding) {
	for _, f := range lines {
		handedOver := len(s.signsIn(parser.KindEtcdLeaderTransfer, f.Extended(limit.StallGap, limit.SameMoment))) > 0
		if handedOver || s.Plane.DowntimeAt(observe.Etcd, f.Machine, f.Span) != nil && f.Sign.Role == observe.Etcd {
			continue
		}
		if f.Sign.Role == observe.Etcd {
			f.Why = sentence("A member of etcd lost its leader, which had not handed over.")
			f.Harmless = true
			f.Servers = nil // it is a survivor
		}
		if leader, known := s.Plane.Member(f.Subject); known && f.Detail == parser.ReasonLeaderLost {
			f.Servers = []string{leader.Server}
		}
		f.Subject = ""
		f.Everywhere = true
		found = append(found, f)
	}
	return found
}
