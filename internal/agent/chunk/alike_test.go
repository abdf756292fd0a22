package chunk

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// randomChunk has runs of records that are alike, and is often damaged.
func randomChunk(random *rand.Rand) string {
	bodies := []func(text any) m{
		func(text any) m { return m{"log", text} },
		func(text any) m { return m{"path", "/a.log", "log", text, "n", 1} },
		func(text any) m { return m{"path", "/b.log", "log", text, "n", 2} },
		func(text any) m { return m{"log", text, "logtag", "P"} },
		func(text any) m { return m{"log", text, "stream", "stderr"} },
		func(text any) m { return m{"time", "2026-05-12T07:00:01Z", "stream", "stderr", "_p", "F", "log", text} },
		func(text any) m { return m{"MESSAGE", text, "_HOSTNAME", "cp1"} },
		func(text any) m { return m{"msg", text, "caller", "a.go:1"} },
	}
	texts := []any{"", "short", strings.Repeat("long", 20), strings.Repeat("x", 16<<10), []byte("bin"), 7}
	times := []time.Time{testlog.ReadAt, testlog.ReadAt.Add(1), testlog.ReadAt.Add(time.Hour), time.Unix(0, 0), time.Unix(0xFFFFFFFF, 0)}
	var chunk []byte
	for range 10 {
		body := bodies[random.IntN(len(bodies))]
		for range random.IntN(6) {
			chunk = append(chunk, testlog.Record(times[random.IntN(len(times))], body(texts[random.IntN(len(texts))]))...)
		}
	}
	if len(chunk) > 0 && random.IntN(2) == 0 {
		chunk[random.IntN(min(len(chunk), 300))] = byte(random.Uint32())
	}
	return string(chunk[:max(len(chunk)-random.IntN(3), 0)])
}

func TestComparingAWrappingChangesNoRecord(t *testing.T) {
	var wrapped int
	describe := func(chunk string, shortcut bool) string {
		var records strings.Builder
		r := newReader()
		r.Reset("tag", chunk, event.ID{})
		for record := r.Next(); record != nil; record = r.Next() {
			line := record.Line
			line.Meta = *line.Meta.(*event.Origin)
			fmt.Fprintln(&records, line, record.HasText)
			if !shortcut && r.wrapping != (wrapping{}) {
				wrapped++
				r.wrapping = wrapping{}
			}
		}
		return fmt.Sprint(&records, r.Err())
	}
	for seed := range uint64(500) {
		chunk := randomChunk(rand.New(rand.NewPCG(seed, 0)))
		testlog.Expect(t, fmt.Sprint("the records of seed ", seed), describe(chunk, true), describe(chunk, false))
	}
	testlog.ExpectBetween(t, "records with a wrapping", wrapped, 1, math.MaxInt)
}
