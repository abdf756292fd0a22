package sink

import (
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// A Lane is a part of the queue. Events keep their order within one, and never wait for a later one.
type Lane uint8

// The lanes, in the order in which they are sent. Zero is none.
const (
	// Trouble has warnings, errors, known messages, stalls and incidents.
	Trouble Lane = iota + 1
	// Requests has traces, and the records of slow or failed requests. An overload can make a flood of them.
	Requests
	// Routine has the records of healthy requests, and plain lines of level info.
	Routine
)

func (l Lane) String() string { return [...]string{"", "trouble", "requests", "routine"}[l] }

// LaneOf returns the lane of an event.
func LaneOf(ev *event.Event) Lane {
	isRecordOfRequest := ev.Kind == parser.KindAudit || ev.Kind == parser.KindHTTPRequest
	switch {
	case ev.Kind == parser.KindTrace, isRecordOfRequest && ev.Request != nil && (ev.Request.Slow() || ev.Request.Failed()):
		return Requests
	case isRecordOfRequest, ev.Kind == parser.KindLog && ev.Level == parser.LevelInfo:
		return Routine
	}
	return Trouble
}
