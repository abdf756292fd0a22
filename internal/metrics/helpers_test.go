package metrics

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func eventsOf(log string) (events []*event.Event) {
	for ev := range parser.Events(strings.Lines(log), parser.Options{}) {
		events = append(events, &event.Event{Event: ev.Clone()})
	}
	return events
}

// flush counts events as the plugin does for one chunk.
func flush(s *Set, events ...*event.Event) {
	tally := s.Tally()
	for _, ev := range events {
		tally.Observe(ev)
	}
	s.Merge(tally)
}

func metricsOf(logs ...string) string {
	s := NewSet()
	for _, log := range logs {
		flush(s, eventsOf(log)...)
	}
	return string(s.Text())
}

// sum adds up the series of a metric that have all the given labels, and rounds to thousandths.
func sum(text, name string, labels ...string) (total float64) {
lines:
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "klogtrace_"+name+"{") && !strings.HasPrefix(line, "klogtrace_"+name+" ") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue lines
			}
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			panic(err)
		}
		total += value
	}
	return math.Round(total*1000) / 1000
}

func traceBy(component string, took time.Duration) *event.Event {
	return &event.Event{Event: &parser.Event{
		Kind: parser.KindTrace, Level: parser.LevelInfo,
		Trace:   &parser.Trace{Start: testlog.ReadAt, Duration: took},
		Cause:   &parser.Cause{Class: parser.ClassEtcd},
		Request: &parser.Request{Verb: "GET", Resource: "pods", Component: component},
	}}
}

// A record is an audit record. All have the same audit id, as a client may arrange.
type record struct {
	stage, verb, url, agent, user, message string
	status                                 int
	took                                   time.Duration
}

func (r record) String() string {
	if r.stage == "" {
		r.stage = parser.StageResponseComplete
	}
	const layout = "2006-01-02T15:04:05.000000Z"
	start := testlog.ReadAt.UTC()
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"same","stage":%q,"requestURI":%q,"verb":%q,`+
		`"user":{"username":%q},"userAgent":%q,"responseStatus":{"message":%q,"code":%d},"requestReceivedTimestamp":%q,"stageTimestamp":%q}`+"\n",
		r.stage, r.url, r.verb, r.user, r.agent, r.message, r.status, start.Format(layout), start.Add(r.took).Format(layout))
}
