package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/parser"
)

// longestTraces returns the longest of the slow requests and internal traces, longest first.
func longestTraces(requests []*diagnose.Request, limit int) []*Trace {
	timed := slices.DeleteFunc(slices.Clone(requests), func(r *diagnose.Request) bool { return r.LongRunning() || !r.Slow && !r.Internal })
	slices.SortStableFunc(timed, func(a, b *diagnose.Request) int { return cmp.Compare(b.Duration(), a.Duration()) })
	traces := []*Trace{}
	for _, r := range timed[:min(limit, len(timed))] {
		traces = append(traces, newTrace(r))
	}
	return traces
}

func newTrace(r *diagnose.Request) *Trace {
	t := &Trace{
		Start: r.Start, Duration: Millis(r.Duration()), Action: actionOf(r), Object: r.Object(), Client: r.Component,
		Cause: r.Class, Webhook: r.Webhook, Server: r.Server, AuditID: r.AuditID,
	}
	if r.Trace == nil {
		t.addLatency(r.Audit)
		return t
	}
	t.Number = r.Trace.Number
	t.addSteps(r.Trace, 0)
	// A sibling block is drawn as the span that later releases print.
	for _, block := range r.Blocks {
		t.Steps = append(t.Steps, Step{0, block.Name, t.offsetOf(block), Millis(block.Duration())})
		t.addSteps(block, 1)
	}
	return t
}

// actionOf returns words such as "Update pods/status".
func actionOf(r *diagnose.Request) string {
	verb := r.Verb
	switch {
	case r.URL == "" && r.Trace != nil:
		return r.Trace.Name
	case r.URL == "":
		return "a request that no line names"
	case r.Trace != nil:
		verb, _, _ = strings.Cut(r.Trace.Name, " ")
	}
	return strings.TrimSuffix(verb+" "+cmp.Or(r.Resource, r.URL)+"/"+r.Subresource, "/")
}

func (t *Trace) offsetOf(s *diagnose.Sighting) Millis {
	// Logs that were read in different time zones are hours apart.
	if offset := Millis(s.Start.Sub(t.Start)); 0 <= offset && offset <= t.Duration {
		return offset
	}
	return 0
}

func (t *Trace) addSteps(s *diagnose.Sighting, depth int) {
	for _, step := range s.Steps {
		t.Steps = append(t.Steps, Step{depth + step.Depth, step.Name, t.offsetOf(s) + Millis(step.Offset), Millis(step.Duration)})
	}
}

// addLatency draws an audit record's parts. It does not say when each began, so all start with the request.
func (t *Trace) addLatency(audit *diagnose.Sighting) {
	if audit == nil {
		return
	}
	for _, part := range audit.Latency {
		if part.Part != parser.PartTotal && part.Duration >= time.Duration(t.Duration)/100 {
			t.Steps = append(t.Steps, Step{Name: part.Part + " (in all)", Duration: Millis(part.Duration)})
		}
	}
}
