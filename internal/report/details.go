package report

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A Detail is what an entry says of a request besides what the diagnosis needs.
type Detail struct {
	// Raw is its lines, for a page. It has no body of an audit record.
	Raw       string
	UserAgent string
	// Latency is an audit record's.
	Latency []parser.Latency
	// Number is a trace's.
	Number string
	Span   diagnose.Span
	Cause  parser.Cause

	id    event.ID
	name  string
	steps []Step
}

// A detailKeeper keeps the details of the longest entries until the engines say which requests they belong to.
type detailKeeper struct {
	options *Options
	// Their budgets are in bytes.
	details shortlist[*Detail]
	lines   shortlist[rawLines]
	byID    map[string]*Detail
}

type rawLines struct {
	id   event.ID
	text string
}

func newDetailKeeper(options *Options) *detailKeeper {
	k := &detailKeeper{options: options, details: shortlist[*Detail]{budget: 8 << 20}}
	if options.ForPage {
		k.details.budget = 40 << 20
		k.lines.budget = 12 << 20
	}
	return k
}

func (k *detailKeeper) add(ev *event.Event, span diagnose.Span, isAsked bool) {
	isTimed := ev.Trace != nil || ev.Request != nil && ev.Request.Slow()
	if !isAsked && !isTimed && (!k.options.ForPage || !mayHaveFailed(ev)) {
		return
	}
	group := k.groupOf(ev, isAsked)
	detail, size := detailOf(ev, span)
	k.details.add(detail, group, span.Duration(), size)
	if k.options.ForPage && ev.Raw != "" {
		const maxRawBytes = 8 << 10
		raw := auditjson.SoundPart(ev.Raw)
		if len(raw) > maxRawBytes {
			raw = rawjson.CutText(raw, maxRawBytes) + " … (cut at 8 KiB)"
		}
		k.lines.add(rawLines{ev.ID, strings.Clone(raw)}, group, span.Duration(), len(raw))
	}
}

func mayHaveFailed(ev *event.Event) bool {
	if r := ev.Request; r != nil && r.Status >= http.StatusBadRequest {
		return r.Status != http.StatusNotFound && r.Status != http.StatusConflict
	}
	return ev.Kind == parser.KindRequestTimeout || ev.Kind == parser.KindHandlerTimeout || ev.Kind == parser.KindWebhookFailure
}

// groupOf keeps apart the entries that must not crowd each other out. A page shows each minute and status.
func (k *detailKeeper) groupOf(ev *event.Event, isAsked bool) string {
	switch {
	case isAsked:
		return "asked for"
	case !k.options.Scope.admitsServer(ev.Server) || !k.options.Scope.admitsRequest(ev.Request):
		return "out of scope" // it may yet belong to a request that is in it
	case k.options.ForPage && ev.Request != nil:
		return fmt.Sprint(ev.Time.Unix()/60, ev.Request.Status)
	}
	return ""
}

// detailOf also returns about how many bytes the detail takes.
func detailOf(ev *event.Event, span diagnose.Span) (d *Detail, size int) {
	const maxParts, bytesOfDetail, bytesOfItem = 16, 320, 80
	d = &Detail{id: ev.ID, Span: span}
	if ev.Request != nil {
		d.UserAgent = keep(ev.Request.UserAgent)
	}
	if c := ev.Cause; c != nil {
		d.Cause = parser.Cause{Class: keep(c.Class), Duration: c.Duration, Step: keep(c.Step)}
	}
	if ev.Audit != nil {
		for _, part := range ev.Audit.Latency[:min(len(ev.Audit.Latency), maxParts)] {
			d.Latency = append(d.Latency, parser.Latency{Part: keep(part.Part), Duration: part.Duration})
		}
	}
	if ev.Trace != nil {
		d.name = keep(ev.Trace.Name)
		d.Number = keep(ev.Trace.Number)
		d.steps = stepsOf(ev.Trace)
	}
	return d, bytesOfDetail + len(d.UserAgent) + bytesOfItem*(len(d.Latency)+len(d.steps))
}

// stepsOf returns the steps of a trace. Of a long one, it returns only those that can be seen in a waterfall.
func stepsOf(t *parser.Trace) (steps []Step) {
	const maxSteps = 40
	for i := range t.Steps {
		step := &t.Steps[i]
		length := t.End(i) - step.Offset
		if len(steps) < maxSteps && (len(t.Steps) <= maxSteps || length >= t.Duration/maxSteps) {
			steps = append(steps, Step{
				Depth: step.Depth, Name: keep(step.Name), Offset: Millis(step.Offset + min(step.Duration, 0)), Duration: Millis(length),
				hasNoEnd: step.Span && i == len(t.Steps)-1 && t.Duration-t.End(i) < 5*time.Millisecond,
			})
		}
	}
	return steps
}

// index ends the keeping.
func (k *detailKeeper) index() {
	k.byID = map[string]*Detail{}
	for _, d := range k.details.longestFirst() {
		k.byID[string(d.id.AppendHex(nil))] = d
	}
	for _, raw := range k.lines.longestFirst() {
		if d := k.byID[string(raw.id.AppendHex(nil))]; d != nil {
			d.Raw = raw.text
		}
	}
}

// attach gives requests their details, and returns them.
func (k *detailKeeper) attach(requests ...*Request) []*Request {
	lacking := new(Detail)
	for _, r := range requests {
		r.Details = nil
		for _, entry := range slices.Concat(r.Entries, r.Blocks) {
			r.Details = append(r.Details, cmp.Or(k.byID[entry.ID], lacking))
		}
	}
	return requests
}
