package diagnose

import (
	"net/http"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// An audit log is thinned if its healthy requests were left out, by the option
// audit_keep or by a query. Nothing marks that, so it is told by their absence.
// A thinned log says nothing about all requests, or about when none came.

// isHealthy reports whether an event ends a request that was answered well and in time.
func isHealthy(ev *event.Event) bool {
	r := ev.Request
	return ev.Problem == "" && r.Status < http.StatusBadRequest && !r.Slow() && !r.LongRunning()
}

// findWholeTimes returns when each server's audit log has its healthy requests.
func findWholeTimes(healthy []Traffic) map[string]*cover {
	// A shorter gap between healthy requests is taken for an outage.
	const longestOutage = 30 * time.Minute
	spans := make(map[string][]Span)
	for server, slots := range groupBy(healthy, func(t Traffic) string { return t.Server }) {
		for _, run := range chains(slots, func(t Traffic) Span { return t.Span }, longestOutage, 0) {
			spans[server] = append(spans[server], run[0].Join(run[len(run)-1].Span).widened(timerange.Context))
		}
	}
	return covers(spans)
}

func (sc *scene) isThinned(t Traffic) bool { return !sc.whole[t.Server].touches(t.Span) }

// hasThinnedLog overlooks a few lone requests in a log that has healthy ones: a strict audit policy leaves such gaps.
func (sc *scene) hasThinnedLog(traffic []Traffic) bool {
	const few = 10
	lone := 0
	for _, t := range only(traffic, sc.isThinned) {
		lone += t.Requests
		if lone > few || sc.whole[t.Server] == nil {
			return true
		}
	}
	return false
}
