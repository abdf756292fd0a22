package metrics

import (
	"net/http"
	"strings"

	"github.com/klogtrace/klogtrace/parser"
)

// observeAudit counts a request at its last record.
func (s *Set) observeAudit(ev *parser.Event) {
	if !ev.EndsRequest() {
		return
	}
	r := ev.Request
	// A 401 for a known user is the answer of something behind the API server, and another record follows.
	if ev.Audit.Stage == parser.StageResponseStarted && r.User != "" {
		return
	}
	verb := verbLabel(r.Verb)
	s.count(requests, labelValues{r.Resource, verb}, 1)
	s.count(clientRequests, labelValues{r.Component}, 1)
	if r.Slow() && ev.Cause != nil {
		s.observeSlowRequest(ev, verb)
	}
	// Whoever runs a pod chooses what it answers through the proxy.
	if r.Failed() && (r.Subresource != "proxy" || r.User == "") {
		code := codeLabel(r.Status)
		s.count(failedRequests, labelValues{r.Resource, verb, code}, 1)
		s.count(clientFailedRequests, labelValues{r.Component, code}, 1)
	}
	if outcome := leaseOutcome(ev); outcome != "" {
		s.count(leaseRequests, labelValues{s.leaseName(r), outcome}, 1)
	}
}

func (s *Set) observeSlowRequest(ev *parser.Event, verb string) {
	r := ev.Request
	s.families[slowRequests].observe(labelValues{r.Resource, verb, ev.Cause.Class}, r.Duration.Seconds())
	s.count(clientSlowRequests, labelValues{r.Component}, 1)
	s.count(clientSlowSeconds, labelValues{r.Component}, r.Duration.Seconds())
	if ev.Webhook != nil {
		s.count(auditedWebhookSeconds, labelValues{ev.Webhook.Name, ev.Webhook.Type}, ev.Cause.Duration.Seconds())
	}
}

// verbLabel keeps verbs to a closed set. Outside /api and /apis, the verb is any method that a client sends.
func verbLabel(verb string) string {
	switch verb {
	case "GET", "LIST", "WATCH", "POST", "PUT", "PATCH", "DELETE":
		return verb
	}
	return other
}

func codeLabel(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "401"
	case http.StatusTooManyRequests:
		return "429"
	case http.StatusInternalServerError:
		return "500"
	case http.StatusServiceUnavailable:
		return "503"
	case http.StatusGatewayTimeout:
		return "504"
	}
	return "5xx"
}

// leaseOutcome says how a request endangers the holder of a leader lease, or is "" if it does not.
//
// Anyone can put a lease in a URL, and earn a 401, 403 or 429 or, with
// ?timeout=1ms, a quick 5xx. So none of those counts.
func leaseOutcome(ev *parser.Event) string {
	r := ev.Request
	if !isForLeaderLease(ev) || r.APIGroup != "coordination.k8s.io" || r.LongRunning() {
		return ""
	}
	switch {
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Status == http.StatusTooManyRequests:
		return ""
	case r.Status >= http.StatusInternalServerError && (r.Slow() || strings.HasPrefix(ev.Audit.Message, "etcdserver: ")):
		return "failed"
	case ev.Lease.InDanger():
		return "near_deadline"
	}
	return ""
}
