package diagnose

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// This file keeps the window of a busy log small. What is thinned has been judged and counted already.
// The rules still ask when it went on and how much of it there was, and thinning keeps both.

// thin lets a few of the older requests and lines stand for the rest, if there are many.
func (w *window) thin(now observe.Span) {
	recent := now.End.Add(-limit.KeptWhole)
	if len(w.judged) > limit.BusyWindow {
		w.thinRequests(recent)
	}
	// Lines are thinned only every few steps, because grouping them costs more than keeping them that long.
	if len(w.signs) > limit.BusyWindow && (observe.StepOf(now.End)-1)%int64(limit.KeptWhole/limit.Step) == 0 {
		w.thinSigns(recent)
	}
}

// A likeness is what two judged requests must share for one to stand for the other.
type likeness struct {
	cause, whole                     *cause.Cause
	strength                         cause.Strength
	status                           int
	slow, failed, internal, byClient bool
	subject, machine, class          string
	client                           observe.Client
}

func likenessOf(r *cause.Request) likeness {
	l := likeness{
		cause: r.Claim.Cause, strength: r.Claim.Strength, status: r.Status, subject: r.Claim.Subject, machine: r.Machine, class: r.Class,
		slow: r.Slow, failed: r.Failed, internal: r.Internal, byClient: r.Claim.ByClient,
	}
	if r.Finding != nil {
		l.whole = r.Finding.Whole().Cause
	}
	// Whoever only waited for the store is a victim, and never a suspect.
	if isVictim := r.Slow && !r.Failed && l.cause != nil && l.cause.Vague; !isVictim {
		l.client = r.Client().Replicas()
	}
	return l
}

// countsSingly reports whether a request must not be merged with others.
// One slow list may have begun a stall, and one failed renewal may have lost a lease.
func countsSingly(r *cause.Request) bool {
	return r.Slow && !r.Internal && (r.Verb == "LIST" || r.Verb == "DELETECOLLECTION") || r.LeaderLease && r.Failed
}

func (w *window) thinRequests(recent observe.Moment) {
	old := observe.Only(w.judged, func(r *cause.Request) bool { return r.End.Before(recent) && !countsSingly(r) })
	gone := make(map[*cause.Request]bool)
	merge := func(kept, r *cause.Request) {
		kept.StandFor(r)
		gone[r] = true
	}
	for _, alike := range observe.Groups(old, likenessOf) {
		if alike[0].Slow {
			joinWaits(alike, merge)
		} else {
			thinOut(alike, limit.StallGap, merge)
		}
	}
	w.judged = slices.DeleteFunc(w.judged, func(r *cause.Request) bool { return gone[r] })
}

// joinWaits merges the slow requests of one stall into the first of them. A long stall stays in pieces, which are forgotten one by one.
func joinWaits(slow []*cause.Request, merge func(kept, other *cause.Request)) {
	kept := slow[0]
	for _, r := range slow[1:] {
		if r.Start.Sub(kept.When().End) <= limit.StallGap && r.Start.Sub(kept.Start) < limit.EpisodeGap {
			merge(kept, r)
		} else {
			kept = r
		}
	}
}

// isRootOfNothing reports whether a line can explain no other trouble, so that the exact moments of old ones do not matter.
func isRootOfNothing(s *observe.Sign) bool {
	switch s.Kind {
	case parser.KindWebhookFailure, parser.KindWebhookError, parser.KindAggregatedAPIFailure, observe.KindUnrecognised, observe.KindSilenced:
		return !s.Fatal
	}
	return false
}

func (w *window) thinSigns(recent observe.Moment) {
	type kind struct {
		observe.Signal
		observe.Witness
		detail, service string
		taken           bool
	}
	old := observe.Only(w.signs, func(s *observe.Sign) bool { return s.End.Before(recent) && isRootOfNothing(s) })
	gone := make(map[*observe.Sign]bool)
	for _, alike := range observe.Groups(old, func(s *observe.Sign) kind { return kind{s.Signal, s.Witness, s.Detail, s.Service, s.Taken} }) {
		thinOut(alike, limit.Lasting, func(kept, s *observe.Sign) {
			kept.Count += s.Count
			gone[s] = true
		})
	}
	w.signs = slices.DeleteFunc(w.signs, func(s *observe.Sign) bool { return gone[s] })
}

// thinOut keeps about one item for each gap of time, so that dropping the rest makes no pause longer than gap.
// The items are in order of time. It calls merge for each dropped item, with the kept one that stands for it.
func thinOut[Item observe.Timed](items []Item, gap time.Duration, merge func(kept, other Item)) {
	for kept, first := 0, 1; first < len(items); {
		reach := items[kept].When().End.Add(gap)
		after := first + 1
		for after < len(items) && !items[after].When().Start.After(reach) {
			after++
		}
		for i := first; i < after; i++ {
			if items[i].When().End.After(items[kept].When().End) {
				kept = i
			}
		}
		for i := first; i < after; i++ {
			if i != kept {
				merge(items[kept], items[i])
			}
		}
		first = after
	}
}
