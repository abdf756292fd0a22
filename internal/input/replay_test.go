package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestOurOwnEventsComeBackUnchanged(t *testing.T) {
	written := string(readContent(t, cp2+testlog.Join(strings.Split(incidentLog("audit"), "\n")[:40])).lines)
	events := strings.Split(strings.TrimSpace(written), "\n")
	wrapped := func(separator string, wrap func(i int, event string) string) string {
		var rows []string
		for i, event := range events {
			rows = append(rows, wrap(i, event))
		}
		return strings.Join(rows, separator)
	}
	for name, content := range map[string]string{
		"parse":          written,
		"with repeats":   written + written,
		"rejected.jsonl": wrapped("\n", func(_ int, event string) string { return `{"reason":"too old","event":` + event + "}" }),
		"Elasticsearch": `{"hits":{"hits":[` + wrapped(",", func(_ int, event string) string {
			return `{"_id":"x","_source":` + strings.Replace(event, `"time"`, `"@timestamp"`, 1) + "}"
		}) + "]}}",
		"Loki": `{"data":{"result":[{"stream":{"node":"n"},"values":[` + wrapped(",", func(i int, event string) string {
			return fmt.Sprintf(`["%d",%s]`, 1798230600000000000+i, quoted(event))
		}) + "]}]}}",
		"Grafana's CSV": "Time,Line,id,kind,level\n" + wrapped("", func(i int, event string) string {
			return csvLine(',', "2026-12-25 20:30:00", event, fmt.Sprint(i), "trace", "info")
		}),
		"logcli": wrapped("\n", func(_ int, event string) string { return `2026-12-25T20:30:00Z {kind="trace"} ` + event }),
	} {
		expectText(t, name, string(readContent(t, content).lines), written)
	}
	testlog.Expect(t, "filters apply", len(readContent(t, written, "kinds", "stall").events(t)), 5)
}

func TestAReportNamesTheServerOfAnOldEvent(t *testing.T) {
	var old []string
	for i, keys := range []string{
		`"tag":"kube.x","kubernetes":{"host":"n1","pod_name":"api-1"}`, `"tag":"logs/cp-2.log"`,
		`"tag":"kube.var.log.containers.api-3_kube-system_c-0f.log"`, `"tag":"kube.apiserver"`,
	} {
		old = append(old, fmt.Sprintf(`{"time":"2026-12-25T07:00:01Z","id":"%032d","kind":"log","level":"info",%s}`, i+1, keys))
	}
	got := new(outcome).read(t.Context(), t, Request{Files: []string{testlog.WriteFile(t, "old", testlog.Join(old))}, ForReport: true})
	testlog.Expect(t, "servers", strings.TrimSpace(testlog.Column(got.events(t), "server")), "api-1 cp-2 api-3")
}

func TestAnAlteredEventMakesAGap(t *testing.T) {
	written := string(readContent(t, cp2).lines)
	got := readContent(t, strings.Replace(written, `"time":"2026-12-25T21:10`, `"time":"2026-12-25 21:10`, 1))
	testlog.Expect(t, "gaps", len(got.Gaps), 1)
	testlog.ExpectContains(t, got.Gaps[0], `its time "2026-12-25 21:10`)
	testlog.Expect(t, "events", len(got.events(t)), strings.Count(written, "\n"))
}
