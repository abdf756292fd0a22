package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// This file takes off what editors, pagers and file systems add to a log.

// hole is the start of a run of NULs. A crash leaves one in a file, and so does truncating it under its writer.
const hole = "\x00\x00\x00\x00\x00\x00\x00\x00"

// withoutHoles puts a newline in place of each hole.
func withoutHoles(text string) string {
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(text, hole)
		kept.WriteString(before)
		if !found {
			return kept.String()
		}
		kept.WriteByte('\n')
		text = strings.TrimLeft(after, "\x00")
	}
}

// trimLine is trimStart that also drops carriage returns at the end.
func trimLine(text string) string {
	for text != "" && text[len(text)-1] == '\r' {
		text = text[:len(text)-1]
	}
	return trimStart(text)
}

// trimStart drops the number that cat -n puts before a line, and a BOM, which stands inside files that were concatenated.
func trimStart(text string) string {
	const numberWidth = 6
	padded := strings.TrimLeft(text, " ")
	_, digits := syntax.LeadingNumber(padded)
	if rest, isNumbered := strings.CutPrefix(padded[digits:], "\t"); isNumbered && digits > 0 && len(text)-len(rest) > numberWidth {
		text = rest
	}
	return strings.TrimPrefix(text, "\ufeff")
}

// cutIndent returns an indented line without its indent, if it starts an entry that has no marker.
// Any other indented line goes on with the entry before it.
func (s *scannedLine) cutIndent() (unindented string, ok bool) {
	unindented = strings.TrimLeft(s.raw, " \t")
	isInsideValue := s.owner != nil && s.owner.unfinished
	return unindented, len(unindented) < len(s.raw) && !isInsideValue && startsEntry(unindented)
}

// startsEntry recognises the runtime's envelopes, audit records, and the lines of etcd, kine and klog's JSON.
func startsEntry(line string) bool {
	const etcdClock = "2006-01-02 15:04:05.000000 W"
	if _, isWrapped := unwrapRuntime(&Line{}, line); isWrapped {
		return true
	}
	_, object, _ := auditjson.CutPrefix(line)
	return auditjson.IsRecord(object) || strings.HasPrefix(object, `{"level":`) || strings.HasPrefix(object, `{"ts":`) ||
		strings.HasPrefix(line, `time="`) || strings.HasPrefix(line, "raft20") ||
		strings.HasPrefix(line[min(len(line), len(etcdClock)):], " | ")
}
