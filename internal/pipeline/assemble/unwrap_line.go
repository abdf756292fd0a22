package assemble

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// A Line is a parser.Line, which describes the fields, with one more.
type Line struct {
	Source, Stream, Text            string
	Time                            time.Time
	RuntimeTime, Partial, Unwrapped bool
	// Overflow marks the rest of an entry that was cut at a limit.
	Overflow bool
	Pos      int
	Meta     any
}

// A Part is one line of an entry.
type Part struct {
	raw   string // without the runtime's envelope
	text  string // also without prefix, klog header and trace marker
	shape syntax.Shape
}

// A scannedLine is a line whose prefix and markers have been found.
type scannedLine struct {
	Part
	prefix  prefix
	header  syntax.Header
	number  string
	wrapped bool   // it stood in logfmt's msg="…"
	owner   *Entry // the entry that it continues, if it has no marker
}

// cutMarkers takes s as the line's text if it starts with a klog header or a
// trace marker.
func (s *scannedLine) cutMarkers(text string) bool {
	text, hasHeader := s.header.Cut(text)
	number, text, kind := syntax.CutTraceMarker(text)
	if !hasHeader && kind == syntax.NotTrace {
		return false
	}
	s.number = number
	s.text = text
	s.shape = kind
	return true
}

func (s *scannedLine) hasMarker() bool { return s.header.Severity != 0 || s.shape != syntax.NotTrace }

func (s *scannedLine) isBlank() bool { return !s.hasMarker() && strings.TrimSpace(s.text) == "" }

// scan finds the markers of a line, or else the entry that it continues.
func (a *Assembler) scan(s *scannedLine, l *Line, raw string) {
	s.raw = raw
	if s.cutMarkers(raw) {
		return
	}
	rest := s.prefix.cutKnown(raw)
	s.text = rest
	if s.cutMarkers(rest) {
		return
	}
	owner, loose, sure := a.entryBefore(l, s.prefix.origin, rest)
	if s.unwrapLogfmt(rest, owner) {
		return
	}
	own := rest[len(loose):]
	if loose != "" && s.cutMarkers(own) {
		s.prefix.addLoose(raw, len(raw)-len(rest), len(loose))
		return
	}
	// Text inside a value may look like anything, a prefixed header included.
	// A tab marks such text, unless it starts a file that has been indented.
	insideValue := sure && owner.unfinished || strings.HasPrefix(own, "\t") && (owner != nil || !l.Time.IsZero())
	if !insideValue {
		if at := findMarker(rest); at > 0 && s.cutMarkers(rest[at:]) {
			s.prefix.addLoose(raw, len(raw)-len(rest), at)
			return
		}
	}
	s.text = own
	s.prefix.addLoose(raw, len(raw)-len(rest), len(loose))
	if owner != nil && (l.Overflow || owner.continuesWith(own)) {
		s.owner = owner
	}
}

// entryBefore returns the entry that a line without a marker would continue,
// and that entry's loose prefix if the line starts with it. It is sure unless
// the entry has a prefix that the line lacks, as CoreDNS prints them.
func (a *Assembler) entryBefore(l *Line, origin, text string) (owner *Entry, loose string, sure bool) {
	const mostSearched = 64 // logs merged into one source
	var guess *Entry
	for e, n := a.newest, 0; e != nil && n < mostSearched; e, n = e.older, n+1 {
		if !e.isLast() || e.first.Source != l.Source || e.first.Stream != l.Stream {
			continue
		}
		switch sameOrigin := e.prefix.origin == origin; {
		case sameOrigin && e.prefix.loose != "" && startsLike(text, e.prefix.loose):
			return e, text[:len(e.prefix.loose)], true
		case guess == nil && (sameOrigin || origin == ""):
			guess = e
		}
	}
	if log := a.logs[logKey{l.Source, l.Stream, origin, 0}]; log != nil && log.last != nil {
		return log.last, "", log.last.prefix.loose == ""
	}
	return guess, "", false
}

// Text returns the line without its prefix, klog header and trace marker.
func (p *Part) Text() string { return p.text }

// Shape returns the part that the line plays in a trace block.
func (p *Part) Shape() syntax.Shape { return p.shape }
