package plane

import (
	"maps"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

const mostNodes, mostLostNodes = 20_000, 500

// nodes is which nodes send their heartbeats.
type nodes struct {
	// LostNodes are the recent ones, and those that have not come back.
	LostNodes  []*LostNode
	heartbeats map[string]heartbeats
	swept      observe.Moment
}

// heartbeats are a node's latest two.
type heartbeats struct{ latest, previous observe.Moment }

// A LostNode is one that was marked NotReady.
type LostNode struct {
	Name string
	// Span runs from the mark to the next heartbeat.
	observe.Span
	// Open says that its heartbeats were seen, and have not come back. Silent is for how long it had sent none, or 0.
	Open   bool
	Silent time.Duration
	Proof  *observe.Sign

	taints int
}

func newNodes() nodes { return nodes{heartbeats: map[string]heartbeats{}} }

// NodeCount returns the number of nodes whose heartbeats have been seen.
func (n *nodes) NodeCount() int { return len(n.heartbeats) }

func (n *nodes) noteHeartbeats(a *observe.Activity) {
	for name, at := range a.Heartbeats {
		known, isKnown := n.heartbeats[name]
		switch {
		case at.IsZero():
			delete(n.heartbeats, name)
		case at.After(known.latest) && (isKnown || len(n.heartbeats) < mostNodes):
			n.heartbeats[name] = heartbeats{at, known.latest}
		}
	}
	for _, lost := range n.LostNodes {
		if at, sent := a.Heartbeats[lost.Name]; sent && lost.Open && (at.IsZero() || at.After(lost.Start)) {
			lost.Span = lost.Join(observe.At(at))
			lost.Open = false
		}
	}
}

// noteLostNode believes a mark only if the node's heartbeats had stopped. A controller manager that was frozen marks healthy nodes.
// Heartbeats are healthy requests, so they have not stopped while no such request has arrived.
func (n *nodes) noteLostNode(s *observe.Sign, healthyArrived bool) {
	isKnown := func(lost *LostNode) bool {
		return lost.Name == s.Subject && (lost.Open || s.End.Sub(lost.End) < limit.EpisodeGap)
	}
	if len(n.LostNodes) >= mostLostNodes || slices.ContainsFunc(n.LostNodes, isKnown) {
		return
	}
	lost := &LostNode{Name: s.Subject, Span: observe.At(s.End), Proof: s}
	if beats, known := n.heartbeats[s.Subject]; known {
		lost.Open = !beats.latest.After(s.End)
		lost.Silent = s.End.Sub(beats.latest)
		if !lost.Open {
			lost.End = beats.latest
			lost.Silent = s.End.Sub(beats.previous)
		}
		if !healthyArrived || lost.Silent < limit.NodeSilence || !lost.Open && beats.previous.IsZero() {
			return
		}
	}
	n.LostNodes = append(n.LostNodes, lost)
}

// noteTaint sees the return of a node whose heartbeats now go to another server.
// A lost node gets two taints, so a third patch takes one off.
func (n *nodes) noteTaint(s *observe.Sign) {
	const taintsOfLostNode = 2
	for _, lost := range n.LostNodes {
		if lost.Open && lost.Name == s.Subject {
			lost.taints++
			lost.Open = lost.taints <= taintsOfLostNode
			lost.End = s.End
		}
	}
}

func (n *nodes) forgetNodes(old, abandoned observe.Moment) {
	n.LostNodes = slices.DeleteFunc(n.LostNodes, func(l *LostNode) bool { return l.End.Before(old) && (!l.Open || l.End.Before(abandoned)) })
	if old.Sub(n.swept) > limit.LookBack {
		n.swept = old
		maps.DeleteFunc(n.heartbeats, func(_ string, beats heartbeats) bool { return beats.latest.Before(abandoned) })
	}
}
