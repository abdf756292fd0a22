package cause

import (
	"fmt"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/parser"
)

// EtcdMemberDown is one member that is gone while the others have a quorum.
const EtcdMemberDown Name = "etcd_member_down"

var _ = register(&Cause{
	Name:     EtcdMemberDown,
	Meaning:  "A member of etcd was down or cut off",
	Evidence: "Its peers log `peer became inactive`, or it starts again or exits, with no shutdown before",
	Next: "Run 'etcdctl endpoint health --cluster'. On that machine, read the member's previous log and the kernel's (OOM kills), and check the network to its port 2380. " +
		"Restart no other member until it is back.",
	NeedsPeers: true,
	PerMachine: true,
	SetOffBy:   restarts,

	Effects:     storeEffects | UnseatsLeader | ClosesMember,
	FollowsFrom: TakesMember,

	Finds: findLostMembers,
})

func findLostMembers(s *Scene, _ []*Finding) (found []*Finding) {
	for _, d := range s.Plane.Downtimes {
		if d.Role == observe.Etcd && !d.KeepsEvents() {
			found = append(found, withLoss(s, downMember(s, d))...)
		}
	}
	for _, run := range observe.RunsBy(absencesOf(s), 0, func(a absence) string { return a.Peer }) {
		if f := missedMember(s, run); f != nil {
			found = append(found, withLoss(s, f)...)
		}
	}
	return slices.Concat(found, unhealthyPeers(s), crashLoops(s, observe.Etcd))
}

// unhealthyPeers finds a member that was gone before the logs begin.
func unhealthyPeers(s *Scene) (found []*Finding) {
	for _, run := range observe.RunsBy(s.signs(observe.KindPeerUnhealthy), limit.RetryGap, func(sign *observe.Sign) string { return sign.Subject }) {
		probe := run.Items[0]
		isKnown := slices.ContainsFunc(s.Plane.Absences, func(a *plane.Absence) bool { return a.Peer == probe.Subject })
		if isKnown || probe.KeepsEvents() || run.Duration() < limit.Lasting {
			continue
		}
		f := peerState(s, probe, run.Span, "Its peers' probes of it failed for %s.")
		if run.Duration() > limit.OrdinaryRestart {
			f.Severity = Degraded
		}
		found = append(found, f)
	}
	return found
}

// peerState returns the finding of the peer that a line is about. One whose log was not read goes by its id.
func peerState(s *Scene, about *observe.Sign, span observe.Span, why string) *Finding {
	c := claim(Named, "", why, short(span.Duration()))
	member, known := s.Plane.Member(about.Subject)
	if !known {
		member = observe.Witness{Machine: about.Subject}
		c.Subject = about.Subject
	}
	return state(c, span, member, about)
}

// downMember reads a member's own log.
func downMember(s *Scene, d *plane.Downtime) *Finding {
	f := state(Claim{Strength: Named, Severity: Degraded}, d.Span, d.Witness, d.Proof)
	f.Unresolved = d.Open
	f.Recovered = !d.Open
	switch d.Ending {
	case plane.Killed:
		f.Why = howKilled(d)
	case plane.Exited:
		f.Why = sentence("The member exited %s. Its last words: %s", times(d.Exits), lastWords(d.Proof))
	default:
		f.Claim = claim(Witnessed, "", "Requests waited or failed while the member was started or stopped on purpose.")
		f.Span = plannedSpan(d.Until(s.Plane.Latest).Extended(0, limit.MemberLoss))
		f.Planned = true
		f.Background = true
		f.Unresolved = false
	}
	return f
}

// plannedSpan cuts a restart where it stops being ordinary.
func plannedSpan(span observe.Span) observe.Span {
	return observe.Span{Start: span.Start, End: span.Start.Add(min(span.Duration(), limit.OrdinaryRestart))}
}

// An absence has the span that it has reached so far.
type absence struct {
	observe.Span
	*plane.Absence
}

func (a absence) When() observe.Span { return a.Span }

func absencesOf(s *Scene) (all []absence) {
	for _, a := range s.Plane.Absences {
		all = append(all, absence{a.Until(s.Plane.Latest), a})
	}
	return all
}

// isCutOff reports whether a member that misses a peer is itself missed by it, and misses more than that peer does.
func isCutOff(s *Scene, a absence) bool {
	peer, known := s.Plane.Member(a.Peer)
	missedBy := func(w observe.Witness) int {
		return len(observe.Only(absencesOf(s), func(other absence) bool { return other.Witness == w && other.Touches(a.Span) }))
	}
	isMissed := slices.ContainsFunc(absencesOf(s), func(other absence) bool {
		missed, _ := s.Plane.Member(other.Peer)
		return other.Witness == peer && missed == a.Witness && other.Touches(a.Span)
	})
	return known && isMissed && missedBy(a.Witness) > missedBy(peer)
}

// missedMember reads the logs of a member's peers. It returns nil where they show no trouble.
func missedMember(s *Scene, run observe.Run[absence]) *Finding {
	first := run.Items[0]
	if !slices.ContainsFunc(run.Items, func(a absence) bool { return !isCutOff(s, a) }) {
		return nil
	}
	f := peerState(s, first.Proof, run.Span, "Its peers could not reach it for %s.")
	f.Unresolved = slices.ContainsFunc(run.Items, func(a absence) bool { return a.Open })
	f.Recovered = !f.Unresolved

	own := s.Plane.DowntimeAt(observe.Etcd, f.Machine, observe.At(run.Start).Widened(limit.StallGap))
	process := s.Plane.Process(observe.Etcd, f.Machine)
	hasOwnLog := process != nil && !process.FirstLine.IsZero() && process.FirstLine.Before(run.Start)
	lostItsLead := func(during observe.Span) bool {
		return slices.ContainsFunc(s.signsIn(parser.KindEtcdElection, during), func(sign *observe.Sign) bool {
			return sign.Reason == parser.ReasonLeaderLost && sign.Subject == first.Peer
		})
	}
	// Only the old leader logs a handover. Its peers see it lose the lead just before it goes, and not an election timeout later.
	handedOver := len(s.signsIn(parser.KindEtcdLeaderTransfer, observe.EndingAt(run.Start, limit.Election))) > 0 ||
		!hasOwnLog && lostItsLead(observe.EndingAt(run.Start, limit.StallGap))
	switch {
	case run.Duration() > limit.OrdinaryRestart:
		f.Severity = Degraded
	case own != nil && own.Planned() || handedOver:
		f.Span = run.Extended(0, limit.MemberLoss)
		f.Planned = true
		f.Background = true
		f.Unresolved = false
	case run.Duration() < limit.StallGap && !f.Unresolved:
		return nil // a connection that was made again at once
	case hasOwnLog || lostItsLead(observe.At(run.Start).Widened(limit.Election)):
		f.Severity = Degraded // its own log has no shutdown, or it led and did not hand over
	default:
		f.Why = sentence("%s Without its own log, that may be a planned restart.", f.Why)
	}
	return f
}

// withLoss adds the first seconds of a member's absence, in which the servers of all machines feel it.
func withLoss(s *Scene, down *Finding) []*Finding {
	loss := *down
	loss.End = down.Start.Add(limit.MemberLoss)
	if down.Recovered && down.End.Before(loss.End) {
		loss.End = down.End
	}
	loss.Everywhere = true
	loss.Background = true
	loss.Unresolved = false
	// A member on a machine of its own may serve any API server. One of no known machine is far away.
	if s.Plane.Process(observe.Etcd, down.Machine) == nil {
		down.Only = ClosesMember
	}
	return []*Finding{down, &loss}
}

func times(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}
