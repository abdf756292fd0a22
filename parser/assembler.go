package parser

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// A Line is a line of a log and what is known about it. Only Text is required.
type Line struct {
	// Source tells one log from another. Only lines of one source are joined.
	Source string
	// Stream is "stdout" or "stderr" once the container runtime's envelope is
	// off. While it is empty, the Assembler looks for one in Text.
	Stream string
	// Text may hold several lines.
	Text string
	// Time is when the line was read or, with RuntimeTime, when it was logged.
	// The latter gives the year and zone that klog leaves out.
	Time        time.Time
	RuntimeTime bool
	// Partial says that the next Line of the source is the rest of this one.
	Partial bool
	// Unwrapped says that the runtime's envelope is already off, so Text is
	// taken as it is even if it looks like one.
	Unwrapped bool
	// Pos and Meta are the caller's, and come back with the entry.
	Pos  int
	Meta any
}

// An Assembler joins lines into entries. It holds an entry until a later line
// shows it to be over. Past 10,000 entries or 16 MiB it lets the oldest go as they are.
type Assembler struct{ inner *assemble.Assembler }

// NewAssembler returns an Assembler that passes each entry to emit.
func NewAssembler(opts Options, emit func(*Entry)) *Assembler {
	options := assemble.Options{Split: assemble.Split(opts.Split), KeepBodies: opts.KeepBodies}
	return &Assembler{assemble.New(options, func(e *assemble.Entry) { emit((*Entry)(e)) })}
}

// Add takes the next line of its source. The Assembler may refer to its Text until Flush.
func (a *Assembler) Add(l *Line) {
	a.inner.Add(&assemble.Line{
		Source: l.Source, Stream: l.Stream, Text: l.Text, Time: l.Time, RuntimeTime: l.RuntimeTime,
		Partial: l.Partial, Unwrapped: l.Unwrapped, Pos: l.Pos, Meta: l.Meta,
	})
}

// Flush emits every entry held.
func (a *Assembler) Flush() { a.inner.Flush() }

// An Entry is the lines that one call of a logger wrote, or as many of them as
// were seen. It is valid only during the call that it is passed to.
type Entry assemble.Entry

func (e *Entry) inner() *assemble.Entry { return (*assemble.Entry)(e) }

// First returns the Line that the entry started with, without its Text.
func (e *Entry) First() *Line {
	l := e.inner().First()
	return &Line{
		Source: l.Source, Stream: l.Stream, Time: l.Time, RuntimeTime: l.RuntimeTime,
		Partial: l.Partial, Unwrapped: l.Unwrapped, Pos: l.Pos, Meta: l.Meta,
	}
}

// TraceNumber returns the number of the block, or "" for other entries.
func (e *Entry) TraceNumber() string { return e.inner().TraceNumber() }

// Raw returns the entry's lines joined by newlines, without the runtime's envelope.
func (e *Entry) Raw() string { return e.inner().Raw() }

// AppendRaw appends [Entry.Raw] to dst.
func (e *Entry) AppendRaw(dst []byte) []byte { return e.inner().AppendRaw(dst) }

// Clone returns a copy that stays valid, and shares no text with the entry.
func (e *Entry) Clone() *Entry { return (*Entry)(e.inner().Clone()) }

// MessageLevel returns the level of an entry that has a klog header and is no part of a trace.
// It lets a caller drop an entry without parsing it. The event of such an entry is never of kind trace or audit.
func (e *Entry) MessageLevel() (level string, isMessage bool) {
	severity := e.inner().Header().Severity
	return levelOfSeverity(severity), severity != 0 && e.TraceNumber() == ""
}
