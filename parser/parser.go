package parser

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// A Parser turns entries into events. An entry whose Line has a Time always
// gives the same event. One without is dated by the entries before it, so use
// a Parser for one such log only.
type Parser struct {
	leaseDeadline time.Duration
	calendar      calendar
	auditDay      day

	// What the last event points into.
	event       Event
	trace       Trace
	request     Request
	cause       Cause
	webhook     Webhook
	lease       Lease
	audit       Audit
	trouble     Trouble
	traceFields []Field

	// Scratch space for one entry.
	stamp    stamp
	said     string // the message, or the error that it only introduces
	clocks   []time.Duration
	sentence []byte
}

// NewParser returns a Parser for one log.
func NewParser(opts Options) *Parser {
	p := &Parser{leaseDeadline: opts.LeaseDeadline, calendar: newCalendar(opts)}
	if p.leaseDeadline <= 0 {
		p.leaseDeadline = 10 * time.Second
	}
	return p
}

// Parse returns the event of an entry. It is valid until the next call; its
// strings stay valid as long as the Text of the lines.
func (p *Parser) Parse(e *Entry) *Event {
	ev := p.read(e.inner())
	ev.Time = p.calendar.place(&p.stamp, ev.Trace)
	return ev
}

// read fills p.event and p.stamp. It depends on no earlier entry, which only the calendar does.
func (p *Parser) read(e *assemble.Entry) *Event {
	ev := &p.event
	fields := ev.Fields[:0]
	*ev = Event{}
	ev.Kind = KindLog
	header := e.Header()
	ev.Level = levelOfSeverity(header.Severity)
	ev.Fields = fields
	ev.PID = header.PID
	ev.Caller = header.Caller
	ev.Prefix, _ = e.Prefix()
	ev.Server = e.Server()
	ev.Problem = e.Problem()
	p.stamp.begin(e)

	switch number, parts := e.TraceNumber(), e.Parts(); {
	case number != "" && e.Wrapped() && len(parts) == 1 && strings.Contains(parts[0].Text(), "\n"):
		p.parseEmbeddedTrace(syntax.TraceMarker + number + "]: " + parts[0].Text())
	case number != "":
		p.parseTrace(number, parts)
	case header.Severity != 0:
		p.parseKlogText(e.Text())
	default:
		p.parseHeaderless(e.Text())
	}
	ev.PreciseTime = ev.PreciseTime || header.Severity != 0 || ev.Trace != nil && !ev.Trace.Start.IsZero()
	return ev
}

func levelOfSeverity(severity byte) string {
	switch severity {
	case 'I':
		return LevelInfo
	case 'W':
		return LevelWarning
	case 'E':
		return LevelError
	case 'F':
		return LevelFatal
	}
	return LevelUnknown
}
