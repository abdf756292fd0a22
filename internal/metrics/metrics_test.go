package metrics

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func TestClusterLog(t *testing.T) {
	s := NewSet()
	for ev := range parser.Events(strings.Lines(testlog.Read(testlog.ClusterA)), parser.Options{}) {
		s.Observe(&event.Event{Event: ev})
	}
	testlog.ExpectContains(t, string(s.Text()),
		`klogtrace_events_total{kind="trace",level="info"} 27`+"\n",
		`klogtrace_webhook_failures_total{webhook="webhook.cert-manager.io",policy="closed",reason="connection_refused"} 1`+"\n",
		`klogtrace_trace_duration_seconds_bucket{verb="GET",resource="leases",cause="storage",le="0.5"} 0`+"\n",
		`klogtrace_trace_duration_seconds_bucket{verb="GET",resource="leases",cause="storage",le="1"} 6`+"\n",
		`klogtrace_trace_duration_seconds_count{cause="etcd"} 1`+"\n",
		`klogtrace_leader_lease_deadline_used_ratio_sum{lease="cert-manager/cert-manager-controller"} 0.076`+"\n",
	)
}

func TestUntrustedLabelsAreEscapedAndCapped(t *testing.T) {
	s := NewSet()
	for i := range 5000 {
		s.Observe(&event.Event{Event: &parser.Event{
			Kind: "trace", Level: "info", Trace: &parser.Trace{Start: testlog.ReadAt, Duration: time.Second}, Cause: &parser.Cause{Class: "etcd"},
			Request: &parser.Request{Verb: "GET", Resource: fmt.Sprint(i), Component: fmt.Sprint(i, "\"\\\n\xff", strings.Repeat("x", 999))},
		}})
	}
	text := string(s.Text())
	testlog.Expect(t, "series", strings.Count(text, "klogtrace_trace_duration_seconds_count{"), defaultPlaces+1)
	testlog.ExpectContains(t, text, `_count{verb="other",resource="other",cause="etcd"} 4700`, `{component="other"} 4700`, "{component=\"0\\\"\\\\\ufffd\ufffdxx")
}

func TestTheSecondHalfOfABlockIsNotTimedAgain(t *testing.T) {
	s := NewSet()
	for _, start := range []time.Time{testlog.ReadAt, {}} {
		s.Observe(&event.Event{Event: &parser.Event{Kind: "trace", Level: "info", Trace: &parser.Trace{Start: start, Duration: time.Second}, Cause: &parser.Cause{Class: "etcd"}}})
	}
	testlog.ExpectContains(t, string(s.Text()), `klogtrace_trace_duration_seconds_count{cause="etcd"} 1`)
}

// Dashboards, alerts and docs may name only what exists, and the docs name it all.
func TestEveryMetricNamedElsewhereExists(t *testing.T) {
	labels, docs := map[string][]string{}, testlog.ReadRoot("docs/monitoring.md")
	for _, f := range definitions {
		if labels[f.name] = f.labels; f.buckets != nil {
			delete(labels, f.name)
			labels[f.name+"_bucket"], labels[f.name+"_sum"], labels[f.name+"_count"] = append(f.labels, "le"), f.labels, f.labels
		}
		if !strings.Contains(docs, "`"+strings.TrimPrefix(f.name, "klogtrace_")+"`") {
			t.Errorf("docs/monitoring.md lacks %s", f.name)
		}
	}
	use := regexp.MustCompile(`(?:(?:by|without) \(([^)]*)\) \(\s*(?:rate|increase)?\(?)?(klogtrace_\w+)(?:\{([^}]*)\})?`)
	for _, file := range []string{"conf/monitoring/dashboard.json", "conf/monitoring/alerts.yaml"} {
		uses := use.FindAllStringSubmatch(testlog.ReadRoot(file), -1)
		if len(uses) < 5 {
			t.Errorf("%s uses only %q", file, uses)
		}
		for _, m := range uses {
			known, exists := labels[m[2]]
			if !exists {
				t.Errorf("%s uses %s, which does not exist", file, m[2])
			}
			for label := range strings.SplitSeq(m[1]+","+m[3], ",") {
				name := regexp.MustCompile(`\w*`).FindString(strings.TrimSpace(label))
				if !slices.Contains(append([]string{"", "cluster", "node", "instance"}, known...), name) {
					t.Errorf("%s uses the label %s of %s, which has %q", file, name, m[2], known)
				}
			}
		}
	}
}

func TestLinesThatSayWhatFailed(t *testing.T) {
	etcd := testlog.Read(run + "etcd1.log.gz")
	text := metricsOf(etcd, testlog.Read(run+"apiserver.log.gz"))
	for words, labels := range map[string]string{
		`"slow fdatasync"`: `{kind="etcd_slow_sync"}`,
		" lost leader ":    `{kind="etcd_election",reason="leader_lost"}`,
		`"alarm raised"`:   `{kind="etcd_alarm",reason="no_space"}`,
	} {
		testlog.ExpectContains(t, etcd, words)
		testlog.Expect(t, labels, sum(text, "troubles_total", labels), float64(strings.Count(etcd, words)))
	}
	syncs := sum(text, "troubles_total", `"etcd_slow_sync"`)
	if seconds := sum(text, "trouble_seconds_total", `"etcd_slow_sync"`); seconds <= syncs {
		t.Errorf("%v syncs of over a second took %v s", syncs, seconds)
	}
	testlog.ExpectContains(t, text, `klogtrace_troubles_total{subject="v1.`)
	testlog.Expect(t, "troubles with a key of etcd as a label", sum(text, "troubles_total", "/registry"), 0)
}

func TestARenewalThatEtcdFailsCountsForBoth(t *testing.T) {
	testlog.ExpectContains(t, metricsOf("E0102 03:04:05.000006       1 leaderelection.go:369] Failed to update lock: etcdserver: request timed out\n"),
		`klogtrace_troubles_total{kind="lease_failure",reason="renewal"} 1`, `klogtrace_troubles_total{kind="etcd_error",reason="timeout"} 1`)
}
