package diagnose_test

import (
	"slices"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// BenchmarkLiveOnServerLog reads five minutes at the rate of test/bench's server log, which is all trouble.
func BenchmarkLiveOnServerLog(b *testing.B) {
	const entries, span = 58_000, 5 * time.Minute
	g := testlog.NewGenerator(1, false)
	g.Spacing = time.Microsecond
	var lines []string
	for start := g.Now; g.Entries < entries; {
		g.Now = start.Add(span * time.Duration(g.Entries) / entries)
		lines = append(lines, g.Next()...)
	}
	benchmarkLive(b, lines, g.Now)
}

// BenchmarkLiveOnAuditLog reads five minutes of 70 requests a second, of which one in a hundred is slow.
func BenchmarkLiveOnAuditLog(b *testing.B) {
	const entries, span = 21_000, 5 * time.Minute
	g := testlog.NewAuditGenerator(1)
	var lines []string
	for start := g.Now; len(lines) < entries; {
		g.Now = start.Add(span * time.Duration(len(lines)) / entries)
		lines = append(lines, g.Next())
	}
	benchmarkLive(b, lines, g.Now)
}

// benchmarkLive times parsing alone, and then with an engine that is fed as the plugin feeds it.
func benchmarkLive(b *testing.B, lines []string, end time.Time) {
	events := parser.Events(slices.Values(lines), parser.Options{Now: func() time.Time { return end }})
	b.Run("parse", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			for range events {
			}
		}
	})
	b.Run("diagnose", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			const eventsPerChunk = 5000
			engine := diagnose.New(diagnose.Options{Live: true})
			ev := event.Event{Origin: &event.Origin{Tag: "kube-apiserver"}}
			var batch diagnose.Batch
			count := 0
			for ev.Event = range events {
				batch.Add(&ev)
				if count++; count%eventsPerChunk == 0 {
					engine.ObserveBatch(&batch)
					engine.Advance(ev.Time.Add(-time.Second))
				}
			}
			engine.ObserveBatch(&batch)
			engine.Advance(end)
			if len(engine.Open()) == 0 {
				b.Fatal("no incident is open")
			}
		}
	})
}
