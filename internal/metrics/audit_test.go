package metrics

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

const run = "logs/incidents/v1.33-v2/"

// The expected numbers come from encoding/json, without the parser.
func TestARealAuditLogIsCountedOnceBesideItsTraces(t *testing.T) {
	var all, slow, throttled, failed float64
	for _, line := range testlog.Lines(run + "audit.log.gz") {
		var r struct {
			Stage, Verb                              string
			ResponseStatus                           struct{ Code int }
			RequestReceivedTimestamp, StageTimestamp time.Time
		}
		testlog.Must(t, json.Unmarshal([]byte(line), &r))
		code := r.ResponseStatus.Code
		if r.Stage != "ResponseComplete" && r.Stage != "Panic" && code != 401 {
			continue
		}
		all++
		if r.Verb != "watch" && r.StageTimestamp.Sub(r.RequestReceivedTimestamp) > 500*time.Millisecond {
			slow++
		}
		if code == 429 {
			throttled++
		}
		if code == 401 || code == 429 || code >= 500 {
			failed++
		}
	}
	if slow <= 100 || throttled == 0 || failed <= throttled {
		t.Fatalf("the log lacks a sort of request: %v slow, %v throttled, %v failed", slow, throttled, failed)
	}

	serverLog := testlog.Read(run + "apiserver.log.gz")
	both := metricsOf(testlog.Read(run+"audit.log.gz"), serverLog)
	for name, want := range map[string]float64{
		"audit_requests_total": all, "audit_client_requests_total": all,
		"audit_slow_request_duration_seconds_count": slow, "audit_client_slow_requests_total": slow,
		"audit_failed_requests_total": failed, "audit_client_failed_requests_total": failed,
	} {
		testlog.Expect(t, name, sum(both, name), want)
	}
	testlog.Expect(t, "429s", sum(both, "audit_failed_requests_total", `code="429"`), throttled)
	traced := metricsOf(serverLog)
	for _, name := range []string{"trace_duration_seconds_count", "client_slow_seconds_total", "webhook_slow_seconds_total"} {
		if sum(traced, name) == 0 {
			t.Errorf("%s is 0", name)
		}
		testlog.Expect(t, name, sum(both, name), sum(traced, name))
	}
}

func TestWhatAClientChoosesForgesNothing(t *testing.T) {
	var log strings.Builder
	for i := range 3000 {
		log.WriteString(record{verb: fmt.Sprint("method", i), url: fmt.Sprint("/api/v1/thing", i), agent: fmt.Sprint("agent", i), status: 500 + i%400}.String())
	}
	for range 2 {
		log.WriteString(record{verb: "get", url: "/", agent: "other", status: 200}.String())
		log.WriteString(record{verb: "get", url: "/", agent: "a\"}\nklogtrace_stalls_total\t9", status: 200}.String())
	}
	text := metricsOf(log.String())
	testlog.Expect(t, "requests with one audit id", sum(text, "audit_requests_total"), 3004)
	testlog.Expect(t, "requests by client", sum(text, "audit_client_requests_total"), 3004)
	testlog.Expect(t, "failed requests", sum(text, "audit_client_failed_requests_total"), 3000)
	testlog.Expect(t, "the client named other", sum(text, "audit_client_requests_total", `"'other'"`), 2)
	testlog.Expect(t, "the client with a newline", sum(text, "audit_client_requests_total", `"a\"}`), 2)
	testlog.Expect(t, "stalls", sum(text, "stalls_total"), 0)
	testlog.Expect(t, "series of clients", strings.Count(text, "\nklogtrace_audit_client_requests_total"), defaultPlaces+1)
	testlog.Expect(t, "series of failures", strings.Count(text, "\nklogtrace_audit_failed_requests_total"), defaultPlaces+4)
}

func TestLongRunningRequests(t *testing.T) {
	const proxy = "/api/v1/namespaces/a/pods/b/proxy"
	text := metricsOf(fmt.Sprintf(strings.Repeat("%s", 6),
		record{stage: parser.StageRequestReceived, verb: "watch", url: "/api/v1/pods", user: "u"},
		record{stage: parser.StageResponseStarted, verb: "watch", url: "/api/v1/pods", user: "u", status: 200},
		record{verb: "watch", url: "/api/v1/pods", user: "u", status: 200, took: time.Hour},
		record{stage: parser.StageResponseStarted, verb: "get", url: proxy, user: "u", status: 401},
		record{verb: "get", url: proxy, user: "u", status: 401},
		record{verb: "get", url: proxy, user: "u", status: 500, took: time.Minute},
	))
	testlog.Expect(t, "requests", sum(text, "audit_requests_total"), 3)
	testlog.Expect(t, "slow", sum(text, "audit_client_slow_requests_total"), 0)
	testlog.Expect(t, "failed", sum(text, "audit_failed_requests_total"), 0)
}

func TestRequestsThatEndangerALeader(t *testing.T) {
	const lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"
	const givenUp = 4998 * time.Millisecond
	for name, c := range map[string]struct {
		record
		outcome string
	}{
		"the holder gives up just under half": {record{url: lease, status: 504, took: givenUp}, "failed"},
		"it succeeds just in time":            {record{url: lease, status: 200, took: givenUp}, "near_deadline"},
		"etcd is full":                        {record{url: lease, status: 500, message: "etcdserver: mvcc: database space exceeded"}, "failed"},
		"a usual renewal":                     {record{url: lease, status: 200, took: time.Second}, ""},
		"a lost race":                         {record{url: lease, status: 409}, ""},
		"a stranger is refused slowly":        {record{url: lease, status: 403, took: givenUp}, ""},
		"a stranger is throttled":             {record{url: lease, status: 429, took: givenUp}, ""},
		"a stranger asks for a timeout":       {record{url: lease + "?timeout=1ms", status: 504, took: time.Millisecond}, ""},
		"another group's leases":              {record{url: "/apis/shop.example/v1/namespaces/a/leases/b", status: 504, took: givenUp}, ""},
		"a node's lease":                      {record{url: strings.Replace(lease, "kube-system", "kube-node-lease", 1), status: 504, took: givenUp}, ""},
	} {
		c.verb = "update"
		text := metricsOf(c.String())
		if c.outcome == "" {
			testlog.Expect(t, name, sum(text, "audit_leader_lease_requests_total"), 0)
		} else {
			testlog.Expect(t, name, sum(text, "audit_leader_lease_requests_total", `{lease="kube-system/kube-scheduler",outcome="`+c.outcome), 1)
		}
	}
}

func TestAFlushOfKnownSeriesAllocatesNothing(t *testing.T) {
	s := NewSet()
	events := eventsOf(testlog.Read(run + "audit.log.gz"))
	testlog.Expect(t, "allocations", testing.AllocsPerRun(3, func() { flush(s, events...) }), 0)
}

func BenchmarkObserveAuditRecord(b *testing.B) {
	tally := NewSet().Tally()
	events := eventsOf(testlog.Read(run + "audit.log.gz"))
	for i := 0; b.Loop(); i++ {
		tally.Observe(events[i%len(events)])
	}
}

func BenchmarkTallyAndMerge(b *testing.B) {
	s := NewSet()
	events := eventsOf(testlog.Read(run + "audit.log.gz"))
	flush(s, events...)
	for b.Loop() {
		flush(s, events[0])
	}
}
