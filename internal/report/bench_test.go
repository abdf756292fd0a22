package report

import (
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type eventList []*event.Event

func (l *eventList) Sync(bool) error { return nil }

func (l *eventList) Consume(ev *event.Event) {
	*l = append(*l, &event.Event{Event: ev.Clone(), ID: ev.ID})
}

// BenchmarkHealthyAuditRecord is the cost of nearly every record in a large audit log, after parsing.
func BenchmarkHealthyAuditRecord(b *testing.B) {
	var all, healthy eventList
	feed(b, &all, testlog.Path(auditLog))
	for _, ev := range all {
		if ev.EndsRequest() && !ev.Request.Slow() && !ev.Request.Failed() {
			healthy = append(healthy, ev)
		}
	}
	c := NewCollector(Options{})
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		c.Consume(healthy[i%len(healthy)])
	}
}

// BenchmarkAuditLog is all that the command does, from a file to a report. Profile it with -cpuprofile.
func BenchmarkAuditLog(b *testing.B) {
	g, path := testlog.NewAuditGenerator(1), testlog.WriteFile(b, "audit.log", "")
	for range 200 {
		testlog.AppendFile(b, path, testlog.Join(g.Lines(1000)))
	}
	b.ReportAllocs()
	for b.Loop() {
		c := NewCollector(Options{OnlySentences: true})
		feed(b, c, path)
		_, err := c.Report()
		testlog.Must(b, err)
	}
}
