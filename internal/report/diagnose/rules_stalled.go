package diagnose

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// shortestSilence is the least time without a sign of life that may be a stop of the server.
const shortestSilence = parser.SlowAfter / 2

// serverFroze blames a request that sat through a freeze.
func serverFroze(sc *scene, r *Request) verdict {
	if r.Slow && sc.freezes[r.Server].share(r.Span) >= most {
		return likely(APIServerStalled, "")
	}
	return verdict{}
}

// findFreezes returns when each server did not run. In a freeze nothing arrives,
// ends or is logged, and the few requests that were in flight all wait it out.
// A quiet server that waits for etcd is as silent, so there must be more: either
// steady traffic stopped, or requests were held at unrelated steps.
func (sc *scene) findFreezes() map[string]*cover {
	freezes := make(map[string][]Span)
	for server, slow := range groupBy(only(sc.requests, func(r *Request) bool { return r.Slow }), serverOf) {
		logs := sc.servers.logsOf(server)
		bySilence := groupBy(slow, func(r *Request) Span { return sc.pulse.read(logs, anyBeat, r.Span).silence })
		for silence, waiting := range bySilence {
			if silence.Duration() < shortestSilence || sc.pulse.lost {
				continue
			}
			caught := only(waiting, func(r *Request) bool { return silence.Start.Sub(r.Start) <= sameMoment })
			if len(caught) < 2 || 2*len(caught) < len(waiting) || waitedInTurn(caught) {
				continue
			}
			if heldAtUnrelatedSteps(caught) || sc.trafficStopped(logs, silence) {
				for _, r := range caught {
					freezes[server] = append(freezes[server], Span{r.Start, silence.End.Add(min(r.End.Sub(silence.End), silence.Duration()))})
				}
			}
		}
	}
	return covers(freezes)
}

// findUnsteadyTimes returns the time around freezes, and around the shorter
// stops of a starved server. What stops a server once seldom does so only once.
func (sc *scene) findUnsteadyTimes() map[string]*cover {
	const around = 10 * time.Second
	stops := make(map[string][]Span)
	for server, waiting := range groupBy(only(sc.requests, func(r *Request) bool { return r.Slow || r.Internal }), serverOf) {
		for _, stop := range slices.Concat(sc.freezes[server].parts(), sc.findShortStops(server, waiting)) {
			stops[server] = append(stops[server], stop.widened(around))
		}
	}
	return covers(stops)
}

// findShortStops returns the silences at whose end requests were let go from unrelated steps, all at once.
func (sc *scene) findShortStops(server string, waiting []*Request) (stops []Span) {
	slices.SortStableFunc(waiting, func(a, b *Request) int { return a.End.Compare(b.End) })
	for _, run := range chains(waiting, func(r *Request) Span { return Span{r.End, r.End} }, shortestSilence, 0) {
		resumed := run[0].End
		silence := sc.pulse.read(sc.servers.logsOf(server), anyBeat, endingAt(resumed, shortestSilence+sameMoment)).silence
		released := only(run, func(r *Request) bool {
			return r.End.Sub(resumed) <= sameMoment && r.timed.Cause.Duration >= shortestSilence
		})
		if silence.Duration() >= shortestSilence && !sc.pulse.lost && heldAtUnrelatedSteps(released) {
			stops = append(stops, silence)
		}
	}
	return stops
}

// trafficStopped reports whether quick requests came just before a silence and just after it.
func (sc *scene) trafficStopped(logs []string, silence Span) bool {
	const steady = 2
	length := silence.Duration()
	before := sc.pulse.read(logs, quickBeat, endingAt(silence.Start, length))
	after := sc.pulse.read(logs, quickBeat, endingAt(silence.End.Add(length), length))
	return length > parser.SlowAfter && before.beats >= steady && after.beats >= steady
}

// heldAtUnrelatedSteps reports whether requests waited for things that have only the server in common.
func heldAtUnrelatedSteps(requests []*Request) bool {
	steps := groupBy(requests, func(r *Request) string {
		switch {
		case r.timed.WebhookType == auditType:
			return auditType
		case r.Class == parser.ClassEtcd, r.Class == parser.ClassStorage && !r.Internal:
			return parser.ClassStorage
		case r.Internal || r.isExtension() || r.Resource == "secrets":
			return "" // a webhook or KMS may hide in any of their steps
		case r.Class == parser.ClassRequestBody, r.Class == parser.ClassProcessing, r.Class == parser.ClassResponse && r.Listed() <= largeListObjects:
			return r.Class
		}
		return ""
	})
	delete(steps, "")
	return len(steps) >= 2
}

// waitedInTurn reports whether requests that came one after another also ended
// so, each after the same time. That is a fixed delay: a freeze ends for all at once.
func waitedInTurn(requests []*Request) bool {
	const leastStagger = 2 * tick
	spread := func(measure func(*Request) time.Duration) time.Duration {
		values := make([]time.Duration, len(requests))
		for i, r := range requests {
			values[i] = measure(r)
		}
		return slices.Max(values) - slices.Min(values)
	}
	stagger := spread(func(r *Request) time.Duration { return r.Start.Sub(requests[0].Start) })
	return stagger >= leastStagger && 2*spread((*Request).Duration) < stagger
}

// mayHaveBeenStopped reports whether the logs do not show the server running all
// through a request, though they should: its audit log has quick requests around
// it, or the server stopped at about that time. HTTP lines raise no such doubt,
// so that a higher -v does not take a verdict away.
func (sc *scene) mayHaveBeenStopped(r *Request) bool {
	const nearby = 2 * time.Second // a starved server stops being quick a while before a request turns slow
	logs := sc.servers.logsOf(r.Server)
	isAudited := sc.whole[r.Server].touches(r.Span)
	hasTraffic := isAudited && sc.pulse.read(logs, quickBeat, r.widened(max(r.Duration(), nearby))).beats >= 2
	if !hasTraffic && !sc.unsteady[r.Server].touches(r.Span) {
		return false
	}
	quick := sc.pulse.read(logs, quickBeat, r.Span)
	served := quick.beats >= 2 && r.shareOf(quick.silence.Duration()) < most
	// If every audited request waits for etcd, none is quick, but they keep arriving.
	const briefly = 0.15
	return !served && r.shareOf(sc.pulse.read(logs, anyBeat, r.Span).silence.Duration()) > briefly
}
