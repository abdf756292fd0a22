package pipeline

import (
	"fmt"
	"runtime/debug"

	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/parser"
)

// malformed sends text that made us panic, without parsing it.
func (c *Chain) malformed(l *assemble.Line, cause any) {
	c.Metrics.Add(metrics.Panics, 1)
	c.Panicked(fmt.Sprintf("an entry is sent as malformed because of an internal error; please report it: %v\n%s", cause, debug.Stack()))
	logged := l.Time
	if logged.IsZero() {
		logged = c.cfg.Parser.Now()
	}
	ev := c.begin(&parser.Event{Time: logged.UTC(), Kind: parser.KindLog, Level: parser.LevelUnknown, Problem: parser.ProblemMalformed}, l)
	ev.ID = c.ids.OfLine(l.Text, l, ev.Origin)
	ev.Raw = c.raw(l.Text)
	c.Finish(ev)
}

// An Assembler is the parser's, but a line that makes it panic costs only that line its parsing.
type Assembler struct {
	*assemble.Assembler
	chain *Chain
	emit  func(*assemble.Entry)
}

// NewAssembler returns an Assembler that passes each entry to emit.
func (c *Chain) NewAssembler(emit func(*assemble.Entry)) *Assembler {
	return &Assembler{assemble.New(c.cfg.Assembly(), emit), c, emit}
}

// Add takes the next line of its source.
func (a *Assembler) Add(l *assemble.Line) {
	defer func() {
		if cause := recover(); cause != nil {
			a.replace()
			a.chain.malformed(l, cause)
		}
	}()
	a.Assembler.Add(l)
}

// replace lets go of an assembler that a panic has interrupted, and of the entries that it holds.
func (a *Assembler) replace() {
	interrupted := a.Assembler
	a.Assembler = assemble.New(a.chain.cfg.Assembly(), a.emit)
	defer func() { _ = recover() }() // the first panic is the one to report
	interrupted.Flush()
}
