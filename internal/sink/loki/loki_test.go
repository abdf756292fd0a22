package loki

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

func construct(cfg *config.Delivery, log *slog.Logger) (sink.Sink, error) {
	return New(&cfg.Target, &cfg.Loki, cfg.HostName, log)
}

func openLoki(t *testing.T, loki *testloki.Loki, options ...string) *sinktest.Sink {
	t.Helper()
	usual := []string{"sink", "loki", "url", sinktest.Serve(t, loki.ServeHTTP), "stream_rate", "0", "total_rate", "0"}
	return sinktest.Open(t, construct, append(usual, options...)...)
}

func TestStoresEachEventOnce(t *testing.T) {
	for _, compress := range []string{"none", "gzip"} {
		loki := &testloki.Loki{MultiTenant: true}
		s := openLoki(t, loki, "compress", compress, "tenant_id", "a", "late_after", "0", "structured_metadata", "$request['resource'],pod=$kubernetes['pod_name']")
		testlog.Expect(t, "trouble", s.Try(sinktest.Cluster())+s.Try(sinktest.Cluster()), "")
		testlog.ExpectSame(t, testlog.Events(t, loki.Lines()), testlog.Events(t, sinktest.Cluster().Lines()))
		for _, e := range loki.Entries() {
			ev := testlog.Events(t, e.Line)[0]
			testlog.Expect(t, "labels", fmt.Sprint(e.Labels), fmt.Sprintf("map[job:klogtrace kind:%s level:%s node:cp1]", ev["kind"], ev["level"]))
			testlog.Expect(t, "time", e.Time.UTC().Format(time.RFC3339Nano), ev.Get("time"))
			testlog.Expect(t, "metadata", e.Metadata["resource"]+e.Metadata["pod"], ev.Get("request.resource")+"a\"b\\\n")
		}
	}
}

func TestLabels(t *testing.T) {
	for labels, want := range map[string]string{
		"a=b, $kubernetes['pod_name'], $missing, n=$pid": "map[a:b n:1 node:cp1 pod_name:a\"b\\\n]",
		"node=mine":        "map[node:mine]",
		"node=":            "map[job:klogtrace]",
		"m=$message,node=": "map[m:" + strings.Repeat("é", 1024) + "]",
	} {
		loki := new(testloki.Loki)
		testlog.Expect(t, "trouble", openLoki(t, loki, "labels", labels, "late_after", "0").Try(sinktest.Parse(sinktest.Head+strings.Repeat("é", 5000))), "")
		testlog.Expect(t, labels, fmt.Sprint(loki.Entries()[0].Labels), want)
	}
}

func TestLongEventsAreShortened(t *testing.T) {
	var manyKeys strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&manyKeys, " k%d=1", i)
	}
	const marker = "Trace[1]: "
	for name, log := range map[string]string{
		"message": sinktest.Head + strings.Repeat("é", 400_000), "escapes": sinktest.Head + "a" + strings.Repeat("\x01", 200_000), "keys": sinktest.Head + `"m"` + manyKeys.String(),
		"steps": sinktest.Head + marker + "\"x\" (12-May-2026 07:00:00.000) (total time: 1ms):\n" + strings.Repeat(marker+"---\"a\" 1ms (07:00:00.001)\n", 9000),
	} {
		loki, items := new(testloki.Loki), sinktest.Parse(log)
		s := openLoki(t, loki)
		testlog.Expect(t, name, s.Try(items), "")
		got, want := testlog.Events(t, loki.Lines())[0], testlog.Events(t, items.Lines())[0]
		testlog.Expect(t, name, got.Get("problem")+got.Get("id")+got.Get("kubernetes.host"), "too_long"+want.Get("id")+"cp1")
		testlog.ExpectBetween(t, name+": bytes", len(loki.Lines()), 100_000, maxLine+1)
		testlog.ExpectContains(t, s.Warnings, "shortened")
	}
}
