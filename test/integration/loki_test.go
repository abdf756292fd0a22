//go:build integration

package integration

import (
	"fmt"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
)

var clusterB = testlog.Lines(testlog.ClusterB)

func TestVictoriaLogsReadsBothEncodings(t *testing.T) {
	s := startVictoriaLogs(t)
	for _, compress := range []string{"none", "gzip"} {
		host.Send(t, clusterB, 40, "sink", "loki", "url", s.pushURL(), "compress", compress, "late_after", "0", "stream_rate", "0",
			"labels", "job="+compress+",$kind,$level,node=cp1", "structured_metadata", "cause=$cause['class']")
		rows, events := s.query(`{job="` + compress + `"}`)
		testlog.ExpectSame(t, events, host.Send(t, clusterB, 40))
		for i, ev := range events {
			stream := fmt.Sprintf(`{job=%q,kind=%q,level=%q,node="cp1"}`, compress, ev["kind"], ev["level"])
			got := [3]string{rows[i].Get("_stream"), rows[i].Get("_time"), rows[i].Get("cause")}
			testlog.Expect(t, "stream, time and metadata", got, [3]string{stream, ev.Get("time"), ev.Get("cause.class")})
		}
	}
}

// expectShipped runs a shipped config on a cluster log, and checks what the store then has.
func expectShipped(t *testing.T, binary fluentbit.Binary, config, url string, count func() int, stored func() []testlog.Event) {
	t.Helper()
	log := testlog.WriteFile(t, "kube-apiserver.log", testlog.Join(clusterB))
	agent := binary.Start(t, fluentbit.NewInstall(t), config, "KLOGTRACE_LOG="+log, "KLOGTRACE_URL="+url)
	agent.Await("193 entries", func() bool { return count() >= 193 })
	testlog.Expect(t, "exit code", agent.Stop(), 0)
	// Without a date in the log, its year is that of the day the test runs.
	events := those(stored(), not(is("kind", "incident"))) // only the plugin makes these
	testlog.ExpectSame(t, events, host.Parse(t, log), "id", "tag", "time")
	t.Logf("%s: %d entries and %d stalls read back", config, len(testlog.Entries(events)), len(testlog.Where(events, "kind", "stall")))
}

func TestShippedLokiConfigs(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for _, config := range []string{"conf/loki.conf", "conf/loki.yaml"} {
			s := startVictoriaLogs(t)
			stored := func() []testlog.Event {
				_, events := s.query(`{job="klogtrace"}`)
				return events
			}
			expectShipped(t, binary, config, s.pushURL(), func() int { return len(testlog.Entries(stored())) }, stored)
		}
	})
}
