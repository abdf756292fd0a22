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
func EntryOf(ev *event.Event) Entry {
	return Entry{ev.Time.UTC(), strings.Clone(ev.Server), string(ev.ID.AppendHex(nil)), strings.Clone(ev.Kind), keepText(textOf(ev))}
}

// SpanOf returns the time that an event tells of. That of a watch is only its end.
func SpanOf(ev *event.Event) Span {
	end := ev.Time.UTC()
	switch {
	case ev.Trace != nil && !ev.Trace.Start.IsZero():
		start := ev.Trace.Start.UTC()
		return Span{start, start.Add(max(ev.Trace.Duration, 0))}
	case ev.Trace != nil:
		return EndingAt(end, max(ev.Trace.Duration, 0))
	case ev.Trouble != nil && ev.Audit == nil:
		return EndingAt(end, max(ev.Trouble.Duration, 0))
	case ev.Request != nil && !ev.Request.LongRunning():
		return EndingAt(end, max(ev.Request.Duration, 0))
	}
	return At(end)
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

// textOf returns the message, and the fields that say what went wrong.
func textOf(ev *event.Event) string {
	text := ev.Message
	if ev.Audit != nil {
		text = strings.Replace(text, " ("+parser.ClassUnknown+")", "", 1)
	}
	if text == "Unhandled Error" { // from 1.31 on, it wraps what earlier releases log as the message
		text = cmp.Or(ev.Field("err"), text)
	}
	for _, key := range []string{"took", "exceeded-duration", "alarm", "method", "verb", "path", "URI", "latency", "resp", "peer-id", "err", "error"} {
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

// keepText copies text that is unlikely to come again. Of a long one it keeps
// both ends, since an error ends with its root.
func keepText(text string) string {
	const maxBytes = 400
	if len(text) <= maxBytes {
		return strings.Clone(text)
	}
	tail := text[len(rawjson.CutText(text, len(text)-maxBytes/2)):]
	return rawjson.CutText(text, maxBytes/2) + " … " + tail
}
