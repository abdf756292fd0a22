package cause

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdQuorum is an etcd with too few members to decide anything.
const EtcdQuorum Name = "etcd_quorum"

var _ = register(&Cause{
	Name:     EtcdQuorum,
	Meaning:  "etcd lost its quorum",
	Evidence: "A member misses half of its cluster or more, and has no leader",
	Next: "Bring the missing members back: read their logs, and check their machines and the network to port 2380. " +
		"If their data is gone, restore a snapshot ('etcdutl snapshot restore'). Do not restart the survivor.",
	SetOffBy: restarts,
	Effects:  storeEffects | UnseatsLeader | ClosesMember | TakesMember,

	Finds: findLostQuorums,
})

func findLostQuorums(s *Scene, _ []*Finding) (found []*Finding) {
	needed := (s.Plane.MemberCount() + 1) / 2
	absences := observe.Only(absencesOf(s), func(a absence) bool { return !isCutOff(s, a) })
	for _, own := range observe.Groups(absences, func(a absence) observe.Witness { return a.Witness }) {
		for _, last := range own {
			missed := observe.Only(own, func(a absence) bool { return a.Holds(last.Start) })
			if len(missed) == needed {
				found = appendLostQuorum(s, found, last.Start, missed)
			}
		}
	}
	return found
}

func appendLostQuorum(s *Scene, found []*Finding, since observe.Moment, missed []absence) []*Finding {
	firstBack := slices.MinFunc(missed, func(a, b absence) int { return a.End.Compare(b.End) })
	span := observe.Span{Start: since, End: firstBack.End}
	leaderless := leaderlessSign(s, span)
	if leaderless == nil && !s.IsOpen(EtcdQuorum, "") || span.Duration() < limit.WaveTime && !firstBack.Open {
		return found
	}
	f := &Finding{Span: span, Everywhere: true, Unresolved: firstBack.Open, Recovered: !firstBack.Open}
	f.Claim = claim(Named, "", "A member missed %d of its %d peers for %s, and had no leader.", len(missed), s.Plane.MemberCount()-1, short(span.Duration()))
	f.Severity = Outage
	for _, a := range missed {
		f.Proof = append(f.Proof, a.Proof)
		if member, known := s.Plane.Member(a.Peer); known {
			f.Servers = append(f.Servers, member.Server)
		}
	}
	if leaderless != nil {
		f.Proof = append(f.Proof, leaderless)
	}
	// The members need a moment to elect a leader, and the servers to connect again.
	recovery := *f
	recovery.Span = span.Extended(0, limit.Election)
	recovery.Background = true
	recovery.Unresolved = false
	return append(found, f, &recovery)
}

// leaderlessSign returns a line that shows that there was no leader, or nil. The logs may not name every member of a larger cluster.
func leaderlessSign(s *Scene, span observe.Span) *observe.Sign {
	for _, sign := range observe.Between(s.Signs, span, func(sign *observe.Sign) observe.Moment { return sign.End }) {
		isLoss := sign.Kind == parser.KindEtcdElection && sign.Reason == parser.ReasonLeaderLost
		elected := isLoss && slices.ContainsFunc(s.signsIn(parser.KindEtcdElection, observe.Span{Start: sign.End, End: span.End}),
			func(next *observe.Sign) bool { return next.Reason == parser.ReasonLeaderElected })
		if sign.Kind == parser.KindEtcdQuorumLost || sign.Reason == parser.ReasonNoLeader || isLoss && !elected {
			return sign
		}
	}
	return nil
}
