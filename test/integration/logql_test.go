//go:build integration

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/loki"
)

// pushAsRecent stores events with times of the last minutes, where the queries look.
func pushAsRecent(t *testing.T, s *loki.Server, lines string) {
	var batch sinktest.Batch
	start := time.Now().Add(-time.Minute)
	for line := range strings.Lines(lines) {
		ev, err := event.Decode(line)
		testlog.Must(t, err)
		ev.Time = start.Add(time.Duration(len(batch)) * time.Millisecond)
		item := new(sink.Item)
		item.Set([]byte(line), ev)
		batch = append(batch, item)
	}
	testlog.Expect(t, "trouble", openLokiSink(t, s.URL).Try(batch), "")
}

// instant runs a metric query, and returns each value by the values of some labels.
func instant(t *testing.T, s *loki.Server, query string, labels []string) map[string]float64 {
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	testlog.Must(t, json.Unmarshal([]byte(s.Get("/loki/api/v1/query?query="+url.QueryEscape(query))), &answer))
	values := make(map[string]float64)
	for _, series := range answer.Data.Result {
		var name []string
		for _, label := range labels {
			name = append(name, series.Metric[label])
		}
		value, err := strconv.ParseFloat(series.Value[1].(string), 64)
		testlog.Must(t, err)
		values[strings.Join(name, " ")] = value
	}
	return values
}

func largestTen(totals map[string]float64) map[string]float64 {
	names := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Compare(totals[b], totals[a]) })
	for _, name := range names[min(10, len(names)):] {
		delete(totals, name)
	}
	return totals
}

func testLogQL(t *testing.T, s *loki.Server) {
	lines := parseEvidence(t)
	pushAsRecent(t, s, lines)
	events, page := testlog.Events(t, lines), newQueryPage("LogQL")
	expectLines := func(heading, key string, want []testlog.Event) {
		var got []string
		for _, row := range s.Query(page.block(heading)) {
			if key == "id" {
				row.Line = testlog.Events(t, row.Line)[0].Get("id")
			}
			got = append(got, row.Line)
		}
		testlog.Expect(t, heading, strings.Join(got, " "), testlog.Column(want, key))
		testlog.ExpectBetween(t, heading+": rows", len(want), 1, len(events))
	}
	expectValues := func(heading, labels string, want map[string]float64) {
		expectSameTotals(t, heading, instant(t, s, page.block(heading), strings.Fields(labels)), want)
	}
	traces := testlog.Where(events, "kind", "trace")
	expectLines("traces over a second", "message", over(traces, "trace.duration_ms", 1000))
	expectLines("leases in danger", "id", over(events, "lease.deadline_used", 0.5))
	expectValues("slow time by cause", "cause", totals(having(requests(events), "trace.duration_ms"), "trace.duration_ms", "cause.class"))
	expectValues("what failed", "kind reason", totals(having(events, "trouble.reason"), "", "kind", "trouble.reason"))
	testlog.Expect(t, "queries that were not run", fmt.Sprint(page.unread()), "[]")
}
