package metrics

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestOpenIncidents(t *testing.T) {
	s, now := NewSet(), testlog.ReadAt
	shown := func() string {
		return strings.Join(regexp.MustCompile(`(?m)^klogtrace_open_incidents.*`).FindAllString(string(s.scrape(new(scraper))), -1), "\n")
	}
	open := []*diagnose.Incident{
		{ID: "a", Cluster: "prod", Cause: "queue", Severity: diagnose.Outage, Subject: "\"x\n", Span: diagnose.Span{End: observe.MomentOf(now)}},
		{ID: "b", Cause: "lease_lost", Severity: diagnose.Degraded, CausedBy: "a", Span: diagnose.Span{End: observe.MomentOf(now)}},
		{ID: "c", Cause: "lease_lost", Severity: diagnose.Degraded, CausedBy: "a", Span: diagnose.Span{End: observe.MomentOf(now)}},
		{ID: "in a backlog", Cause: "etcd", Severity: diagnose.Outage, Span: diagnose.Span{End: observe.MomentOf(now.Add(-time.Hour))}},
	}
	const want = `klogtrace_open_incidents{cause="lease_lost",severity="degraded",symptom="true"} 2
klogtrace_open_incidents{cluster="prod",cause="queue",severity="outage",subject="\"x�"} 1`
	s.ShowIncidents(open, now)
	testlog.Expect(t, "at first", shown(), want)
	s.ShowIncidents(open, now.Add(time.Hour))
	testlog.Expect(t, "with no new evidence", shown(), want)
	s.ShowIncidents(nil, now)
	testlog.Expect(t, "at the end", shown(), "")
}
