//go:build integration && chaos

package integration

import (
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// The stock output beside ours shows what Fluent Bit itself loses and repeats.
const stockOutput = `
[OUTPUT]
    Name   file
    Match  klog.*
    Path   .
    File   stock.json
    Format plain
`

// installWithStockOutput returns a directory in which conf/both.conf is a shipped config and the stock output.
func installWithStockOutput(t *testing.T, config string) string {
	dir := fluentbit.NewInstall(t)
	testlog.AppendFile(t, filepath.Join(dir, "conf", "both.conf"), "@INCLUDE "+config+"\n"+stockOutput)
	return dir
}

// A chaosStore is a real store that can be frozen, stopped and started again.
type chaosStore struct {
	config, url string
	process     func() *process.Process
	restart     func()
	count       func() int
	events      func() []testlog.Event
}

func TestChaosIntoOpenSearch(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		s := startOpenSearch(t)
		runChaos(t, binary, chaosStore{
			config: "elasticsearch.conf", url: s.url, process: func() *process.Process { return s.Process }, restart: func() { s.launch(s.Cmd) },
			count: func() int { return s.count("klogtrace") }, events: func() []testlog.Event { return s.events("klogtrace") },
		})
	})
}

func TestChaosIntoLoki(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		s := loki.Start(t)
		runChaos(t, binary, chaosStore{
			config: "loki.conf", url: s.URL, process: func() *process.Process { return s.Process }, restart: s.Restart,
			count: func() int { return len(distinctEntries(s)) }, events: func() []testlog.Event { return eventsOf(t, distinctEntries(s)) },
		})
		testlog.Expect(t, "discarded since Loki's last start", s.Discarded(), 0)
	})
}

func runChaos(t *testing.T, binary fluentbit.Binary, s chaosStore) {
	dir, log, g := installWithStockOutput(t, s.config), newLog(t), recentGenerator(10*time.Minute, 200_000)
	start := func() fluentbit.Agent {
		return binary.Start(t, dir, "conf/both.conf", "KLOGTRACE_LOG="+log.Name(), "KLOGTRACE_URL="+s.url)
	}
	lines, agent, random, faults := g.Lines(200_000), start(), rand.New(rand.NewPCG(1, 0)), map[string]int{}
	pause := func() { time.Sleep(time.Duration(500+random.IntN(3000)) * time.Millisecond) }
	written := grow(log, lines, 150*time.Second)
	for round := 0; len(written) == 0; round++ {
		fault := []string{"kill", "reload", "kill", "freeze store", "kill", "reload", "stop store", "kill", "stop", "resume store"}[round%10]
		pause()
		switch fault {
		case "kill":
			agent.Kill()
			agent = start()
		case "stop":
			agent.Stop()
			agent = start()
		case "reload":
			agent.Reload()
		case "freeze store":
			s.process().Signal(syscall.SIGSTOP)
			time.Sleep(12 * time.Second) // longer than timeout
			s.process().Signal(syscall.SIGCONT)
		case "stop store":
			s.process().Stop()
		case "resume store":
			s.restart()
		}
		faults[fault]++
	}
	testlog.Must(t, <-written)
	if s.process().Ended() {
		s.restart()
	}
	for last, quiet := -1, 0; last < g.Entries && quiet < 12; quiet++ {
		time.Sleep(10 * time.Second)
		if count := s.count(); count != last {
			last, quiet = count, 0
		}
	}
	agent.Stop()

	lost, extra, repeated := compareWithStock(t, lines, filepath.Join(dir, "stock.json"))
	stored := testlog.Entries(s.events())
	t.Logf("%d lines, %d entries, faults %v: %d stored, %d traces of %d; the stock output lost %d lines and repeated %d",
		len(lines), g.Entries, faults, len(stored), len(testlog.Where(stored, "kind", "trace")), g.Traces, len(lost), repeated)
	if binary.Version() < "v5" {
		lines = asResumed(lines, lost, extra)
	}
	read := testlog.WriteFile(t, "as-read.log", testlog.Join(lines))
	// Without a date in the log, its year is that of the day the test runs.
	testlog.ExpectSame(t, withoutYears(stored), withoutYears(testlog.Entries(host.Parse(t, read))), "id", "tag", "server")
}

// asResumed replaces each line that the stock output lost by the end of it that
// it got instead. An old tail resumes where it last read, even inside a line.
func asResumed(lines, lost, extra []string) []string {
	for _, line := range lost {
		if at := slices.IndexFunc(extra, func(end string) bool { return strings.HasSuffix(line, end) }); at >= 0 {
			lines[slices.Index(lines, line)] = extra[at]
		}
	}
	return lines
}

func withoutYears(events []testlog.Event) []testlog.Event {
	for _, ev := range events {
		if ev["time"] = ev.Get("time")[len("2026"):]; ev.Get("level") == "unknown" {
			delete(ev, "time") // without a header, it depends on who reads the line
		}
	}
	return events
}

// compareWithStock returns the lines that the stock output lacks, those that are not in the log, and how many it repeats.
func compareWithStock(t *testing.T, lines []string, output string) (lost, extra []string, repeated int) {
	surplus := make(map[string]int)
	for _, line := range lines {
		surplus[line]--
	}
	for line := range strings.Lines(testlog.ReadFile(t, output)) {
		// A kill can tear a line, which the next then continues.
		var record struct{ Log string }
		if json.Unmarshal([]byte(line[max(strings.LastIndex(line, `{"log":`), 0):]), &record) != nil {
			continue
		}
		if _, logged := surplus[record.Log]; logged {
			surplus[record.Log]++
		} else {
			extra = append(extra, record.Log)
		}
	}
	for line, n := range surplus {
		if repeated += max(n, 0); n < 0 {
			lost = append(lost, line)
		}
	}
	// An end of a few bytes would fit many lines.
	slices.SortFunc(extra, func(a, b string) int { return len(b) - len(a) })
	return lost, extra, repeated
}

func TestChaosThirtyReloads(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		store, log, g := loki.Start(t), newLog(t), recentGenerator(time.Minute, 30_000)
		lines := g.Lines(30_000)
		agent := startShipping(t, binary, log.Name(), store.URL)
		written := grow(log, lines, time.Minute)
		for range 30 {
			time.Sleep(time.Second)
			agent.Reload()
		}
		testlog.Must(t, <-written)
		awaitEntries(t, store, g.Entries)
		testlog.Expect(t, "exit code", agent.Stop(), 0)
		testlog.ExpectLacks(t, agent.Log(), "had workers")
		expectStored(t, store, lines)
	})
}

func TestChaosReloadWithWorkersIsWarnedOf(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		dir, log := fluentbit.NewInstall(t), testlog.WriteFile(t, "kube-apiserver.log", testlog.Join(clusterB))
		testlog.AppendFile(t, filepath.Join(dir, "conf", "workers.conf"), "@INCLUDE input.conf\n[OUTPUT]\n    Name klogtrace\n    Match *\n    Workers 1\n")
		agent := binary.Start(t, dir, "conf/workers.conf", "KLOGTRACE_LOG="+log)
		agent.Await("an event", func() bool { return strings.Contains(agent.Log(), `"kind":"trace"`) })
		agent.Signal(syscall.SIGHUP)
		agent.Await("the warning", func() bool { return strings.Contains(agent.Log(), "had workers before the reload") })
	})
}
