package agent

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// aroundTraces keeps the blocks of a lab log, and a few other entries.
func aroundTraces(name string) []string {
	lines := testlog.Lines(name)
	start := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Trace[") })
	return slices.DeleteFunc(lines[start:], func(line string) bool {
		return !strings.Contains(line, "Trace[") && !strings.Contains(line, "second-line") && !strings.Contains(line, "webhook")
	})
}

// The tag integration adds more.
var chunkSizes = []int{2, 41}

func TestAnyChunkSizeGivesTheEventsOfTheCommand(t *testing.T) {
	logs := map[string][]string{}
	for _, name := range append(testlog.Names("logs/cluster/*"), testlog.Names("logs/forms/*")...) {
		logs[name] = testlog.Lines(name)
	}
	for _, name := range []string{"logs/lab/v1.17.log", "logs/lab/v1.25.log", "logs/lab/v1.34.log", "logs/lab/v1.34-json.log"} {
		logs[name] = aroundTraces(name)
	}
	for name, lines := range logs {
		t.Run(name, func(t *testing.T) {
			want := throughStream(t, testlog.Join(lines), "year", "2026")
			for _, size := range chunkSizes {
				got := throughPlugin(t, testlog.Chunks(lines, size), "year", "2026")
				if strings.Contains(name, "forms") { // some lines have no time of their own
					testlog.ExpectSame(t, got, want, "id", "time")
					continue
				}
				testlog.ExpectSame(t, got, want, "id")
				testlog.Expect(t, "order", testlog.Column(got, "message"), testlog.Column(want, "message"))
			}
		})
	}
}

func TestOldBlockWaitsForStepsThatALaterChunkOvertook(t *testing.T) {
	lines := testlog.Lines("logs/forms/v1.13-url-in-name.log")
	chunks := [][]byte{testlog.Chunk(0, lines[:2]...), testlog.Chunk(4, lines[4:]...), testlog.Chunk(2, lines[2:4]...)}
	testlog.ExpectSame(t, throughPlugin(t, chunks), throughPlugin(t, testlog.Chunks(lines, 100)))
}

func TestSourcesStayApartAcrossACut(t *testing.T) {
	var chunks [][]byte
	for _, line := range blockOf("1") {
		var chunk []byte
		for _, pod := range []string{"a", "b"} {
			chunk = append(chunk, testlog.Record(testlog.ReadAt, testlog.Map{"log", line, "kubernetes", testlog.Map{"pod_name", pod}})...)
		}
		chunks = append(chunks, chunk)
	}
	events := throughPlugin(t, chunks)
	testlog.Expect(t, "pods", testlog.Column(events, "kubernetes.pod_name")+testlog.Column(events, "problem"), "a b ")
	testlog.ExpectLacks(t, events[0].Get("id"), events[1].Get("id"))
}

func TestReReadDropsTheHeldHalf(t *testing.T) {
	block := blockOf("1")
	for _, again := range [][][]byte{{testlog.Chunk(9, block...)}, {testlog.Chunk(9, block[:3]...), testlog.Chunk(12, block[3])}, {testlog.Chunk(9, block[0]), testlog.Chunk(2, block[2:]...)}} {
		events := throughPlugin(t, append([][]byte{testlog.Chunk(0, block[:2]...)}, again...))
		testlog.ExpectSame(t, events, throughPlugin(t, testlog.Chunks(block, 4)))
	}
}

func TestIdenticalLinesHaveIDsOfTheirOwn(t *testing.T) {
	lines := []string{head + "x", head + "x", "bare", "bare", head + "x"}
	for _, events := range [][]testlog.Event{throughPlugin(t, testlog.Chunks(lines, 5)), throughStream(t, testlog.Join(lines))} {
		testlog.Expect(t, "ids", len(slices.Compact(slices.Sorted(strings.FieldsSeq(testlog.Column(events, "id"))))), 5)
	}
}

func TestFragmentsNearestTheEndsAreHeld(t *testing.T) {
	var lines []string
	for i := range 3000 {
		lines = append(lines, blockOf(fmt.Sprint(i))[0])
	}
	r := newRig(t)
	r.flush(Done, testlog.Chunk(0, lines...))
	testlog.Expect(t, "sent at once", len(testlog.Where(r.events(), "problem", "incomplete")), 2000)
	r.flush(Done, testlog.Chunk(0, blockOf("0")[3], blockOf("2999")[3]))
	testlog.Expect(t, "joined", testlog.Column(testlog.Where(r.events(), "problem", ""), "trace.number"), "0 2999")
}

// FuzzCuts puts a mark in a log, and looks for it in the events.
func FuzzCuts(f *testing.F) {
	for _, name := range testlog.Names("logs/forms/*") {
		for i, form := range []string{"plain", "cri-partial", "stern"} {
			f.Add(testlog.Join(testlog.Wrap(testlog.Lines(name), testlog.Forms[form])), uint8(len(name)), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, log string, size, markedLine uint8) {
		// Docker's JSON can spell the mark, and has text outside its lines.
		if strings.Contains(log, `"log"`) {
			t.Skip()
		}
		const mark = "%"
		lines := strings.Split(strings.ReplaceAll(log, mark, ""), "\n")
		lines[int(markedLine)%len(lines)] += " " + mark
		kept := 0
		for _, ev := range throughPlugin(t, testlog.Chunks(lines, int(size%5)+1), "keep_raw", "on") {
			kept += strings.Count(ev.Get("raw"), mark)
		}
		testlog.Expect(t, "events with the mark", kept, 1)
	})
}
