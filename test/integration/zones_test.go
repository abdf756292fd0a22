//go:build integration

package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/loki"
)

// Each log has a backlog of several chunks that spans half an hour, and then live lines. A line's text is its true time.
func TestPlainLogsInOtherZonesAreStoredWithTheirTrueTimes(t *testing.T) {
	const backlog, live = 60_000, 20
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		store := loki.Start(t)
		for i, c := range []struct{ log, agent string }{
			{"Africa/Johannesburg", "Africa/Johannesburg"}, {"Africa/Johannesburg", "UTC"},
			{"America/Bogota", "America/Bogota"}, {"America/Bogota", "UTC"},
			{"UTC", "Africa/Johannesburg"},
		} {
			zone, err := time.LoadLocation(c.log)
			testlog.Must(t, err)
			lineAt := func(at time.Time) string {
				return fmt.Sprintf("%s       1 a.go:1] case-%d %d\n", at.In(zone).Format("I0102 15:04:05.000000"), i, at.UnixMicro())
			}
			var old strings.Builder
			for n, now := backlog, time.Now(); n > 0; n-- {
				old.WriteString(lineAt(now.Add(-time.Duration(n) * 30 * time.Millisecond)))
			}
			log := testlog.WriteFile(t, "kube-apiserver.log", old.String())
			testlog.AppendFile(t, log, lineAt(time.Now()))
			agent := binary.Start(t, fluentbit.NewInstall(t), "conf/loki.conf", "KLOGTRACE_LOG="+log, "KLOGTRACE_URL="+store.URL, "TZ="+c.agent)
			for range live - 1 {
				time.Sleep(200 * time.Millisecond)
				testlog.AppendFile(t, log, lineAt(time.Now()))
			}
			agent.Await("every line", func() bool {
				time.Sleep(time.Second)
				return int(store.Metric("loki_distributor_lines_received_total")) >= (i+1)*(backlog+live)
			})
			agent.Stop()

			rows := store.Query(fmt.Sprintf(`{job="klogtrace"} |= "case-%d "`, i))
			right := 0
			for _, row := range rows {
				if strings.Contains(row.Line, " "+strconv.FormatInt(row.Time.UnixMicro(), 10)+`"`) {
					right++
				}
			}
			testlog.Expect(t, fmt.Sprintf("lines of a log in %s with their true time, read in %s", c.log, c.agent), right, backlog+live)
		}
		testlog.Expect(t, "discarded", store.Discarded(), 0)
	})
}
