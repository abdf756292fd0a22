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
