package metrics

import "github.com/klogtrace/klogtrace/parser"

// A Metric is an index into definitions.
type Metric int

// definitions has every metric, in the order of a scrape.
var definitions []definition

func declare(d definition) Metric {
	definitions = append(definitions, d)
	return Metric(len(definitions) - 1)
}

// plain declares a metric whose labels, if it has any, never hold text from a log.
func plain(kind metricType, name, help string, labels ...string) Metric {
	return declare(definition{name: name, kind: kind, help: help, labels: labels})
}

type metricType string

const (
	counter   metricType = "counter"
	gauge     metricType = "gauge"
	histogram metricType = "histogram"
)

// What the logs show. Traces and audit records feed different metrics, so a
// request that has both counts once in each, and no audit id has to be trusted.
var (
	events = declare(definition{name: "klogtrace_events_total", kind: counter, labels: []string{"kind", "level", "problem"},
		help: "Events, counted before the filters."})

	traceDurations = declare(definition{name: "klogtrace_trace_duration_seconds", kind: histogram, labels: []string{"verb", "resource", "cause"},
		untrusted: 2, buckets: []float64{0.5, 1, 2, 5, 10, 30, 60},
		help: "Durations of traces. One that is not an API request has no verb."})
	tracedClientSeconds = declare(definition{name: "klogtrace_client_slow_seconds_total", kind: counter, labels: []string{"component"}, untrusted: 1,
		help: "Time in traced requests, by the first word of the User-Agent."})
	tracedWebhookSeconds = declare(definition{name: "klogtrace_webhook_slow_seconds_total", kind: counter, labels: []string{"webhook"}, untrusted: 1,
		help: "Time attributed to a webhook in the traces that it caused."})
	tracedLeases = declare(definition{name: "klogtrace_leader_lease_deadline_used_ratio", kind: histogram, labels: []string{"lease"},
		untrusted: 1, buckets: []float64{0.1, 0.25, parser.LeaseDangerShare, 0.5, 0.75, 1},
		help: "Share of lease_deadline that a traced request for a leader lease took."})

	requests = declare(definition{name: "klogtrace_audit_requests_total", kind: counter, labels: []string{"resource", "verb"}, untrusted: 1, places: 1000,
		help: "Requests in the audit log."})
	slowRequests = declare(definition{name: "klogtrace_audit_slow_request_duration_seconds", kind: histogram, labels: []string{"resource", "verb", "cause"},
		untrusted: 1, buckets: []float64{1, 2, 5, 10, 30, 60},
		help: "Durations of the audited requests that took over 500 ms and are not long-running."})
	failedRequests = declare(definition{name: "klogtrace_audit_failed_requests_total", kind: counter, labels: []string{"resource", "verb", "code"}, untrusted: 1,
		help: "Audited requests that were answered with 401, 429 or 5xx."})
	clientRequests = declare(definition{name: "klogtrace_audit_client_requests_total", kind: counter, labels: []string{"component"}, untrusted: 1,
		help: "Audited requests, by the first word of the User-Agent."})
	clientSlowRequests = declare(definition{name: "klogtrace_audit_client_slow_requests_total", kind: counter, labels: []string{"component"}, untrusted: 1,
		help: "Slow audited requests, by the first word of the User-Agent."})
	clientSlowSeconds = declare(definition{name: "klogtrace_audit_client_slow_seconds_total", kind: counter, labels: []string{"component"}, untrusted: 1,
		help: "Time in slow audited requests, by the first word of the User-Agent."})
	clientFailedRequests = declare(definition{name: "klogtrace_audit_client_failed_requests_total", kind: counter, labels: []string{"component", "code"}, untrusted: 1,
		help: "Failed audited requests, by the first word of the User-Agent."})
	auditedWebhookSeconds = declare(definition{name: "klogtrace_audit_webhook_slow_seconds_total", kind: counter, labels: []string{"webhook", "type"}, untrusted: 1,
		help: "Time attributed to webhooks in the audited requests that they made slow."})
	leaseRequests = declare(definition{name: "klogtrace_audit_leader_lease_requests_total", kind: counter, labels: []string{"lease", "outcome"}, untrusted: 1,
		help: "Audited requests for a leader lease that failed or came near its deadline."})

	webhookFailures = declare(definition{name: "klogtrace_webhook_failures_total", kind: counter, labels: []string{"webhook", "policy", "reason"}, untrusted: 1,
		help: "Failed calls of admission webhooks."})
	troubles = declare(definition{name: "klogtrace_troubles_total", kind: counter, labels: []string{"subject", "kind", "reason"}, untrusted: 1,
		help: "Lines of the API server, etcd or a controller that say what failed or was slow."})
	troubleSeconds = declare(definition{name: "klogtrace_trouble_seconds_total", kind: counter, labels: []string{"kind"},
		help: "The waits that such lines give, added up."})

	stalls       = plain(counter, "klogtrace_stalls_total", "Times that three or more unrelated requests waited together.")
	stallSeconds = plain(counter, "klogtrace_stall_seconds_total", "Time spent in stalls.")
)

// The plugin's own health.
var (
	Sends         = plain(counter, "klogtrace_sends_total", "Batches handed to the sink, whatever came of them.")
	Sent          = plain(counter, "klogtrace_sent_events_total", "Events that the sink accepted.")
	Retries       = plain(counter, "klogtrace_retries_total", "Attempts to deliver that failed, and flushes answered with a retry.")
	Refused       = plain(counter, "klogtrace_refused_events_total", "Events that the target refused for good. They are kept in state_dir.")
	Skipped       = plain(counter, "klogtrace_skipped_events_total", "Events that the sink has no form for.")
	Filtered      = plain(counter, "klogtrace_filtered_events_total", "Events that a filter dropped.")
	DamagedChunks = plain(counter, "klogtrace_damaged_chunks_total", "Chunks that could not be read to their end.")
	CarryEntries  = plain(gauge, "klogtrace_carry_over_entries", "Entries held between flushes.")
	CarryBytes    = plain(gauge, "klogtrace_carry_over_bytes", "Size of the entries held between flushes.")
	QueueEvents   = plain(gauge, "klogtrace_queue_events", "Events in the queue, parked ones included.")
	QueueBytes    = plain(gauge, "klogtrace_queue_bytes", "Disk space that queued, parked and refused events take.")
	QueueLimit    = plain(gauge, "klogtrace_queue_limit_bytes", "The option queue_limit, or 0 without a queue.")
	QueueAge      = plain(gauge, "klogtrace_queue_oldest_event_age_seconds", "How long the oldest event that is not parked has been in the queue.")
	ParkedEvents  = plain(gauge, "klogtrace_parked_events", "Events set aside because the target fails on them and takes others.")
	Panics        = plain(counter, "klogtrace_internal_errors_total", "Entries sent as malformed because of a fault in klogtrace.")
)
