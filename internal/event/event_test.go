package event

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// encodeAll passes emit the raw text and JSON of each entry.
func encodeAll(split parser.Split, lines []assemble.Line, emit func(raw string, line []byte)) {
	opts := parser.Options{Split: split, Year: 2026}
	p, origin := parser.NewParser(opts), &Origin{Tag: "kube.apiserver"}
	var ids IDs
	var enc Encoder
	var line []byte
	a := assemble.New(assemble.Options{Split: assemble.Split(split)}, func(e *assemble.Entry) {
		ev := Event{Event: p.Parse((*parser.Entry)(e)), Origin: origin}
		ev.ID = ids.OfEntry(e, ev.Event, origin)
		line = enc.Append(line[:0], &ev)
		emit(e.Raw(), line)
	})
	for i := range lines {
		if a.Add(&lines[i]); lines[i].Pos%7 == 1 {
			a.Release(func(*assemble.Entry) bool { return false })
		}
	}
	a.Flush()
}

// The README's example is a promise: its keys, their order, and its id.
func TestEventOfTheReadme(t *testing.T) {
	readme := testlog.ReadRoot("README.md")
	_, block, _ := strings.Cut(readme, "```text\n")
	block, _, _ = strings.Cut(block, "```")
	_, shown, _ := strings.Cut(readme, "```json\n")
	shown, _, _ = strings.Cut(shown, "```")
	var want bytes.Buffer
	testlog.Must(t, json.Compact(&want, []byte(shown)))
	var got string
	encodeAll(parser.SplitAuto, []assemble.Line{{Text: block}}, func(_ string, line []byte) { got += string(line) })
	testlog.Expect(t, "event", got, want.String()+"\n")
}

func TestRepeatsAreCountedInAnyOrder(t *testing.T) {
	for _, disorder := range []int{1, 5, 1000} {
		random, want := rand.New(rand.NewPCG(1, 1)), map[uint64]uint32{}
		var r repeats
		for i := range 3 * repeatWindow {
			at := i/3 + random.IntN(disorder)
			hash := uint64(at*2 + random.IntN(2))
			if got := r.count(hash, time.UnixMicro(int64(at))); got != want[hash] {
				t.Fatalf("entry %d is number %d, want %d", i, got, want[hash])
			}
			want[hash]++
		}
	}
}

func expectValid(t *testing.T, line []byte) {
	t.Helper()
	var ev struct {
		Time            time.Time
		ID, Kind, Level string
	}
	if err := json.Unmarshal(line, &ev); err != nil || !utf8.Valid(line) || len(ev.ID) != 32 || ev.Kind == "" || ev.Level == "" ||
		ev.Time.Unix() < 0 || !time.Unix(0, ev.Time.UnixNano()).Equal(ev.Time) {
		t.Fatalf("%v: %s", err, line)
	}
}

func FuzzLine(f *testing.F) {
	for _, name := range testlog.Names("logs/forms/*") {
		for _, line := range testlog.Lines(name) {
			f.Add(line)
		}
	}
	seen := map[string]bool{}
	for _, name := range []string{testlog.ClusterB, "logs/lab/v1.34-json.log"} {
		encodeAll(parser.SplitAuto, []assemble.Line{{Text: testlog.Read(name)}}, func(raw string, line []byte) {
			if kind := name + testlog.Events(f, string(line))[0].Get("kind"); !seen[kind] {
				seen[kind] = true
				f.Add(raw)
			}
		})
	}
	f.Add(testlog.Read(testlog.ClusterA)[:600])
	f.Fuzz(func(t *testing.T, text string) {
		encodeAll(parser.SplitAuto, []assemble.Line{{Text: text}}, func(_ string, line []byte) { expectValid(t, line) })
	})
}

func FuzzAssembler(f *testing.F) {
	for _, name := range testlog.Names("logs/forms/*") {
		for _, form := range testlog.Forms {
			f.Add(testlog.Join(testlog.Wrap(testlog.Lines(name), form)), uint64(0))
		}
		f.Add(testlog.Flatten(testlog.Lines(name)), uint64(0x10203))
	}
	f.Fuzz(func(t *testing.T, log string, flags uint64) {
		var lines []assemble.Line
		for i, text := range strings.Split(log, "\n") {
			bits := flags >> (i % 21 * 3)
			lines = append(lines, assemble.Line{Text: text, Pos: i, Source: []string{"a", "b"}[bits&1], Partial: bits&6 == 6})
		}
		kept := 0
		encodeAll(parser.Split(flags%3), lines, func(raw string, line []byte) {
			expectValid(t, line)
			kept += strings.Count(raw, "%")
		})
		// No envelope has this character, but one in JSON can spell it, or hold it in a key that is dropped.
		// A prefix that is repeated, in flattened text or on a blank line, is kept at least once.
		if want := strings.Count(log, "%"); (kept > want || kept < min(want, 1)) && !strings.Contains(log, `"log"`) {
			t.Errorf("%d of %d marks are in an event", kept, want)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	var events []Event
	for ev := range parser.Events(strings.Lines(testlog.Read(testlog.ClusterB)), parser.Options{}) {
		copied, _ := json.Marshal(ev)
		events = append(events, Event{Origin: &Origin{Tag: "apiserver"}})
		testlog.Must(b, json.Unmarshal(copied, &events[len(events)-1].Event))
	}
	var enc Encoder
	var line []byte
	b.SetBytes(int64(len(testlog.Read(testlog.ClusterB))))
	b.ReportAllocs()
	for b.Loop() {
		for i := range events {
			line = enc.Append(line[:0], &events[i])
		}
	}
}
