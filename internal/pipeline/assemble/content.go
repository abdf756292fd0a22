package assemble

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// This file is what the parser reads of an entry.

// The problems of an entry.
const (
	TooLong    = "too_long"
	NoHeader   = "no_header"
	Incomplete = "incomplete"
)

// Problem returns what is wrong with the entry's lines, as in parser.Event, or "".
func (e *Entry) Problem() string {
	switch {
	case e.tooLong:
		return TooLong
	case e.headless:
		return NoHeader
	case e.partial, e.number == "" && e.unfinished:
		return Incomplete
	case e.number != "" && !e.old && !e.hasEnd():
		return Incomplete
	case e.old && len(e.parts) == 1: // the slowest step is always printed
		return Incomplete
	}
	return ""
}

// Header returns the klog header, whose Severity is 0 if there is none.
func (e *Entry) Header() *syntax.Header { return &e.header }

// Prefix returns what stood before the first line, and the runtime's time if that has one.
func (e *Entry) Prefix() (text string, at time.Time) { return e.prefix.text, e.prefix.time }

// Server returns the pod or host that the prefix names.
func (e *Entry) Server() string { return e.prefix.server() }

// Wrapped reports whether the entry stood in logfmt's msg="…".
func (e *Entry) Wrapped() bool { return e.wrapped }

// Parts returns the entry's lines.
func (e *Entry) Parts() []Part { return e.parts }

// Text returns the entry's lines without their prefixes and header.
func (e *Entry) Text() string {
	if len(e.parts) == 1 {
		return e.parts[0].text
	}
	var text strings.Builder
	text.Grow(e.size)
	for i := range e.parts {
		if i > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(e.parts[i].text)
	}
	return text.String()
}

// NextTraceLine joins a line of a block with those that a newline in one of
// its values split off.
func NextTraceLine(parts []Part) (Part, []Part) {
	line, n := parts[0], 1
	for n < len(parts) && parts[n].shape == syntax.NotTrace {
		n++
	}
	if n > 1 {
		line.text = (&Entry{parts: parts[:n]}).Text()
	}
	return line, parts[n:]
}

// Block returns the entry of a whole trace block that stood in one string.
func Block(block string) *Entry {
	// Unquoting can triple a line's length, since each invalid byte becomes U+FFFD.
	kept := rawjson.CutText(block, MaxEntryBytes)
	e := &Entry{tooLong: len(kept) < len(block)}
	e.number, _, _ = syntax.CutTraceMarker(block)
	for line := range strings.SplitSeq(kept, "\n") {
		s := scannedLine{Part: Part{raw: line, text: line}}
		if number, text, kind := syntax.CutTraceMarker(line); number == e.number {
			s.text = text
			s.shape = kind
		}
		if len(e.parts) > 0 && !e.fits(&s) {
			e.tooLong = true
			break
		}
		e.add(&s)
	}
	return e
}

// Share makes e a copy of another entry that shares its text, and returns the size of that.
func (e *Entry) Share(other *Entry) (size int) {
	parts := append(e.parts[:0], other.parts...)
	*e = *other
	e.parts = parts
	e.pieces = nil
	e.log, e.older, e.newer, e.sameNumber = nil, nil, nil, nil
	return e.size
}
