package export

import (
	"strings"
	"time"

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

// A glimpse is what a line shows of itself, without the lines around it.
type glimpse struct {
	recognised bool
	isLine     bool      // it has the form of a line, and not only some known words
	at         time.Time // zero unless the line has a precise time
	writer     string
	number     string // of its trace
	isHead     bool
}

// A prober looks at single lines.
type prober struct{ parser *parser.Parser }

func newProber() prober { return prober{parser.NewParser(parser.Options{})} }

func (p prober) look(text string) (g glimpse) {
	defer func() { _ = recover() }() // the reading meets the same fault, and reports it
	text, _, _ = strings.Cut(text, "\n")
	assembler := parser.NewAssembler(parser.Options{Split: parser.SplitOff}, func(e *parser.Entry) {
		ev := p.parser.Parse(e)
		g = glimpse{recognised: IsRecognised(ev), writer: e.Writer(), number: e.TraceNumber(), isHead: !e.Headless()}
		g.isLine = ev.PreciseTime || ev.Trace != nil
		if ev.PreciseTime {
			g.at = ev.Time
		}
	})
	assembler.Add(&parser.Line{Text: text})
	assembler.Flush()
	return g
}
