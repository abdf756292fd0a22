package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// This file tells whether a server was running. Its own clock cannot: it charges a pause to whatever it was doing.

// freezes is when each server did not run. In a freeze nothing arrives,
// ends or is logged, and the few requests that were in flight all wait it out.
// A quiet server that waits for etcd is as silent, so there must be more: either
// steady traffic stopped, or requests were held at unrelated steps.
var freezes = newFact(func(s *Scene) map[string]*observe.Cover {
	spans := make(map[string][]observe.Span)
	since := s.Now.Start.Add(-limit.HarmWindow)
	for machine, slow := range observe.GroupBy(s.requestsThat(func(r *Request) bool { return r.Slow && r.End.After(since) }), machineOf) {
		if !heldAtUnrelatedSteps(slow) && !s.Plane.HasQuick(machine) {
			continue // nothing could show a freeze
		}
		for silence, waiting := range s.bySilence(slow) {
			caught := observe.Only(waiting, func(r *Request) bool { return silence.Start.Sub(r.Start) <= limit.SameMoment })
			if len(caught) < 2 || 2*len(caught) < len(waiting) || waitedInTurn(caught) {
				continue
			}
			// A pause in light traffic may fall within any longer wait.
			fillsAWait := slices.ContainsFunc(caught, func(r *Request) bool { return r.ShareOf(silence.Duration()) >= limit.Most })
			if !heldAtUnrelatedSteps(caught) && (!fillsAWait || !trafficStopped(s, machine, silence)) {
				continue
			}
			for _, r := range caught {
				spans[machine] = append(spans[machine], observe.Span{Start: r.Start, End: silence.End.Add(min(r.End.Sub(silence.End), silence.Duration()))})
			}
		}
	}
	return observe.Covers(spans)
})

// bySilence groups the requests that had a silence long enough to be a stop.
func (s *Scene) bySilence(requests []*Request) map[observe.Span][]*Request {
	groups := make(map[observe.Span][]*Request)
	for _, together := range observe.Runs(requests, limit.Tick) {
		if len(together.Items) == 1 { // it can share its silence with none
			continue
		}
		for _, r := range together.Items {
			if silence := s.silenceDuring(r); silence.Duration() >= limit.ShortestSilence {
				groups[silence] = append(groups[silence], r)
			}
		}
	}
	return groups
}

// silenceDuring returns the longest part of a request's time in which its server showed no sign of life.
func (s *Scene) silenceDuring(r *Request) observe.Span {
	return s.Plane.Alive(r.Machine, r.Span).Silence
}

// unsteadyTimes is the time around freezes, and around the shorter stops of
// a starved server. What stops a server once seldom does so only once.
var unsteadyTimes = newFact(func(s *Scene) map[string]*observe.Cover {
	spans := make(map[string][]observe.Span)
	since := s.Now.Start.Add(-limit.HarmWindow)
	recent := s.requestsThat(func(r *Request) bool { return (r.Slow || r.Internal) && r.End.After(since) })
	for machine, waiting := range observe.GroupBy(recent, machineOf) {
		for _, stop := range slices.Concat(freezes.of(s)[machine].Parts(), shortStops(s, machine, waiting)) {
			spans[machine] = append(spans[machine], stop.Widened(limit.Unsteady))
		}
	}
	return observe.Covers(spans)
})

// A release is the end of a request.
type release struct{ request *Request }

func (r release) When() observe.Span { return observe.At(r.request.End) }

// shortStops returns the silences at whose end requests were let go from unrelated steps, all at once.
func shortStops(s *Scene, machine string, waiting []*Request) (stops []observe.Span) {
	if !heldAtUnrelatedSteps(waiting) {
		return nil
	}
	releases := make([]release, len(waiting))
	for i, r := range waiting {
		releases[i] = release{r}
	}
	slices.SortFunc(releases, func(a, b release) int { return a.request.End.Compare(b.request.End) })
	for _, run := range observe.Runs(releases, limit.ShortestSilence) {
		var together []*Request
		for _, end := range run.Items {
			if end.request.End.Sub(run.Start) > limit.SameMoment {
				break
			}
			if end.request.Timed.Cause.Duration >= limit.ShortestSilence {
				together = append(together, end.request)
			}
		}
		if len(together) < 2 || !heldAtUnrelatedSteps(together) {
			continue
		}
		silence := s.Plane.Alive(machine, observe.EndingAt(run.Start, limit.ShortestSilence+limit.SameMoment)).Silence
		if silence.Duration() >= limit.ShortestSilence {
			stops = append(stops, silence)
		}
	}
	return stops
}

// trafficStopped reports whether quick requests came just before a silence and just after it.
func trafficStopped(s *Scene, machine string, silence observe.Span) bool {
	const steady = 2
	length := silence.Duration()
	before := s.Plane.Quick(machine, observe.EndingAt(silence.Start, length))
	after := s.Plane.Quick(machine, observe.EndingAt(silence.End.Add(length), length))
	return length > parser.SlowAfter && before.Beats >= steady && after.Beats >= steady
}

// heldAtUnrelatedSteps reports whether requests waited for things that have only the server in common.
func heldAtUnrelatedSteps(requests []*Request) bool {
	var first string
	for _, r := range requests {
		step := stepThatHeld(r)
		first = cmp.Or(first, step)
		if step != "" && step != first {
			return true
		}
	}
	return false
}

// stepThatHeld returns the part of its handling in which a request waited, or "" if that is not certain.
func stepThatHeld(r *Request) string {
	switch {
	case r.Timed.WebhookType == observe.AuditWebhook:
		return observe.AuditWebhook
	case r.Class == parser.ClassEtcd, r.Class == parser.ClassStorage && !r.Internal:
		return parser.ClassStorage
	case r.Internal || r.IsExtension() || r.Resource == "secrets":
		return "" // a webhook or KMS may hide in any of their steps
	case r.Class == parser.ClassRequestBody, r.Class == parser.ClassProcessing, r.Class == parser.ClassResponse && r.Listed() <= limit.LargeListObjects:
		return r.Class
	}
	return ""
}

// waitedInTurn reports whether requests that came one after another also ended
// so, each after the same time. That is a fixed delay: a freeze ends for all at once.
func waitedInTurn(requests []*Request) bool {
	const leastStagger = 2 * limit.Tick
	spread := func(measure func(*Request) time.Duration) time.Duration {
		values := make([]time.Duration, len(requests))
		for i, r := range requests {
			values[i] = measure(r)
		}
		return slices.Max(values) - slices.Min(values)
	}
	stagger := spread(func(r *Request) time.Duration { return r.Start.Sub(requests[0].Start) })
	return stagger >= leastStagger && 2*spread(func(r *Request) time.Duration { return r.Duration() }) < stagger
}

// mayHaveBeenStopped reports whether the logs do not show the server running all
// through a request, though they should: its audit log has quick requests around
// it, or the server stopped at about that time. HTTP lines raise no such doubt,
// so that a higher -v does not take a verdict away.
func (s *Scene) mayHaveBeenStopped(r *Request) bool {
	const nearby = 2 * time.Second // a starved server stops being quick a while before a request turns slow
	around := r.Widened(max(r.Duration(), nearby))
	hadTraffic := s.Plane.HasHealthy(r.Machine, around) && s.Plane.Quick(r.Machine, around).Beats >= 2
	if !hadTraffic && !unsteadyTimes.of(s)[r.Machine].Touches(r.Span) {
		return false
	}
	quick := s.Plane.Quick(r.Machine, r.Span)
	answeredOthers := quick.Beats >= 2 && r.ShareOf(quick.Silence.Duration()) < limit.Most
	// If every audited request waits for etcd, none is quick, but they keep arriving.
	return !answeredOthers && r.ShareOf(s.silenceDuring(r).Duration()) > limit.SilentShare
}

// justThawed reports whether a request came as a busy server's silence ended. Its client has left by then, so what the server passes on fails.
func (s *Scene) justThawed(r *Request) bool {
	silence := s.Plane.Alive(r.Machine, observe.EndingAt(r.Start, limit.LongSilence+limit.StallGap)).Silence
	wasBusy := s.Plane.Quick(r.Machine, observe.EndingAt(r.Start, limit.HarmWindow)).Beats >= int(limit.Lasting.Seconds())
	return silence.Duration() >= limit.LongSilence && wasBusy
}
