package parser_test

import (
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestSampleCounts(t *testing.T) {
	for name, want := range map[string]map[string]int{
		testlog.ClusterA:          {"entries": 327, "info": 261, "warning": 48, "error": 18, "trace": 27, "steps": 28, "spans": 16, "open": 16, "closed": 1},
		testlog.ClusterB:          {"entries": 193, "info": 157, "warning": 33, "error": 3, "trace": 23, "steps": 22, "spans": 15, "open": 2, "closed": 0},
		testlog.ClusterC:          {"entries": 170, "info": 134, "warning": 33, "error": 3, "trace": 1, "steps": 1, "spans": 1, "open": 2, "closed": 0},
		"logs/lab/v1.17.log":      {"trace": 77, "open": 4, "closed": 6},
		"logs/lab/v1.25.log":      {"trace": 87, "open": 4, "closed": 6},
		"logs/lab/v1.34.log":      {"trace": 53, "open": 4, "closed": 6},
		"logs/lab/v1.34-json.log": {"trace": 53, "open": 4, "closed": 6, "unknown": 0},
		"logs/lab/v1.34-v4.log":   {"trace": 27},
		"logs/lab/v1.34-v0.log":   {"trace": 0},
	} {
		got := map[string]int{}
		for _, ev := range parseSample(name) {
			expect(t, name+" problem of "+ev.Raw, ev.Problem, "")
			got["entries"]++
			got[ev.Level]++
			got[ev.Kind]++
			if ev.Kind == "webhook_failure" {
				got[ev.Webhook.Policy]++
			}
			if ev.Trace != nil {
				for _, step := range ev.Trace.Steps {
					got[map[bool]string{false: "steps", true: "spans"}[step.Span]]++
				}
			}
		}
		for key := range want {
			expect(t, name+" "+key, got[key], want[key])
		}
	}
}

func form(t *testing.T, name string, count int) []parsed {
	t.Helper()
	events := parseSample("logs/forms/" + name + ".log")
	if len(events) != count {
		t.Fatalf("%d events, want %d", len(events), count)
	}
	return events
}

func TestURLInName(t *testing.T) {
	events := form(t, "v1.13-url-in-name", 3)
	get := events[0]
	expect(t, "problems", get.Problem+events[1].Problem, "")
	expect(t, "duration", get.Trace.Duration, 3500200100*time.Nanosecond)
	expect(t, "start", stamp(get.Trace.Start), "2019-03-14T08:14:59.4001002Z")
	expect(t, "request", []string{get.Request.Verb, get.Request.Resource, get.Request.Namespace, get.Request.Name}, []string{"GET", "secrets", "shop", "db"})
	expect(t, "cause", events[1].Cause.Class, "etcd")
	expect(t, "time of the line after", stamp(events[2].Time), "2019-03-14T08:15:05Z")
}

func TestZeroSeconds(t *testing.T) {
	ev := form(t, "journald-zero-seconds", 1)[0]
	expect(t, "end of the step", stamp(ev.Trace.Start.Add(ev.Trace.End(0))), "2021-04-07T14:30:41.249Z")
	expect(t, "prefix", ev.Prefix, "Apr  7 14:30:41 edge-1 k3s[4410]:")

	ev = parseOne(t, head+`Trace[1]: "x" (12-May-2026 06:58:58.500) (total time: 62500ms):`,
		`Trace[1]: ---"a" 1000ms (06:58:00.500)`, `Trace[1]: ---"b" 61200ms (07:00:00.900)`, `Trace[1]: [1m2.5s] [1m2.5s] END`)
	expect(t, "offsets", []time.Duration{ev.Trace.Steps[0].Offset, ev.Trace.Steps[1].Offset}, []time.Duration{0, 1200 * time.Millisecond})
}

func TestMidnightAndTwoLevels(t *testing.T) {
	ev := form(t, "midnight-and-two-levels", 1)[0]
	decode := ev.Trace.Steps[2]
	expect(t, "times", []string{stamp(ev.Trace.Start), stamp(ev.Time)}, []string{"2025-12-31T23:59:58Z", "2026-01-01T00:00:01.1Z"})
	expect(t, "fields", pairs(ev.Trace.Fields), "Shard Name=eu, west (2)|attempt=3")
	expect(t, "Decode", []any{decode.Name, decode.Depth, stamp(ev.Trace.Start.Add(decode.Offset))}, []any{"Decode", 1, "2026-01-01T00:00:00.199Z"})
}

func TestOtherPrograms(t *testing.T) {
	for i, ev := range form(t, "other-programs", 3) {
		expect(t, "duration", ev.Trace.Duration.Microseconds(), []int64{30004100, 210400, 129499500}[i])
		expect(t, "problem, request and cause", []any{ev.Problem, ev.Request == nil, ev.Cause.Class}, []any{"", true, "other"})
	}
}

func TestMergedStreams(t *testing.T) {
	events := form(t, "merged-streams", 3)
	expect(t, "kind", events[2].Kind, "api_added")
	for _, ev := range events[:2] {
		expect(t, "problem and steps", []any{ev.Problem, len(ev.Trace.Steps)}, []any{"", 1})
		expect(t, "step", ev.Trace.Steps[0].Duration.Milliseconds(), map[string]int64{"9901": 698, "9902": 898}[ev.Trace.Number])
	}
}

func TestFragments(t *testing.T) {
	events, lines := form(t, "fragments", 2), testlog.Lines("logs/forms/fragments.log")
	expect(t, "first", []string{events[0].Trace.Number, events[0].Problem, events[0].Raw}, []string{"4401", "no_header", lines[0] + "\n" + lines[1]})
	expect(t, "second", []string{events[1].Trace.Number, events[1].Problem, events[1].Raw}, []string{"4402", "incomplete", lines[2] + "\n" + lines[3]})
	expect(t, "cause of a span whose children are missing", events[1].Cause.Class, "unknown")
}

func TestValuesAndLookAlikes(t *testing.T) {
	events := form(t, "values-and-look-alikes", 4)
	expect(t, "fields", pairs(events[0].Fields),
		"output=first line\nI0512 09:59:59.000000       7 main.go:12] a header quoted inside a value|pod=shop/cart-0|attempt=2|note=say \"hi\"\n")
	expect(t, "traces", len(traces(events)), 0)
}
