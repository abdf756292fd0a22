package agent

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var seeds = flag.Uint64("seeds", 12, "how many runs the simulation makes")

// entryPool is entries of every sort that a cut can fall in, in the order of a log.
var entryPool = sync.OnceValue(func() (pool [][]string) {
	mixed, traces := testlog.NewGenerator(1, false), testlog.NewGenerator(2, true)
	traces.Traces = 1000
	for i := range 400 {
		header := fmt.Sprintf("I0301 00:00:00.%06d       1 a.go:1] ", i)
		marker := fmt.Sprintf("Trace[%d]: ", i)
		pool = append(pool, mixed.Next(), traces.Next(), [][]string{
			{header + `"m" k=<`, fmt.Sprint("\tvalue ", i), fmt.Sprintf(" > n=%d", i)},
			{
				header + marker + `"Get" url:/api/v1/nodes/a`, fmt.Sprintf("b%d,user-agent:k,client:1 (01-Mar-2026 00:00:00.000) (total time: 9ms):", i),
				marker + "[9ms] [9ms] END",
			},
			{header + marker + `"x" (started: 2026-03-01 00:00:00 +0000 UTC) (total time: 1s):`, marker + "[0.4s] [0.4s] a", marker + "[0.99s] [0.5s] b"},
			{header + "before", fmt.Sprint("no header ", i)},
			{
				header + "Observed a panic", fmt.Sprintf("goroutine %d [running]:", i), fmt.Sprintf("main.run(0x%x)", i), fmt.Sprintf("\t/src/main.go:%d +0x1d", i),
				fmt.Sprintf("created by main.start%d", i), fmt.Sprintf("\t/src/start.go:%d +0x2e", i),
			},
		}[i%5])
	}
	return pool
})

type simChunk struct {
	tag  string
	data []byte
}

// A scenario is one seed's log, cuts and faults.
type scenario struct {
	random          *rand.Rand
	lines           map[string]bool
	chunks          []simChunk
	reorders, kills bool
	// options give some a queue, and some of those a small one.
	options []string
	queued  bool
	// The target fails on any request with poison, until the end. It refuses each event with bad.
	poison, bad string
	fillsDisk   bool
	// metFullDisk says that the run has had refused events and no room for them.
	metFullDisk bool
	sabotage    func(stateFile string)
}

func newScenario(seed uint64) *scenario {
	s := &scenario{random: rand.New(rand.NewPCG(seed, 7)), lines: map[string]bool{}, reorders: seed%3 == 0, kills: seed%2 == 0}
	s.options = []string{"keep_raw", "on"}
	if s.queued = seed%5 < 3; s.queued {
		// The sender's pauses take time, during which no fragment should expire.
		s.options = append(s.options, "sink", "loki", "trace_timeout", "30m")
	}
	switch {
	case seed%5 == 0:
		s.options = append(s.options, "queue_limit", "3K")
	case seed%7 < 2:
		s.poison = []string{`"message":"m"`, `"message":"before"`}[seed%7]
	case seed%7 < 5:
		s.bad = `"message":"before"`
		s.fillsDisk = s.queued && seed%7 > 2
	}
	from := s.random.IntN(len(entryPool()) - 60)
	var perTag [2][]simChunk
	for i, tag := range []string{"a", "b"} {
		perTag[i] = s.cut(tag, entryPool()[from+30*i:][:5+s.random.IntN(25)])
	}
	for len(perTag[0])+len(perTag[1]) > 0 {
		if i := s.random.IntN(2); len(perTag[i]) > 0 {
			s.chunks, perTag[i] = append(s.chunks, perTag[i][0]), perTag[i][1:]
		}
	}
	return s
}

// cut cuts anywhere. Where chunks are reordered, it cuts a block at most once
// and before a Trace line, as far as the promise goes.
func (s *scenario) cut(tag string, entries [][]string) (chunks []simChunk) {
	form := testlog.Forms[[]string{"plain", "journald", "cri", "cri-partial"}[s.random.IntN(4)]]
	if s.reorders {
		form = testlog.Forms["plain"]
	}
	var open []string
	position, rarity := 0, 1+s.random.IntN(12)
	closeChunk := func() {
		chunks = append(chunks, simChunk{tag, testlog.Chunk(position, open...)})
		position, open = position+len(open), nil
	}
	for _, entry := range entries {
		wasCut := false
		for i, line := range testlog.Wrap(entry, form) {
			if allowed := !s.reorders || i == 0 || !wasCut && strings.HasPrefix(line, "Trace["); allowed && open != nil && s.random.IntN(rarity) == 0 {
				closeChunk()
				wasCut = i > 0
			}
			open = append(open, line)
		}
		for _, line := range entry {
			s.lines[line] = true
		}
	}
	closeChunk()
	return chunks
}

// byID returns what a store that drops repeats would hold.
func (s *scenario) byID(stored string) (events map[string]string, repeated int, err error) {
	events = map[string]string{}
	for line := range strings.Lines(stored) {
		if strings.Contains(line, `"kind":"stall"`) && (s.kills || s.reorders) {
			continue
		}
		id := rawjson.Lookup(line, "id")
		if earlier, seen := events[id]; seen && earlier != line {
			return nil, 0, fmt.Errorf("a repeat differs:\n%s%s", earlier, line)
		} else if seen {
			repeated++
		}
		events[id] = line
	}
	return events, repeated, nil
}

// check compares a run with faults to one without, and that to the log.
func (s *scenario) check(t *testing.T, dir string) (events, repeated int, err error) {
	testlog.Must(t, os.RemoveAll(dir))
	// The directory gives both runs the same agent.
	clean := newRig(t, "state_dir", dir, "keep_raw", "on")
	for _, chunk := range s.chunks {
		clean.Flush(context.Background(), chunk.tag, chunk.data)
	}
	clean.wait(time.Minute)
	clean.Close()
	testlog.Must(t, os.Remove(filepath.Join(dir, "state")))
	want, _, _ := s.byID(clean.store.Lines())
	lines := 0
	for _, line := range want {
		if raw := rawjson.Lookup(line, "raw"); raw != "" {
			lines += strings.Count(rawjson.Text(raw), "\n") + 1
		}
		if rawjson.Lookup(line, "problem") != "" {
			return 0, 0, fmt.Errorf("without faults: %s", line)
		}
	}
	if lines != len(s.lines) {
		return 0, 0, fmt.Errorf("without faults, %d of %d lines are stored", lines, len(s.lines))
	}
	host := newSimHost(t, s, dir)
	stored, err := host.run()
	if err != nil {
		return 0, 0, err
	}
	got, repeated, err := s.byID(stored)
	// Only a refused event may be lost, only to make room for a chunk, and it must be counted.
	lost := host.metric("klogtrace_lost_events_total")
	if lost > 0 && !host.hasAskedForRoom {
		return 0, 0, fmt.Errorf("%d events are counted as lost", lost)
	}
	for id, line := range want {
		if lost > 0 && got[id] == "" && strings.Contains(line, s.bad) {
			delete(want, id)
			lost--
		}
	}
	s.metFullDisk = host.refusedOnFullDisk
	if err == nil && !maps.Equal(got, want) {
		extra := maps.Clone(got)
		maps.DeleteFunc(extra, func(id, line string) bool { return want[id] == line })
		maps.DeleteFunc(want, func(id, line string) bool { return got[id] == line })
		err = fmt.Errorf("missing %v\nextra %v", want, extra)
	}
	return len(got), repeated, err
}

func TestSimulation(t *testing.T) {
	dir, events, repeats, fullDisks := t.TempDir(), 0, 0, 0
	for seed := range *seeds {
		s := newScenario(seed)
		stored, repeated, err := s.check(t, dir)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		events += stored
		repeats += repeated
		if s.metFullDisk {
			fullDisks++
		}
	}
	if fullDisks == 0 && *seeds >= 100 {
		t.Errorf("none of %d runs had refused events on a full disk", *seeds)
	}
	t.Logf("%d seeds: %d events; %d repeats, all identical; %d runs with refusals on a full disk", *seeds, events, repeats, fullDisks)
}

// Whatever fails, the whole records, the samples and the summaries add up to the requests of the log.
func TestSimulationOfSummaries(t *testing.T) {
	dir := t.TempDir()
	for seed := range *seeds {
		s := newScenario(seed)
		s.options = append(s.options, "keep_raw", "off", "audit_keep", "slow,failed")
		s.poison, s.bad, s.fillsDisk, s.chunks = "", "", false, nil
		var lines []string
		for at := time.Duration(0); at < 3*time.Minute; at += 20 * time.Second {
			lines = append(lines, testlog.AuditRequest{At: at}.Repeated(1+s.random.IntN(8), 2*time.Second)...)
			lines = append(lines, testlog.AuditRequest{At: at + 19*time.Second, Status: 429}.Repeated(s.random.IntN(6), time.Millisecond)...)
		}
		for _, chunk := range testlog.Chunks(lines, 2+s.random.IntN(9)) {
			s.chunks = append(s.chunks, simChunk{"audit", chunk})
		}
		testlog.Must(t, os.RemoveAll(dir))
		stored, err := newSimHost(t, s, dir).run()
		if err == nil {
			_, _, err = s.byID(stored)
		}
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		testlog.Expect(t, fmt.Sprint("requests, with seed ", seed), testlog.RequestsIn(testlog.Events(t, stored)), len(lines))
	}
}
