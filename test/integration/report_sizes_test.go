//go:build integration

package integration

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

// writeEntries writes a large log without holding it.
func writeEntries(t *testing.T, name string, count int, entry func(i int) string) string {
	path := filepath.Join(t.TempDir(), name)
	file, err := os.Create(path)
	testlog.Must(t, err)
	out := bufio.NewWriter(file)
	for i := range count {
		_, _ = out.WriteString(entry(i)) // Flush returns the error
	}
	testlog.Must(t, errors.Join(out.Flush(), file.Close()))
	return path
}

func figuresOfReport(t *testing.T, cmd *exec.Cmd, keys ...string) string {
	var report testlog.Event
	testlog.Must(t, json.Unmarshal([]byte(process.Output(t, cmd)), &report))
	var figures []string
	for _, key := range keys {
		figures = append(figures, report.Get(key))
	}
	return strings.Join(figures, " ")
}

func TestReportCountsEveryRequestOfAFlood(t *testing.T) {
	const requests = 60_000
	for name, gap := range map[string]time.Duration{"in a minute": time.Millisecond, "in a second": time.Second / requests} {
		log := writeEntries(t, "kube-apiserver.log", requests, func(i int) string {
			start := pageDay.Add(time.Hour + time.Duration(i)*gap)
			at := start.Add(5 * time.Second).Format("0102 15:04:05.000000")
			return slowUpdate(i, "kubelet", start, 5*time.Second) +
				fmt.Sprintf(`E%s       1 timeout.go:140] "Post-timeout activity" timeElapsed="1ms" method="PUT" path="/api/v1/namespaces/a/pods/p%d" result=null`+"\n", at, i)
		})
		got := figuresOfReport(t, exec.Command(host.Command, "report", "--json", log), "requests.count", "failed_requests", "request_timeouts")
		testlog.Expect(t, "slow, failed and timed out "+name, got, "60000 60000 60000")
	}
}

func TestPageOfManyAuditRecordsTakesLittleMemory(t *testing.T) {
	const records, mostMiB = 200_000, 400
	log := writeEntries(t, "audit.log", records, func(i int) string {
		start := pageDay.Add(time.Duration(i) * 20 * time.Millisecond)
		took := time.Duration(600+i%3000) * time.Millisecond
		return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%08x-4919-41a1-843b-aee9b578909c","stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/namespaces/team-%d/pods/p%[1]d","verb":"update","user":{"username":"system:node:worker-%[2]d","groups":["system:nodes","system:authenticated"]},`+
			`"sourceIPs":["10.0.0.%[2]d"],"userAgent":"kubelet/v1.33.4 (linux/amd64) kubernetes/74cdb42","responseStatus":{"code":%d},"requestReceivedTimestamp":%q,"stageTimestamp":%q,`+
			`"annotations":{"apiserver.latency.k8s.io/etcd":"%v","apiserver.latency.k8s.io/total":"%[6]v"}}`+"\n",
			i, i%200, []int{200, 504}[i%2], start.Format(time.RFC3339Nano), start.Add(took).Format(time.RFC3339Nano), took)
	})
	cmd := exec.Command(host.Command, "report", "--json", "--html", filepath.Join(t.TempDir(), "page.html"), log)
	testlog.Expect(t, "slow and failed", figuresOfReport(t, cmd, "requests.count", "failed_requests"), "200000 100000")
	peakMiB := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	t.Logf("the peak was %d MiB, in %v of CPU", peakMiB, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	testlog.ExpectBetween(t, "peak MiB", peakMiB, 1, mostMiB)
}
