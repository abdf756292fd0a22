package stall

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// A Wait is what the Detector needs to know of one trace. Its strings are
// borrowed from the trace's lines, so it is valid as long as their chunk is.
type Wait struct {
	writer, server, stream string
	origin                 *event.Origin
	id                     event.ID
	start, end             time.Time
	class                  string
	number, component      string
	isRequest, leaderLease bool
}

// IsWait reports whether an event has a bearing on stalls.
func IsWait(ev *event.Event) bool {
	return ev.Trace != nil && ev.Cause != nil && !ev.Trace.Start.IsZero()
}

// WaitOf returns the Wait of such an event. The writer names the process that logged it.
func WaitOf(writer string, ev *event.Event) Wait {
	w := Wait{
		writer: writer, server: ev.Server, stream: ev.Stream, origin: ev.Origin, id: ev.ID,
		start: ev.Trace.Start, end: ev.Trace.Start.Add(ev.Trace.Duration), class: ev.Cause.Class, number: ev.Trace.Number,
		leaderLease: ev.Lease != nil && ev.Lease.Role == parser.RoleLeader,
	}
	if ev.Request != nil {
		w.isRequest = true
		w.component = ev.Request.Component
	}
	return w
}

func (w *Wait) onStorage() bool { return w.class == parser.ClassEtcd || w.class == parser.ClassStorage }
