package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// This file is a shortcut, and changes no result. Most of a log is plain lines:
// each has a klog header or is an audit record, with nothing before it, and ends
// the plain line before it. Such a line takes over that line's entry, and so
// needs no search for prefixes and no change to the Assembler's books.

// addPlain adds a plain line that follows another, and reports whether l was one.
func (a *Assembler) addPlain(l *Line) bool {
	e := a.newest
	if e == nil || !a.isPlainBefore(e, l) {
		return false
	}
	var s scannedLine
	if !a.scanPlain(&s, l.Text) {
		return false
	}
	e.complete = true
	a.emit(e)
	a.bytes += len(s.raw) + 1 - e.size
	e.startAgain(l, &s)
	a.keepWithinLimits()
	return true
}

// isPlainBefore reports whether an entry is one finished line, and the latest of l's log.
func (a *Assembler) isPlainBefore(e *Entry, l *Line) bool {
	log := e.log
	return e.number == "" && len(e.parts) == 1 && !e.unfinished && !e.tooLong && !e.wrapped && !l.Overflow &&
		log == a.current && log.last == e && log.oldBlock == nil &&
		log.key.origin == "" && log.key.writer == 0 && log.key.source == l.Source && log.key.stream == l.Stream
}

// scanPlain is scan for a text that is one plain line, and reports whether it is.
func (a *Assembler) scanPlain(s *scannedLine, text string) bool {
	if text == "" || len(text) > MaxEntryBytes || text[len(text)-1] == '\r' || strings.IndexByte(text, '\n') >= 0 {
		return false
	}
	s.raw = text
	if text[0] != '{' {
		var hasHeader bool
		s.text, hasHeader = s.header.Cut(text)
		return hasHeader && !strings.HasPrefix(s.text, syntax.TraceMarker) && !a.isFlattened(s)
	}
	if !auditjson.IsAsWritten(text) {
		return false
	}
	s.text = text
	a.dropBodies(s)
	return len(s.raw) <= MaxEntryBytes
}

// startAgain makes an entry that isPlainBefore has accepted into that of the next plain line.
func (e *Entry) startAgain(l *Line, s *scannedLine) {
	e.first = *l
	e.first.Text = ""
	e.lastPos = l.Pos
	e.prefix = prefix{}
	e.header = s.header
	e.parts = e.parts[:0]
	e.size = 0
	e.owned = 0
	e.complete = false
	e.resumed = false
	e.add(s)
}
