package pipeline

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// oddLines are those that a shortcut could take for plain, or that change how the next line is read.
var oddLines = []string{
	"", "\tgoes on", " > a=1", "no header", "{", "}", "[+]ping ok", "goroutine 1 [running]:", "... frames elided...",
	head + `"opens a value" key=<`, head + "Observed a panic", head, head + "Trace[", "F" + head[1:] + "fatal",
	"I0512 07:00:01.000000 1 a.go:1] flattened I0512 07:00:02.000000 1 a.go:1] twice",
	"same\n" + strings.Replace(head, ":01.", ":59.", 1) + "between\nsame",
	"[pod/a/b] " + head + "prefixed", "stern " + head + "prefixed", "2026-05-12T07:00:01.000000001Z " + head + "stamped",
	"2026-05-12T07:00:01.000000001Z stderr P " + head + "half", "2026-05-12T07:00:01.000000001Z stderr F " + head + "whole",
	`level=info msg="` + head + `wrapped"`, "\x1b[31m" + head + "coloured\x1b[0m",
	head + `Trace[7]: "Get /api" (started: 2026-05-12 07:00:00.1 +0000 UTC m=+1.1) (total time: 900ms):`, "Trace[7]: [500ms] [500ms] old step",
	testlog.AuditWithBodies(20), testlog.AuditWithBodies(20)[:300], testlog.AuditWithBodies(20)[:300] + testlog.AuditWithBodies(20),
}

var shortcutOptions = [][]string{
	nil, {"kinds", "trace,stall"}, {"kinds", "stall"}, {"kinds", "audit,log"}, {"exclude_kinds", "api_added,audit"}, {"min_level", "warning"},
	{"min_duration", "1s"}, {"audit_keep", "slow,failed"}, {"audit_keep", "failed", "keep_raw", "on"}, {"split_flattened", "on"},
	{"min_level", "error", "attributes", "a=b", "drop_keys", "caller"},
}

// mixedLog has runs of lines from the samples, with odd lines and repeats among them.
func mixedLog(random *rand.Rand, samples [][]string) (lines []string) {
	for len(lines) < 400 {
		sample := samples[random.IntN(len(samples))]
		from := random.IntN(len(sample))
		lines = append(lines, sample[from:min(from+random.IntN(30), len(sample))]...)
		for range random.IntN(4) {
			lines = append(lines, oddLines[random.IntN(len(oddLines))])
			lines = append(lines, lines[max(len(lines)-1-random.IntN(4), 0)])
		}
	}
	return lines
}

func TestShortcutsChangeNoByteIDStallOrMetric(t *testing.T) {
	samples := [][]string{testlog.NewGenerator(1, false).Lines(2000), testlog.NewGenerator(1, true).Lines(2000), testlog.Lines(testlog.ClusterB)}
	for _, name := range testlog.Names("logs/incidents/v1.34-v2/a*.log.gz") {
		samples = append(samples, testlog.Lines(name))
	}
	var stalls int
	for seed := range uint64(4 * len(shortcutOptions)) {
		random := rand.New(rand.NewPCG(seed, 0))
		lines := mixedLog(random, samples)
		options := shortcutOptions[int(seed)%len(shortcutOptions)]
		inChunk, withMetrics := random.IntN(4) > 0, random.IntN(2) == 0
		// A carriage return keeps a line off the assembler's shortcut, and Admit keeps it off those of the chain.
		read := func(ending string, admit func(*event.Event) bool) string {
			r := newRig(t, "agent", options...)
			r.Admit = admit
			if !withMetrics {
				r.Metrics = nil
			}
			return r.everythingFrom(lines, ending, inChunk)
		}
		long := strings.Split(read("\r", func(*event.Event) bool { return true }), "\n")
		short := strings.Split(read("", nil), "\n")
		for i := range min(len(long), len(short)) {
			if short[i] != long[i] {
				t.Fatalf("seed %d, options %v: the shortcuts give\n%s\nin place of\n%s", seed, options, short[i], long[i])
			}
			stalls += strings.Count(long[i], `"kind":"stall"`)
		}
		testlog.Expect(t, "lines of output", len(short), len(long))
	}
	if stalls == 0 {
		t.Error("no log had a stall")
	}
}

// everythingFrom returns the events and metrics of some lines, of which one in fifty comes from a second source.
func (r *rig) everythingFrom(lines []string, ending string, inChunk bool) string {
	var origin event.Origin
	var readAt time.Time
	if inChunk {
		origin.Chunk = event.ID{1}
		readAt = testlog.ReadAt
	}
	a := r.NewAssembler(r.Entry)
	for pos, text := range lines {
		line := assemble.Line{Text: text + ending, Time: readAt, Pos: pos, Meta: &origin}
		if pos%50 == 0 {
			line.Source = "second"
		}
		a.Add(&line)
	}
	a.Flush()
	r.Finish(r.stalls.Flush()...)
	testlog.Expect(r.t, "panics", r.reports, "")
	if r.Metrics == nil {
		return string(r.output)
	}
	return string(r.output) + string(r.Metrics.Text())
}

func TestIdenticalLinesOfOneRecordHaveTheirOwnIDs(t *testing.T) {
	events := newRig(t, "").events(event.Origin{Chunk: event.ID{1}}, "same\n"+head+"between\nsame")
	if events[0].Get("id") == events[2].Get("id") {
		t.Errorf("both have the id %s", events[0].Get("id"))
	}
}
