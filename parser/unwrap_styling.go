package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

const escape = "\x1b["

// seeThroughStyling scans a line again without the colours of a terminal, or
// the no-break spaces of a web page, and keeps that if it is then in a known form.
func (a *Assembler) seeThroughStyling(s *scannedLine, l *Line) {
	plain := s.raw
	if strings.HasPrefix(plain, escape) {
		plain = withoutColours(plain)
	} else if !strings.Contains(plain, " ") {
		plain = strings.ReplaceAll(plain, "\u00a0", " ")
	}
	if len(plain) < len(s.raw) {
		var again scannedLine
		a.scan(&again, l, plain)
		isEtcd := strings.HasPrefix(again.text, `{"level":`)
		// The one space in an audit record may well be a client's no-break space.
		isColouredRecord := s.raw[0] == escape[0] && auditjson.IsRecord(again.text)
		if again.hasMarker() || isEtcd || isColouredRecord {
			*s = again
		}
	}
}

func withoutColours(text string) string {
	pieces := strings.Split(text, escape)
	for i := 1; i < len(pieces); i++ {
		if rest, isColour := strings.CutPrefix(strings.TrimLeft(pieces[i], "0123456789;"), "m"); isColour {
			pieces[i] = rest
		} else {
			pieces[i] = escape + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}
