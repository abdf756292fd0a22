package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// The bodies in audit records hold Secrets. They are dropped before an entry is
// emitted, so none has one, whether it is then parsed, held or written to disk.

// dropBodies takes the bodies out of a line without a marker.
func (a *Assembler) dropBodies(s *scannedLine) {
	if a.keepBodies {
		return
	}
	text := auditjson.WithoutBodies(s.text)
	switch {
	case text == s.text:
		return
	case strings.HasSuffix(s.raw, s.text):
		s.raw = s.raw[:len(s.raw)-len(s.text)] + text
	default:
		s.raw = auditjson.WithoutBodies(s.raw)
	}
	s.text = text
}

// dropBodiesOfPieces does so for a line that has not ended. It is called when
// the line outgrows an entry or leaves the Assembler, so that each piece costs little.
func (a *Assembler) dropBodiesOfPieces(l *Line, pieces []byte) []byte {
	if a.keepBodies {
		return pieces
	}
	var s scannedLine
	a.scan(&s, l, string(pieces))
	if s.hasMarker() {
		return pieces
	}
	a.dropBodies(&s)
	if len(s.raw) > MaxEntryBytes {
		return append(pieces[:0], withoutOrphan(l, s.raw)...)
	}
	return append(pieces[:0], s.raw...)
}

// dropBodiesOfLines does so for a record that has been spread over many lines, as jq prints it.
func (a *Assembler) dropBodiesOfLines(e *Entry) {
	if a.keepBodies || len(e.parts) < 2 || e.parts[0].text != "{" || e.header.Severity != 0 {
		return
	}
	spread := e.Text()
	text := auditjson.WithoutBodies(spread)
	if text == spread {
		return
	}
	e.parts = append(e.parts[:0], Part{raw: "{", text: "{"}, Part{raw: text[len("{\n"):], text: text[len("{\n"):]})
	e.owned = 0
	a.bytes += len(text) - e.size
	e.size = len(text)
}

// isRestOfRecord reports whether a line goes on with an audit record that was cut short.
// journald and syslog cut long lines, and their text does not say so.
func isRestOfRecord(line string) bool {
	const shortestCut = 900 // syslog's oldest limit, less a prefix
	return startsNowhere(line) && !startsEntry(line) && (len(line) >= shortestCut || auditjson.LooksLikeBody(line))
}

// resumeRecord joins a line to the audit record that it goes on with.
func (a *Assembler) resumeRecord(l *Line, s *scannedLine) {
	e := s.owner
	joined := scannedLine{Part: Part{raw: e.parts[0].raw + s.text, text: e.parts[0].text + s.text}}
	a.dropBodies(&joined)
	a.bytes += len(joined.raw) + 1 - e.size
	e.parts = e.parts[:0]
	e.size = 0
	e.owned = 0
	e.lastPos = l.Pos
	e.tooLong = len(joined.raw) > MaxEntryBytes
	e.add(&joined)
	a.keepWithinLimits()
}

// withoutOrphan returns the text of an unfinished line that has to be sent as it
// is, or a gap if it seems to come from the middle of a body.
func withoutOrphan(l *Line, text string) string {
	if mayBeOrphan(l, text) && auditjson.LooksLikeBody(text) {
		return auditjson.Gap
	}
	return text
}

// MayHoldBody reports whether a line from [Entry.Line] could be the middle of an
// audit record whose start was never seen. Only then can it hold part of a body.
func (l *Line) MayHoldBody() bool { return l.Partial && mayBeOrphan(l, l.Text) }

// mayBeOrphan reports whether a runtime or journald has cut a text from a line that could be an audit record.
func mayBeOrphan(l *Line, text string) bool {
	return (l.Stream == "stdout" || l.Stream == "" && l.Unwrapped) && startsNowhere(text)
}

// startsNowhere reports whether a text starts neither as klog's lines nor as a JSON log's do.
func startsNowhere(text string) bool {
	var s scannedLine
	rest := s.prefix.cutKnown(text)
	_, object, _ := auditjson.CutPrefix(rest)
	return !s.cutMarkers(rest) && !auditjson.IsRecord(object) &&
		!strings.HasPrefix(rest, `{"ts":`) && !strings.HasPrefix(rest, `{"level":`)
}
