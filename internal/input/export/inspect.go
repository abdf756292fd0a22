package export

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/parser"
)

// IsRecognised reports whether an entry is in a form that klogtrace knows.
func IsRecognised(ev *parser.Event) bool {
	if ev.Level != parser.LevelUnknown || ev.Trace != nil || ev.PreciseTime {
		return true
	}
	// The words of a known message may also stand inside JSON that nothing has opened.
	return ev.Kind != parser.KindLog && strings.IndexAny(strings.TrimSpace(ev.Message), `{["`) != 0
}

// lineFacts are what a line shows of itself, without the lines around it.
type lineFacts struct {
	recognised bool
	isLine     bool      // it has the form of a line, and not only some known words
	at         time.Time // zero unless the line has a precise time
	writer     string
	number     string // of its trace
	isHead     bool
}

// A lineInspector looks at single lines.
type lineInspector struct{ parser *parser.Parser }

func newLineInspector() lineInspector { return lineInspector{parser.NewParser(parser.Options{})} }

func (p lineInspector) inspect(text string) (g lineFacts) {
	defer func() { _ = recover() }() // the reading meets the same fault, and reports it
	text, _, _ = strings.Cut(text, "\n")
	assembler := assemble.New(assemble.Options{Split: assemble.SplitOff}, func(e *assemble.Entry) {
		ev := p.parser.Parse((*parser.Entry)(e))
		g = lineFacts{recognised: IsRecognised(ev), writer: e.Writer(), number: e.TraceNumber(), isHead: !e.Headless()}
		g.isLine = ev.PreciseTime || ev.Trace != nil
		if ev.PreciseTime {
			g.at = ev.Time
		}
	})
	assembler.Add(&assemble.Line{Text: text})
	assembler.Flush()
	return g
}
