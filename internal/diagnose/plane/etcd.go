package plane

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// An Absence is a time for which one member of etcd could not reach another.
type Absence struct {
	// Witness is the member that missed its peer.
	Witness observe.Witness
	// Peer is the id of the one that was missed.
	Peer string
	// Span ends with the peer's return. While it is Open, it ends with the latest sign of the absence.
	observe.Span
	Open  bool
	Proof *observe.Sign
}

// Until returns the absence's span, which reaches up to a time if it has not ended.
func (a *Absence) Until(now observe.Moment) observe.Span {
	if a.Open {
		return a.Join(observe.At(now))
	}
	return a.Span
}

// Member returns whose log a member of etcd writes, if it has been read.
func (p *Plane) Member(id string) (observe.Witness, bool) {
	w, known := p.members[id]
	return w, known && w.Role != ""
}

// MemberCount returns how many members have been named. It is at least 3, as a lone member misses nobody.
func (p *Plane) MemberCount() int { return max(len(p.members), 3) }

func (p *Plane) noteMembers(s *observe.Sign) {
	const mostMembers = 100
	if s.Role != observe.Etcd || s.KeepsEvents() {
		return
	}
	if len(p.members) > mostMembers {
		clear(p.members)
	}
	if s.Detail != "" && !s.Fatal {
		p.members[s.Detail] = s.Witness
	}
	isSeen := func(a *Absence) bool { return a.Open && a.Peer == s.Subject && a.Witness == s.Witness }
	switch {
	case s.Kind == parser.KindEtcdPeerLost && s.Reason == observe.ReasonInactive:
		if _, known := p.members[s.Subject]; !known {
			p.members[s.Subject] = observe.Witness{}
		}
		// A member that is stopping loses all its peers.
		if !slices.ContainsFunc(p.Absences, isSeen) && p.processOf(s.Witness).Phase != Stopping {
			p.Absences = append(p.Absences, &Absence{Witness: s.Witness, Peer: s.Subject, Span: observe.At(s.End), Open: true, Proof: s})
		}
	case s.Kind == parser.KindEtcdPeerActive:
		p.endAbsences(s.End, isSeen)
	case s.Kind == observe.KindPeerUnhealthy:
		for _, a := range observe.Only(p.Absences, isSeen) {
			a.End = s.End
		}
	case s.Kind == parser.KindEtcdMemberRemoved:
		delete(p.members, s.Subject)
		p.Absences = slices.DeleteFunc(p.Absences, func(a *Absence) bool { return a.Peer == s.Subject })
	}
}

func (p *Plane) endAbsencesSeenBy(w observe.Witness, at observe.Moment) {
	p.endAbsences(at, func(a *Absence) bool { return a.Open && a.Witness.Role == w.Role && a.Witness.Machine == w.Machine })
}

func (p *Plane) endAbsences(at observe.Moment, ends func(*Absence) bool) {
	for _, a := range observe.Only(p.Absences, ends) {
		a.End = at
		a.Open = false
	}
}
