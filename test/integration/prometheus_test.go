//go:build integration

package integration

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

const installPrometheus = "it from a Prometheus release, or from Debian's package prometheus"

func promtool(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(need(t, "promtool", installPrometheus), args...)
}

type prometheus struct{ server }

// startPrometheus runs the shipped rules, and returns once it has scraped each of its static configs.
func startPrometheus(t *testing.T, targets ...string) prometheus {
	config := testlog.WriteFile(t, "prometheus.yaml", fmt.Sprintf(`
global: {scrape_interval: 250ms, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: klogtrace, static_configs: [%s]}]
`, testlog.Root("conf", "monitoring", "alerts.yaml"), strings.Join(targets, ", ")))
	address := testlog.FreeAddress(t)
	cmd := exec.Command(need(t, "prometheus", installPrometheus), "--config.file", config, "--web.listen-address", address, "--storage.tsdb.path", t.TempDir())
	p := prometheus{server{process.Start(t, cmd), t, "http://" + address}}
	p.awaitAnswer("/-/ready")
	p.await(fmt.Sprintf("count(klogtrace_sends_total) == %d", len(targets)))
	return p
}

func (p prometheus) query(query string, at time.Time) string {
	p.t.Helper()
	return p.call("GET", "/api/v1/query?"+url.Values{"query": {query}, "time": {seconds(at)}}.Encode(), "")
}

// await waits until a query has a result.
func (p prometheus) await(query string) {
	p.t.Helper()
	p.Await(query, func() bool { return strings.Contains(p.query(query, time.Now()), `"value":`) })
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	address := testlog.FreeAddress(t)
	in, _ := h.Init("metrics_listen", address)
	for _, name := range testlog.Names("logs/*/*.log") {
		testlog.Expect(t, name, in.Flush(name, testlog.Chunk(0, testlog.Lines(name)...)), host.OK)
	}
	metrics := server{t: t, url: "http://" + address}.call("GET", "/metrics", "")
	testlog.Must(t, h.Close())
	testlog.ExpectContains(t, metrics, `klogtrace_trace_duration_seconds_bucket{verb="PUT",resource="leases",cause="etcd",le="1"}`)
	check := promtool(t, "check", "metrics")
	check.Stdin = strings.NewReader(metrics)
	process.Output(t, check)
}

func TestEveryAlertFiresInItsCaseAndSaysWhatToDo(t *testing.T) {
	process.Output(t, promtool(t, "test", "rules", testlog.Root("conf", "monitoring", "alerts_test.yaml")))
	rules, cases := testlog.ReadRoot("conf/monitoring/alerts.yaml"), testlog.ReadRoot("conf/monitoring/alerts_test.yaml")
	for _, alert := range strings.Split(rules, "- alert: ")[1:] {
		name, _, _ := strings.Cut(alert, "\n")
		testlog.ExpectContains(t, alert, "action: ", "runbook_url: https://")
		fires := strings.Contains(cases, "alertname: "+name+"\n        exp_alerts:\n") || strings.Contains(cases, `{alertname="`+name+`"`)
		if !fires {
			t.Errorf("%s fires in no case", name)
		}
	}
}
