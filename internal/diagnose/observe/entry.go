package observe

import (
	"cmp"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// An Entry is a log entry, quoted.
type Entry struct {
	Time   time.Time `json:"time"`
	Server string    `json:"server"`
	ID     string    `json:"id"`
	Kind   string    `json:"kind"`
	Text   string    `json:"text"`
}

// Compare orders entries by time.
func (e *Entry) Compare(other *Entry) int {
	if order := e.Time.Compare(other.Time); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(e.Server, other.Server), cmp.Compare(e.Text, other.Text), cmp.Compare(e.ID, other.ID))
}

// EntryOf quotes an event. The entry shares no memory with it.
func EntryOf(ev *event.Event) (e Entry) {
	e.quote(ev, ev.Server, &e.Server)
	return e
}

// quote fills in the entry with copies of an event's text. It replaces more borrowed strings with copies too, all in one allocation.
func (e *Entry) quote(ev *event.Event, server string, borrowed ...*string) {
	e.Time = ev.Time.UTC()
	e.Server = server
	e.Kind = cutName(ev.Kind)
	e.Text = cutText(textOf(ev))
	var id [2 * len(event.ID{})]byte
	size := len(ev.ID.AppendHex(id[:0])) + len(e.Kind) + len(e.Text)
	for _, text := range borrowed {
		size += len(*text)
	}
	var copies strings.Builder
	copies.Grow(size)
	copies.Write(id[:])
	e.ID = copies.String()
	own := func(text *string) {
		if start := copies.Len(); *text != "" {
			copies.WriteString(*text)
			*text = copies.String()[start:]
		}
	}
	own(&e.Kind)
	own(&e.Text)
	for _, text := range borrowed {
		own(text)
	}
}

// SpanOf returns the time that an event tells of. That of a watch is only its end.
func SpanOf(ev *event.Event) Span {
	var took time.Duration
	switch {
	case ev.Trace != nil && !ev.Trace.Start.IsZero():
		return Span{MomentOf(ev.Trace.Start), MomentOf(ev.Trace.Start.Add(max(ev.Trace.Duration, 0)))}
	case ev.Trace != nil:
		took = ev.Trace.Duration
	case ev.Trouble != nil && ev.Audit == nil:
		took = ev.Trouble.Duration
	case ev.Request != nil && !ev.Request.LongRunning():
		took = ev.Request.Duration
	}
	end := MomentOf(ev.Time)
	return EndingAt(end, min(max(took, 0), time.Duration(end)))
}

// AuditIDOf returns the id of the request that an event is about, cut as a trace cuts it, or "". It is borrowed.
func AuditIDOf(ev *event.Event) string {
	switch {
	case ev.Request != nil:
		return CutAuditID(ev.Request.AuditID)
	case ev.Trace != nil:
		return CutAuditID(ev.Trace.Field("audit-id"))
	}
	return ""
}

// CutAuditID cuts an id as a trace does.
func CutAuditID(id string) string { return id[:min(len(id), 64)] }

var tellingFields = []string{"took", "exceeded-duration", "alarm", "method", "verb", "path", "URI", "latency", "resp", "peer-id", "err", "error"}

// textOf returns the message, and the fields that say what went wrong.
func textOf(ev *event.Event) string {
	text := ev.Message
	if ev.Audit != nil {
		text = strings.Replace(text, " ("+parser.ClassUnknown+")", "", 1)
	}
	if text == "Unhandled Error" { // from 1.31 on, it wraps what earlier releases log as the message
		text = cmp.Or(ev.Field("err"), text)
	}
	for _, key := range tellingFields {
		if value := ev.Field(key); value != "" && !strings.Contains(text, value) {
			text += " " + key + "=" + value
		}
	}
	if problem := errorOf(ev); !strings.Contains(text, problem) {
		text += ": " + problem
	}
	return text
}

// errorOf returns the error in an audit record or in the steps of a trace, or "".
func errorOf(ev *event.Event) string {
	if ev.Audit != nil {
		return ev.Audit.Message
	}
	if ev.Kind != parser.KindTrace || ev.Trace == nil {
		return ""
	}
	for i := range ev.Trace.Steps {
		step := &ev.Trace.Steps[i]
		if problem := cmp.Or(step.Field("err"), step.Field("error")); problem != "" && problem != "<nil>" {
			return problem
		}
	}
	return ""
}

// cutText keeps both ends of a long text, since an error ends with its root.
func cutText(text string) string {
	const maxBytes = 400
	if len(text) <= maxBytes {
		return text
	}
	tail := text[len(rawjson.CutText(text, len(text)-maxBytes/2)):]
	return rawjson.CutText(text, maxBytes/2) + " … " + tail
}
