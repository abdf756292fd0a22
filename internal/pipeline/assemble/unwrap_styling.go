package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// seeThroughStyling scans a line again without the colours of a terminal, or
// the no-break spaces of a web page, and keeps that if it is then in a known form.
func (a *Assembler) seeThroughStyling(s *scannedLine, l *Line) {
	plain := s.raw
	if strings.HasPrefix(plain, syntax.Escape) {
		plain = syntax.WithoutColours(plain)
	} else if !strings.Contains(plain, " ") {
		plain = strings.ReplaceAll(plain, "\u00a0", " ")
	}
	if len(plain) < len(s.raw) {
		var again scannedLine
		a.scan(&again, l, plain)
		isEtcd := strings.HasPrefix(again.text, `{"level":`)
		// The one space in an audit record may well be a client's no-break space.
		isColouredRecord := s.raw[0] == syntax.Escape[0] && auditjson.IsRecord(again.text)
		if again.hasMarker() || isEtcd || isColouredRecord {
			*s = again
		}
	}
}
