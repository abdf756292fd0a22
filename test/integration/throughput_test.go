//go:build integration

package integration

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/procfs"
)

// startWithReadmeSection tails the logs of a directory into the README's output, which gets only another url and place for its state.
func startWithReadmeSection(t *testing.T, binary fluentbit.Binary, logs, url, stateRoot string) fluentbit.Agent {
	_, section, _ := strings.Cut(testlog.ReadRoot("README.md"), "[OUTPUT]")
	section, _, _ = strings.Cut(section, "```")
	section = regexp.MustCompile(`http://\S+`).ReplaceAllString(section, url)
	section = regexp.MustCompile(`(?m)^\s*state_dir .*$`).ReplaceAllString(section, "") // the test must not write to the machine's own
	dir := fluentbit.NewInstall(t)
	testlog.AppendFile(t, filepath.Join(dir, "conf", "readme.conf"), "@INCLUDE input.conf\n[OUTPUT]"+section)
	return binary.Start(t, dir, "conf/readme.conf", "KLOGTRACE_LOG="+filepath.Join(logs, "*.log"), statedir.RootVariable+"="+stateRoot)
}

// writeAudit appends records of the present moment at a steady rate. The samples come from an idle
// lab, so each gets a selector that makes its event a kilobyte, as in a real cluster.
func writeAudit(log *os.File, records, aSecond int) error {
	selector := "?labelSelector=" + strings.Repeat("app.kubernetes.io%2Fname%3Dcheckout%2C", 10) + `tier","verb":`
	g, out, began := testlog.NewAuditGenerator(1), bufio.NewWriterSize(log, 1<<20), time.Now()
	for i := range records {
		due := began.Add(time.Duration(i) * time.Second / time.Duration(aSecond))
		if time.Until(due) > 50*time.Millisecond {
			if err := out.Flush(); err != nil {
				return err
			}
			time.Sleep(time.Until(due))
		}
		g.Now = due.UTC()
		_, _ = out.WriteString(strings.Replace(g.Next(), `","verb":`, selector, 1) + "\n") // Flush returns the error
	}
	return out.Flush()
}

// delayOfAnError logs one, and returns how long it takes until a query finds it.
func delayOfAnError(t *testing.T, store *loki.Server, log string) time.Duration {
	began := time.Now()
	message := fmt.Sprint("etcdserver: request timed out at ", began.UnixNano())
	testlog.AppendFile(t, log, began.UTC().Format("E0102 15:04:05.000000")+"       1 status.go:71] "+message+"\n")
	testlog.Eventually(t, "the error", 5*time.Minute, func() bool {
		time.Sleep(250 * time.Millisecond)
		return len(store.QuerySince(fmt.Sprintf(`{job="klogtrace", level="error"} |= %q`, message), began.Add(-time.Second))) > 0
	})
	return time.Since(began)
}

func TestTheReadmesSectionStoresABusyAuditLog(t *testing.T) {
	if fluentbit.All() == nil {
		t.Skip(fluentbit.Missing)
	}
	runThroughput(t, 3000, 5)
}

// runThroughput logs audit records and a few errors, and checks that Loki stores them all.
// It returns how long an error took at most, and the agent's log.
func runThroughput(t *testing.T, aSecond, seconds int) (longestDelay time.Duration, agentLog string) {
	store, logs, stateRoot, records := loki.Start(t), t.TempDir(), t.TempDir(), seconds*aSecond
	serverLog := filepath.Join(logs, "kube-apiserver-cp1_kube-system_kube-apiserver-0a.log")
	testlog.AppendFile(t, serverLog, "")
	audit, err := os.Create(filepath.Join(logs, "kube-apiserver-cp1_kube-system_kube-apiserver-audit.log"))
	testlog.Must(t, err)
	defer func() { _ = audit.Close() }()
	agent := startWithReadmeSection(t, fluentbit.All()[0], logs, store.URL, stateRoot)
	agent.Await("the start", func() bool { return agent.Starts() > 0 })

	began, written := time.Now().Add(-time.Second), make(chan error, 1)
	go func() { written <- writeAudit(audit, records, aSecond) }()
	var errorLines, largestState int
	for ; len(written) == 0; errorLines++ {
		time.Sleep(5 * time.Second)
		longestDelay = max(longestDelay, delayOfAnError(t, store, serverLog))
		largestState = max(largestState, testlog.BytesUnder(t, stateRoot))
	}
	testlog.Must(t, <-written)
	ended := time.Now()
	testlog.Eventually(t, "every record", 30*time.Minute, func() bool {
		time.Sleep(2 * time.Second)
		return int(store.Metric("loki_distributor_lines_received_total")) >= records+errorLines
	})
	pid := agent.Process.Process.Pid
	caughtUp, memory, cpu := time.Since(ended), procfs.MiB(pid, "VmHWM"), procfs.CPU(pid)
	testlog.Expect(t, "exit code", agent.Stop(), 0)

	stored := store.Count(`{job="klogtrace", kind="audit"}`, began, ended.Add(time.Minute))
	t.Logf("%d of %d records of %d bytes stored as %.0f bytes each, the last %v after the log ended; %d errors, each within %v; state_dir reached %d MiB, and the agent %.0f MiB and %v of CPU",
		stored, records, testlog.BytesUnder(t, logs)/records, store.Metric("loki_distributor_bytes_received_total")/float64(records),
		caughtUp.Round(time.Second), errorLines, longestDelay.Round(100*time.Millisecond), largestState>>20, memory, cpu.Round(time.Second))
	most := records
	if strings.Contains(agent.Log(), "will be tried again") {
		most += records / 100 // Loki can count a repeated entry twice
	}
	testlog.ExpectBetween(t, "stored", stored, records, most)
	testlog.Expect(t, "loki_discarded_samples_total", store.Discarded(), 0)
	testlog.ExpectLacks(t, store.Get(`/loki/api/v1/labels`), "__stream_shard__")
	return longestDelay, agent.Log()
}
