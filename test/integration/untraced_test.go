//go:build integration

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// 1.33 says in its audit log where the time of a slow request went.
func TestLiveWithoutTraces(t *testing.T) {
	dir := installed(t, "kube-apiserver-1.33", "bin/kube-apiserver", fromCondaForge(t, "kubernetes-server=1.33"))
	testWithoutTraces(t, filepath.Join(dir, "bin", "kube-apiserver"), true)
}

// 1.34.0 to 1.34.6 do not, so the requests show, and nothing may be blamed for them.
func TestLiveWithoutTracesOrLatencies(t *testing.T) {
	dir := installed(t, "kube-apiserver-1.34.3", "bin/kube-apiserver", fromCondaForge(t, "kubernetes-server=1.34.3"))
	testWithoutTraces(t, filepath.Join(dir, "bin", "kube-apiserver"), false)
}

func testWithoutTraces(t *testing.T, apiServer string, hasLatencies bool) {
	if fluentbit.All() == nil {
		t.Skip(fluentbit.Missing)
	}
	if loki.Binary() == "" {
		t.Skip(loki.Missing)
	}
	kubernetesTool(t, "etcd") // while there is a network to install from
	withOnlyLoopback(t, func() {
		store := loki.Start(t)
		t.Setenv("ETCD_LOGGER", "zap") // JSON, which is the default from etcd 3.5
		auditLog := filepath.Join(t.TempDir(), "audit.log")
		c := startClusterOf(t, apiServer, "-v=0", "--audit-log-path", auditLog, "--audit-policy-file", testlog.Root("conf", "audit-policy.yaml"))

		var targets []string
		for i, binary := range fluentbit.All() {
			address, dir := testlog.FreeAddress(t), fluentbit.NewInstall(t)
			testlog.AppendFile(t, filepath.Join(dir, "conf", "loki.conf"), fmt.Sprintf("    metrics_listen %s\n    labels job=agent%d,$kind\n", address, i))
			binary.Start(t, dir, "conf/loki.conf", "KLOGTRACE_URL="+store.URL, "KLOGTRACE_LOG="+logOf(c.apiServer)+","+logOf(c.etcd)+","+auditLog)
			targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {job: agent%d}}", address, i))
		}
		metrics := startPrometheus(t, targets...)

		c.whileEtcdIsPaused(c.command("", "get", "--raw", "/apis/policy/v1/poddisruptionbudgets"))
		c.addSlowWebhook()

		etcd, webhook, name := "unknown", "unknown", ""
		if hasLatencies {
			etcd, webhook, name = "etcd", "webhook", "slow.example.com"
		}
		for i := range targets {
			job := fmt.Sprintf(`job="agent%d"`, i)
			read := awaitSlowRequest(store, job, "poddisruptionbudgets")
			testlog.Expect(t, "the read during the pause", read.Get("cause.class"), etcd)
			write := awaitSlowRequest(store, job, "configmaps")
			testlog.Expect(t, "the write through the webhook", write.Get("cause.class")+" "+write.Get("webhook.name"), webhook+" "+name)
			expectTimed(t, metrics, job, read)
			expectTimed(t, metrics, job, write)
			if hasLatencies {
				metrics.await(`increase(klogtrace_audit_webhook_slow_seconds_total{` + job + `, webhook="slow.example.com"}[1h]) >= 2`)
			}

			events := store.Events("{" + job + "}")
			testlog.Expect(t, "traces", len(testlog.Where(events, "kind", "trace")), 0)
			testlog.Expect(t, "events with a problem", len(testlog.Where(events, "problem", "")), len(events))
			testlog.Expect(t, "the API server's log is read", len(testlog.Where(events, "kind", "serving")), 1)
			testlog.Expect(t, "etcd's log is read", testlog.Column(testlog.Where(events, "kind", "etcd_election"), "trouble.reason"), "leader_elected")
			metrics.await(`klogtrace_troubles_total{` + job + `, kind="etcd_election"} == 1`)
		}
		testlog.Expect(t, "entries that Loki discarded", store.Discarded(), 0)
	})
}

func logOf(p *process.Process) string { return p.Stderr.(*os.File).Name() }

// awaitSlowRequest returns kubectl's first request for a resource that took over 1.5 s.
func awaitSlowRequest(store *loki.Server, job, resource string) testlog.Event {
	var found []testlog.Event
	query := `{` + job + `, kind="audit"}`
	store.Await("the first record", func() bool { return len(store.Query(query)) > 0 })
	store.Await("a slow request for "+resource, func() bool {
		match := allOf(is("request.component", "kubectl"), is("request.resource", resource), exceeds("request.duration_ms", 1500))
		found = those(store.Events(query), match)
		return len(found) > 0
	})
	return found[0]
}

// expectTimed waits for the metrics to have at least the time of a request, under its labels.
func expectTimed(t *testing.T, metrics prometheus, job string, ev testlog.Event) {
	t.Log(job, ev.Get("message"))
	labels := []string{job}
	for label, path := range map[string]string{"verb": "request.verb", "resource": "request.resource", "cause": "cause.class"} {
		labels = append(labels, fmt.Sprintf("%s=%q", label, ev.Get(path)))
	}
	took := time.Duration(number(ev, "request.duration_ms")) * time.Millisecond
	metrics.await(fmt.Sprintf("increase(klogtrace_audit_slow_request_duration_seconds_sum{%s}[1h]) >= %f", strings.Join(labels, ","), took.Seconds()))
}
