//go:build integration

package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// These tests need no server, but take too long for make test.

func init() {
	*seeds = 300
	chunkSizes = append(chunkSizes, 1, 3, 7, 10_000)
}

func TestALongIncidentIsShippedEveryTenMinutes(t *testing.T) {
	n := newNode(t)
	n.run(11*time.Minute, full)
	n.expectTold("etcd_space opened, etcd_space ongoing", 1)
}

func TestAHundredClustersStayApart(t *testing.T) {
	n := newNode(t, "labels", "cluster=$record['cluster']")
	for range 25 {
		for cluster := range 101 {
			n.cluster = fmt.Sprint("c", cluster)
			n.flush(Done, n.second(n.time, cluster != 7 && cluster < 99))
		}
		n.wait(time.Second)
	}
	n.expectTold("etcd_space opened, etcd_space opened", 2)
	opened := testlog.Where(n.events(), "incident.transition", "opened")
	testlog.Expect(t, "clusters", testlog.Column(opened, "incident.cluster")+", "+testlog.Column(opened, "record.cluster"), "c7 c99, c7 c99")
	testlog.ExpectContains(t, n.log.String()+string(n.metrics.Text()), "too many clusters", `{reason="too_many_clusters"} 100`+"\n")
}

func TestEntriesPastTheLimitsKeepEveryLine(t *testing.T) {
	endless, value, open := blockOf("1")[:1], []string{head + `"m" k=<`}, []string(nil)
	for i := range 25_000 {
		endless = append(endless, blockOf("1")[1])
		value = append(value, "\tx")
		open = append(open, blockOf(fmt.Sprint(i))[i%2*3])
	}
	for name, lines := range map[string][]string{"one endless block": endless, "one endless value": value, "many half blocks": open} {
		for _, size := range []int{900, 12_000} {
			events, kept, ids := throughPlugin(t, testlog.Chunks(lines, size)), 0, map[string]bool{}
			for _, ev := range events {
				kept += strings.Count(ev.Get("raw"), "\n") + 1
				ids[ev.Get("id")] = true
				if problem := ev.Get("problem"); problem == "" || name != "many half blocks" && problem != "too_long" {
					t.Fatalf("%s in chunks of %d: problem %q", name, size, problem)
				}
			}
			testlog.Expect(t, name+" lines and ids", [2]int{kept, len(ids)}, [2]int{len(lines), len(events)})
		}
	}
}

func TestSecondHalfMayComeFirst(t *testing.T) {
	for _, lines := range [][]string{testlog.Lines(testlog.ClusterB), awkward("logs/lab/v1.17.log"), awkward("logs/lab/v1.34.log")} {
		want := testlog.Entries(throughPlugin(t, testlog.Chunks(lines, len(lines))))
		for cut, line := range lines {
			if strings.HasPrefix(line, "Trace[") {
				got := throughPlugin(t, [][]byte{testlog.Chunk(cut, lines[cut:]...), testlog.Chunk(0, lines[:cut]...)})
				testlog.ExpectSame(t, testlog.Entries(got), want)
			}
		}
	}
}

func TestCutsDoNotMatterInAnyForm(t *testing.T) {
	lines := slices.Concat(awkward("logs/lab/v1.17.log"), awkward("logs/lab/v1.34.log"),
		testlog.Lines("logs/forms/values-and-look-alikes.log")[:4])
	for name, form := range testlog.Forms {
		t.Run(name, func(t *testing.T) {
			wrapped := testlog.Wrap(lines, form)
			want := throughPlugin(t, testlog.Chunks(wrapped, len(wrapped)))
			testlog.Expect(t, "whole", len(testlog.Where(want, "problem", "")), len(want))
			for _, size := range []int{1, 2, 5} {
				r := newRig(t)
				for _, chunk := range testlog.Chunks(wrapped, size) {
					r.store.Down = true
					r.Flush(t.Context(), "tag", chunk)
					r.store.Down = false
					r.flush(Done, chunk)
				}
				r.Close()
				testlog.ExpectSame(t, testlog.Entries(r.events()), testlog.Entries(want))
			}
		})
	}
}

func TestFullCarryOver(t *testing.T) {
	r := newRig(t)
	chunkOfHeads := func(n int) []byte {
		var lines []string
		for i := range 1000 {
			lines = append(lines, blockOf(fmt.Sprint(n*1000 + i))[0])
		}
		return testlog.Chunk(0, lines...)
	}
	for n := range 10 {
		r.flush(Done, chunkOfHeads(n))
	}
	r.store.Down = true
	r.flush(Done, chunkOfHeads(10))
	r.flush(Retry, chunkOfHeads(11), chunkOfHeads(12))
	testlog.ExpectContains(t, string(r.metrics.Text()), "klogtrace_carry_over_entries 11000\n")
	r.store.Down = false
	r.wait(time.Second)
	r.flush(Done, chunkOfHeads(12), chunkOfHeads(11), chunkOfHeads(10))
	testlog.Expect(t, "the oldest were closed", r.events()[2999].Get("trace.number"), "2999")
	r.Close()
	testlog.Expect(t, "events", len(r.events()), 13_000)
}

func TestAChunkWithMoreEventsThanFitIsSentInPortions(t *testing.T) {
	var lines []string
	for i := range 300 {
		lines = append(lines, fmt.Sprint(head, i))
	}
	chunk := testlog.Record(testlog.ReadAt, testlog.Map{"log", testlog.Join(lines), "wide", strings.Repeat("k", 100_000)})
	r := newRig(t)
	r.store.Gate = func(context.Context, []*sink.Item) error {
		if r.store.Requests == 12 {
			return sinktest.ErrDown
		}
		return nil
	}
	r.flush(Retry, chunk)
	r.flush(Done, chunk)
	testlog.Expect(t, "each once, in order", testlog.Column(r.events(), "message"), strings.ReplaceAll(strings.Join(lines, " "), head, ""))
	testlog.ExpectContains(t, string(r.metrics.Text()), `klogtrace_events_total{kind="log",level="info"} 300`)
}

func TestSimulationNoticesABrokenCarryOver(t *testing.T) {
	dir, noticed := t.TempDir(), 0
	for seed := range uint64(20) {
		s := newScenario(2 * seed)
		s.sabotage = func(stateFile string) { _ = os.Remove(stateFile) }
		if _, _, err := s.check(t, dir); err != nil {
			noticed++
		}
	}
	if noticed < 10 {
		t.Errorf("losing the state at each restart went unnoticed in %d runs of 20", 20-noticed)
	}
}

// awkward keeps the blocks from the first with an awkward User-Agent on.
func awkward(name string) []string {
	lines := aroundTraces(name)
	return lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "awkward-get") }):]
}

// rootsByReport returns the causes that an engine finds when it is given the logs as the command does.
func rootsByReport(t *testing.T, logs []*recordedLog) string {
	engine := diagnose.New(diagnose.Options{})
	for _, log := range logs {
		chain := pipeline.NewChain(&load(t).Pipeline, "", pipeline.Ends{
			Output: engine.Observe, Stalls: func(stall.Wait) []*event.Event { return nil }, Panicked: func(report string) { t.Error(report) },
		})
		assembler := chain.NewAssembler(chain.Entry)
		origin := &event.Origin{Tag: log.tag, Server: event.ServerOfTag(log.tag)}
		for i, line := range log.lines {
			assembler.Add(&assemble.Line{Source: log.tag, Text: line, Time: log.times[i], Meta: origin})
		}
		assembler.Flush()
	}
	result, err := engine.Finish()
	testlog.Must(t, err)
	var causes []string
	for _, inc := range result.Incidents {
		if inc.Severity != diagnose.Notice && inc.CausedBy == "" {
			causes = append(causes, string(inc.Cause))
		}
	}
	slices.Sort(causes)
	return strings.Join(slices.Compact(causes), " ")
}

func TestOneAgentFindsTheRootsThatTheReportDoes(t *testing.T) {
	for _, run := range []string{"v1.33", "v1.34"} {
		logs := recordedLogs(run, "*")
		want := rootsByReport(t, logs)
		testlog.ExpectBetween(t, "causes in "+run, len(strings.Fields(want)), 3, 30)
		first := logs[0].times[0]
		for _, c := range []struct{ late, lasting time.Duration }{{0, 15 * time.Minute}, {24 * time.Hour, time.Second}} {
			r := newReplay(t, recordedLogs(run, "*"), first.Add(c.late))
			r.playUntil(r.time.Add(c.lasting))
			r.Close()
			testlog.Expect(t, fmt.Sprintf("roots in %s, read %v later for %v, with the log %q", run, c.late, c.lasting, &r.log), r.causes(), want)
		}
	}
}
