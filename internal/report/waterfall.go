package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// A Trace is enough of a slow request to draw its waterfall. One that only an audit record tells of has no Number.
type Trace struct {
	Number   string    `json:"number"`
	Start    time.Time `json:"start"`
	Duration Millis    `json:"duration_ms"`
	Action   string    `json:"action"`
	Object   string    `json:"object,omitempty"`
	Client   string    `json:"client,omitempty"`
	Class    string    `json:"cause"`
	Webhook  string    `json:"webhook,omitempty"`
	Server   string    `json:"server,omitempty"`
	AuditID  string    `json:"audit_id,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	// TimeWent says in a sentence which steps took the time.
	TimeWent string `json:"time_went"`
}

// A Step has the real length of a span, not the printed one.
type Step struct {
	Depth    int    `json:"depth"`
	Name     string `json:"name"`
	Offset   Millis `json:"offset_ms"`
	Duration Millis `json:"duration_ms"`
	// Slow marks the steps that TimeWent tells of.
	Slow bool `json:"slow,omitempty"`

	// hasNoEnd marks a last span, whose printed length runs to the end of the request.
	hasNoEnd bool
}

// inAll ends the name of a part of an audit record, which does not say when the part began.
const inAll = " (in all)"

// Waterfall returns the steps of a request, with those marked that took its time.
func (r *Request) Waterfall() *Trace {
	t := &Trace{
		Start: r.Start.UTC(), Duration: Millis(r.Duration()), Action: r.Action(), Object: r.Object(), Client: r.Component,
		Class: r.Class, Webhook: r.Webhook, Server: r.Server, AuditID: r.AuditID,
	}
	if trace := r.trace(); trace != nil {
		t.Number = trace.Number
		t.addSteps(trace, 0)
	}
	// A sibling block is drawn as the span that later releases print.
	for _, block := range r.Details[len(r.Entries):] {
		if block.Number != "" {
			t.Steps = append(t.Steps, Step{Name: block.name, Offset: t.offsetOf(block), Duration: Millis(block.Span.Duration())})
			t.addSteps(block, 1)
		}
	}
	// A trace begins only after the queue and authentication, and does not time its response. The audit record does.
	if !t.markCause(r) {
		for _, d := range r.Details {
			t.addLatency(d.Latency)
		}
		if !t.markCause(r) {
			t.markInnermost()
		}
	}
	return t
}

func (t *Trace) offsetOf(d *Detail) Millis {
	// Logs that were read in different time zones are hours apart.
	if offset := Millis(d.Span.Start.Sub(observe.MomentOf(t.Start))); 0 <= offset && offset <= t.Duration {
		return offset
	}
	return 0
}

func (t *Trace) addSteps(d *Detail, depth int) {
	for _, step := range d.steps {
		step.Depth += depth
		step.Offset += t.offsetOf(d)
		t.Steps = append(t.Steps, step)
	}
}

func (t *Trace) addLatency(parts []parser.Latency) {
	for _, part := range parts {
		if part.Part != parser.PartTotal && part.Duration >= time.Duration(t.Duration)/100 {
			t.Steps = append(t.Steps, Step{Name: part.Part + inAll, Duration: Millis(part.Duration)})
		}
	}
}

// markCause marks the steps that gave the request its class, and reports whether there are any.
func (t *Trace) markCause(r *Request) bool {
	for _, d := range r.Details {
		if d.Cause.Class != r.Class || d.Cause.Duration == 0 {
			continue
		}
		var marked []Step
		for i, step := range t.Steps {
			if isStepOf(d.Cause, step.Name) {
				t.Steps[i].Slow = true
				marked = append(marked, step)
			}
		}
		if marked != nil {
			t.TimeWent = t.tellOfCause(d.Cause, marked)
			return true
		}
	}
	return false
}

func isStepOf(cause parser.Cause, name string) bool {
	switch {
	case name == cause.Step+inAll:
		return true
	case cause.Class == parser.ClassWebhook: // its longest step is only the call's "Request completed"
		return parser.ClassOfStep(name) == parser.ClassWebhook
	case cause.Class == parser.ClassConflicts:
		return parser.ClassOfStep(name) == parser.ClassEtcd && name != "initial value restored"
	}
	return name == cause.Step
}

func (t *Trace) tellOfCause(cause parser.Cause, marked []Step) string {
	name := strings.TrimSuffix(marked[0].Name, inAll)
	switch {
	case cause.Class == parser.ClassConflicts:
		return t.tell(Millis(cause.Duration), "its retries together, each after a conflict with another writer.")
	case cause.Class == parser.ClassWebhook && len(marked) == 1 && t.Webhook != "":
		return t.tell(marked[0].Duration, name+": "+t.Webhook+".")
	case len(marked) == 1:
		return t.tellOfStep(marked[0])
	}
	var total Millis
	for _, step := range marked {
		total = total.plus(time.Duration(step.Duration))
	}
	return t.tell(total, fmt.Sprintf("%d steps together: %s.", len(marked), name))
}

// markInnermost marks the innermost step that has half of the time.
func (t *Trace) markInnermost() {
	innermost := -1
	for i, step := range t.Steps {
		if step.Duration >= t.Duration/2 && (innermost < 0 || step.Depth > t.Steps[innermost].Depth) {
			innermost = i
		}
	}
	switch {
	case innermost >= 0:
		t.Steps[innermost].Slow = true
		t.TimeWent = t.tellOfStep(t.Steps[innermost])
	case slices.ContainsFunc(t.Steps, func(step Step) bool { return step.Duration > 0 }):
		t.TimeWent = "No one step took most of the time."
	default:
		t.TimeWent = "The logs give no steps for it."
	}
}

func (t *Trace) tellOfStep(step Step) string {
	if t.Class == parser.ClassWebhook && step.Name == "Request completed" { // the only step of a call's own block
		return t.tell(step.Duration, strings.TrimSpace("waiting for the webhook "+t.Webhook)+".")
	}
	if step.hasNoEnd && t.Class != parser.ClassEtcd && strings.HasPrefix(t.Action, "List") {
		return t.tell(step.Duration, step.Name+" or what came after it. The trace prints no end for that step, so its time includes encoding and writing the response.")
	}
	return t.tell(step.Duration, strings.TrimSuffix(step.Name, inAll)+".")
}

func (t *Trace) tell(spent Millis, where string) string {
	return fmt.Sprintf("%v (%s) went to %s", spent, percent(min(float64(spent)/float64(max(t.Duration, 1)), 1)), where)
}
