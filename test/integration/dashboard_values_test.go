//go:build integration

package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// An expectation adds what a panel should show of one site's events, when it asks a store.
type expectation func(v values, s *site, store string)

type condition func(testlog.Event) bool

// sumOf adds up a number in milliseconds as seconds, or counts events if its path is "".
// The legend is the values under some paths.
func sumOf(match condition, millis string, legend ...string) expectation {
	return func(v values, s *site, _ string) {
		for name, total := range totals(those(s.events, match), millis, legend...) {
			if millis != "" {
				total /= 1000
			}
			v[name] += total
		}
	}
}

func is(path string, anyOf ...string) condition {
	return func(ev testlog.Event) bool { return slices.Contains(anyOf, ev.Get(path)) }
}

func has(path string) condition { return not(is(path, "")) }

func not(c condition) condition { return func(ev testlog.Event) bool { return !c(ev) } }

func allOf(conditions ...condition) condition {
	return func(ev testlog.Event) bool {
		return !slices.ContainsFunc(conditions, func(c condition) bool { return !c(ev) })
	}
}

func either(a, b condition) condition { return not(allOf(not(a), not(b))) }

func exceeds(path string, limit float64) condition {
	return func(ev testlog.Event) bool { return number(ev, path) > limit }
}

var (
	isRequest       = either(is("audit.stage", "ResponseComplete", "Panic"), allOf(is("kind", "audit"), is("request.status", "401")))
	isSlowRequest   = allOf(isRequest, exceeds("request.duration_ms", 500), not(is("request.verb", "WATCH")))
	isFailedRequest = allOf(isRequest, either(is("request.status", "401", "429"), exceeds("request.status", 499)))
	isWholeTrace    = allOf(has("trace.start"), has("trace.duration_ms"))
	isTracedRequest = allOf(isWholeTrace, has("request"))
	isTrouble       = allOf(has("trouble"), not(is("trouble.reason", "canceled")))
	isFromEtcd      = func(ev testlog.Event) bool { return strings.HasPrefix(ev.Get("kind"), "etcd_") }
)

// panelValues has an entry for the title of each panel.
var panelValues = map[string]expectation{
	"Requests":                    sumOf(isRequest, "", "request.verb"),
	"Slow requests by cause":      sumOf(isSlowRequest, "request.duration_ms", "cause.class"),
	"Failed requests":             sumOf(isFailedRequest, "", "request.status"),
	"Busiest clients":             sumOf(isRequest, "", "request.component"),
	"Clients that wait":           sumOf(isSlowRequest, "request.duration_ms", "request.component"),
	"Clients whose requests fail": sumOf(isFailedRequest, "", "request.component", "request.status"),
	"Slow resources":              sumOf(isSlowRequest, "request.duration_ms", "request.verb", "request.resource"),
	"Webhooks that slow requests": sumOf(allOf(isSlowRequest, has("webhook")), "cause.duration_ms", "webhook.type", "webhook.name"),
	"Leader leases in danger": func(v values, s *site, _ string) {
		for _, ev := range testlog.Where(testlog.Where(s.events, "kind", "audit"), "lease.role", "leader") {
			if number(ev, "request.status") >= 500 {
				v[leaseOf(ev)+" failed"]++
			} else if number(ev, "lease.deadline_used") > parser.LeaseDangerShare {
				v[leaseOf(ev)+" near_deadline"]++
			}
		}
	},
	"Slowest requests for leader leases": func(v values, s *site, _ string) { slowestLeases(v, s, "audit") },

	"Trouble in etcd": sumOf(allOf(isTrouble, either(is("kind", "etcd_slow_sync"), allOf(isFromEtcd, not(has("trouble.duration_ms"))))),
		"", "kind", "trouble.reason"),
	"Waits in etcd": sumOf(has("trouble.duration_ms"), "trouble.duration_ms", "kind"),
	"Other failures": sumOf(allOf(has("trouble"), not(isFromEtcd), not(is("kind", "lease_failure", "health_check_failure"))),
		"", "kind", "trouble.subject", "trouble.reason"),
	"Failing webhooks": sumOf(is("kind", "webhook_failure"), "", "webhook.name", "webhook.policy", "webhook.reason"),
	"Lease renewals": func(v values, s *site, _ string) {
		v["failed"] += s.count(either(is("trouble.reason", "renewal"), is("fields.during", "lease_renewal")))
		v["lease lost"] += s.count(is("trouble.reason", "lost"))
	},

	"Slow time by cause": sumOf(isTracedRequest, "trace.duration_ms", "cause.class"),
	"Stalls": func(v values, s *site, store string) {
		for _, stall := range testlog.Where(s.events, "kind", "stall") {
			v[map[string]string{"prometheus": s.address, "loki": s.server}[store]] += number(stall, "stall.duration_ms") / 1000
		}
	},
	"Top clients":   sumOf(isTracedRequest, "trace.duration_ms", "request.component"),
	"Top resources": sumOf(isTracedRequest, "trace.duration_ms", "request.verb", "request.resource"),
	"Leader leases": func(v values, s *site, store string) {
		slowestLeases(v, s, "trace")
		if store == "prometheus" {
			// A histogram knows only the bucket, and of a few requests, the 99th percentile is nearly its end.
			ends := []float64{0.1, 0.25, parser.LeaseDangerShare, 0.5, 0.75, 1}
			for lease, used := range v {
				bucket, _ := slices.BinarySearch(ends, min(used, 1))
				v[lease] = ends[bucket]
			}
		}
	},
	"Slow webhooks": sumOf(allOf(isWholeTrace, has("webhook")), "cause.duration_ms", "webhook.name"),

	"Slow and failed requests": sumOf(either(isSlowRequest, isFailedRequest), "", "message", "request.component"),
	"Lines that say what failed": func(v values, s *site, _ string) {
		// Loki shows equal lines of one instant once, and etcd's times have only milliseconds.
		shown := map[string]bool{}
		for _, ev := range s.events {
			line := fmt.Sprintf("%s %s %s %s: %s %s",
				s.server, ev["kind"], ev.Get("trouble.subject"), ev.Get("trouble.reason"), ev["message"], ev.Get("fields.err"))
			if isTrouble(ev) && !shown[ev.Get("time")+line] {
				shown[ev.Get("time")+line] = true
				v[line]++
			}
		}
	},
	"Traces over a second": sumOf(exceeds("trace.duration_ms", 1000), "", "message", "request.component"),

	"Events": func(v values, s *site, store string) {
		sumOf(has("level"), "", "level")(v, s, store)
		v["problem: no_header"] += s.count(has("problem"))
	},
	"Delivery": func(v values, s *site, _ string) {
		v["sent"] += float64(len(s.events))
		maps.Copy(v, values{"retries": 0, "refused": 0, "filtered": 0, "damaged chunks": 0, "internal errors": 0})
	},
	// All has been delivered.
	"Queue":                     func(v values, s *site, _ string) { maps.Copy(v, values{s.address: 0, s.address + " parked": 0}) },
	"Oldest event in the queue": func(v values, s *site, _ string) { v[s.address] = 0 },
	"Carry-over":                func(v values, s *site, _ string) { v[s.address] = 0 },
}

func (s *site) count(match condition) float64 {
	return float64(len(those(s.events, match)))
}

func leaseOf(ev testlog.Event) string {
	return ev.Get("request.namespace") + "/" + ev.Get("request.name")
}

func slowestLeases(v values, s *site, kind string) {
	for _, ev := range testlog.Where(testlog.Where(s.events, "kind", kind), "lease.role", "leader") {
		v[leaseOf(ev)] = max(v[leaseOf(ev)], number(ev, "lease.deadline_used"))
	}
}
