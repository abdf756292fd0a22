package chunk

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// pieceMarks are the keys by which journald, and Docker's drivers for journald and Fluentd, say that they have cut a line.
type pieceMarks struct {
	cut, last *member
	// Docker logs for all its containers, so only these tell whose line a piece is from.
	container, stream *member
}

func findPieceMarks(b *body) (marks pieceMarks) {
	for i := range b.members {
		// Fluent Bit's systemd input can strip underscores and change the case.
		switch m := &b.members[i]; strings.ToUpper(strings.TrimPrefix(m.key, "_")) {
		case "LINE_BREAK", "CONTAINER_PARTIAL_MESSAGE", "PARTIAL_MESSAGE":
			marks.cut = m
		case "CONTAINER_PARTIAL_LAST", "PARTIAL_LAST":
			marks.last = m
		case "CONTAINER_ID":
			marks.container = m
		case "PRIORITY", "SOURCE":
			marks.stream = m
		}
	}
	return marks
}

// goesOn reports whether the record is a piece of a line, and not its last.
func (p *pieceMarks) goesOn() bool {
	return p.cut != nil && (p.cut.text == "line-max" || p.cut.text == "true") && (p.last == nil || p.last.text != "true")
}

// appendWriter adds the container and its stream to a source.
func (p *pieceMarks) appendWriter(source []byte) []byte {
	if p.container == nil || p.stream == nil {
		return source
	}
	source = append(source, event.EndOfIDSource...)
	source = append(source, p.container.text...)
	return append(source, p.stream.text...)
}
