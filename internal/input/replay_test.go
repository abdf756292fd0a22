package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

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
