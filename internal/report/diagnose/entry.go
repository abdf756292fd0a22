package diagnose

import (
	"cmp"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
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
	return cmp.Or(e.Time.Compare(other.Time), cmp.Compare(e.Server, other.Server), cmp.Compare(e.Text, other.Text), cmp.Compare(e.ID, other.ID))
}

// EntryOf quotes an event.
func EntryOf(ev *event.Event) Entry { return entryOf(ev, strings.Clone(ev.Server)) }

func entryOf(ev *event.Event, server string) Entry {
	return Entry{ev.Time, server, string(ev.ID.AppendHex(nil)), strings.Clone(ev.Kind), keepText(textOf(ev))}
}

// textOf returns the message, and the fields that say what went wrong.
func textOf(ev *event.Event) string {
	text := ev.Message
	if text == "Unhandled Error" { // from 1.31 on, it wraps what earlier releases log as the message
		text = cmp.Or(ev.Field("err"), text)
	}
	for _, key := range []string{"took", "exceeded-duration", "alarm", "method", "verb", "path", "URI", "latency", "resp", "err", "error"} {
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
	if ev.Kind != parser.KindTrace {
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

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
