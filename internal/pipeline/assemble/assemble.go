package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// An Assembler joins lines into entries. It holds an entry until a later line
// shows it to be over, or the caller releases it. Past 10,000 entries or
// 16 MiB it lets the oldest go as they are.
type Assembler struct {
	split      Split
	keepBodies bool
	emit       func(*Entry)

	logs     map[logKey]*logState
	current  *logState // spares a lookup while lines come from one log
	blocks   map[blockKey]*Entry
	partials map[streamKey]*Entry

	oldest, newest *Entry
	pending, bytes int
	spare          []*Entry
}

// New returns an Assembler that passes each entry to emit.
func New(opts Options, emit func(*Entry)) *Assembler {
	return &Assembler{
		split:      opts.Split,
		keepBodies: opts.KeepBodies,
		emit:       emit,
		logs:       make(map[logKey]*logState),
		blocks:     make(map[blockKey]*Entry),
		partials:   make(map[streamKey]*Entry),
	}
}

// Add takes the next line of its source. The Assembler refers to its Text
// until the next call of Release or Flush.
func (a *Assembler) Add(l *Line) {
	if strings.Contains(l.Text, hole) {
		mended := *l
		mended.Text = withoutHoles(l.Text)
		l = &mended
	}
	if l.Partial || a.partialOf(l) != nil {
		a.addPiece(l)
	} else if !a.addPlain(l) {
		a.addText(l, l.Text)
	}
}

// Release emits the entries held for which due returns true, oldest first.
func (a *Assembler) Release(due func(*Entry) bool) {
	for e := a.oldest; e != nil; {
		next := e.newer
		if due(e) {
			a.release(e)
		} else {
			e.detach()
		}
		e = next
	}
}

// Flush emits every entry held.
func (a *Assembler) Flush() {
	for a.oldest != nil {
		a.release(a.oldest)
	}
}

func (a *Assembler) addText(l *Line, text string) {
	for text != "" {
		line, following := syntax.CutLine(text)
		text = following[min(len(following), 1):]
		line = trimLine(line)
		for strings.HasPrefix(line, "{") {
			var record string
			record, line = auditjson.CutSecondRecord(line)
			a.addLine(l, record)
		}
		a.addLine(l, line)
	}
}

func (a *Assembler) addLine(l *Line, text string) {
	if text == "" {
		return
	}
	if !syntax.IsSeverity(text[0]) && text[0] != 'T' {
		if inner, ok := unwrapRuntime(l, text); ok {
			a.Add(&inner)
			return
		}
	}
	var s scannedLine
	a.scan(&s, l, text)
	if !s.hasMarker() || text[0] == syntax.Escape[0] {
		a.seeThroughStyling(&s, l)
	}
	if unindented, ok := s.cutIndent(); ok {
		a.addText(l, unindented)
		return
	}
	if s.owner != nil && s.owner.cutRecord {
		a.resumeRecord(l, &s)
		return
	}
	if !s.hasMarker() {
		a.dropBodies(&s)
	}
	switch {
	case a.isFlattened(&s):
		a.addFlattened(l, s.raw, false)
	case len(s.raw) > MaxEntryBytes:
		a.addUnsplit(l, s.raw)
	default:
		a.place(l, &s)
	}
}

// addUnsplit adds text as one line, or as several if no entry could hold it.
func (a *Assembler) addUnsplit(l *Line, text string) {
	if len(text) > MaxEntryBytes {
		overflow := *l
		overflow.Overflow = true
		l = &overflow
	}
	for text != "" {
		piece := rawjson.CutText(text, MaxEntryBytes)
		var s scannedLine
		a.scan(&s, l, piece)
		a.place(l, &s)
		text = text[len(piece):]
	}
}

// place adds a line to the entry that it belongs to, which may be a new one.
func (a *Assembler) place(l *Line, s *scannedLine) {
	if s.isBlank() && (s.owner == nil || !s.owner.unfinished || s.text == "") {
		if !s.prefix.doubtful {
			return
		}
		*s = scannedLine{Part: Part{raw: s.raw, text: s.raw}}
	}
	e := s.owner
	if e == nil {
		e = a.entryFor(l, s)
	}
	if len(e.parts) > 1 && !e.fits(s) {
		a.dropBodiesOfLines(e)
	}
	if len(e.parts) > 0 && !e.fits(s) {
		e = a.cut(e, l, s)
	}
	a.bytes += len(s.raw) + 1
	e.lastPos = l.Pos
	e.tooLong = e.tooLong || l.Overflow
	e.add(s)
	if e.old && !e.tooLong {
		e.log.oldBlock = e
	}
	if s.shape == syntax.TraceEnd || s.wrapped && strings.Contains(s.text, "\n") {
		a.close(e)
	}
	a.keepWithinLimits()
}

// entryFor returns the open block that a line carries the number of, or else
// a new entry, and makes that the last of the line's log.
func (a *Assembler) entryFor(l *Line, s *scannedLine) *Entry {
	log := a.logOf(l, &s.prefix)
	var block *Entry
	if s.number != "" {
		block = a.findBlock(log, l, s)
	}
	if block != nil && s.shape != syntax.TraceHead {
		if block.log != log {
			a.endLast(log)
		}
		a.makeLast(block)
		return block
	}
	if block != nil && block.log == log {
		a.close(block) // its number has been used again
	}
	if log.oldBlock != nil && (s.header.Severity != 0 || s.shape == syntax.TraceHead) {
		a.close(log.oldBlock)
	}
	a.endLast(log)
	return a.start(log, l, s, s.number)
}

// cut closes an entry at a limit and returns the one that takes the rest.
func (a *Assembler) cut(e *Entry, l *Line, s *scannedLine) *Entry {
	log, number, unfinished := e.log, e.number, e.unfinished
	log.entries++ // the log must outlive e
	e.tooLong = true
	a.close(e)
	a.endLast(log)
	rest := a.start(log, l, s, number)
	log.entries--
	rest.tooLong = true
	rest.unfinished = unfinished
	return rest
}

func (a *Assembler) start(log *logState, l *Line, s *scannedLine, number string) *Entry {
	e := a.hold(l)
	e.describe(s, number)
	e.log = log
	log.last = e
	log.entries++
	// Most blocks end before another line comes, and are never looked up. One
	// with a prefix may go on under another.
	if number != "" && s.prefix.text != "" {
		a.index(e)
	}
	return e
}

func (e *Entry) describe(first *scannedLine, number string) {
	e.prefix = first.prefix
	e.header = first.header
	e.wrapped = first.wrapped
	e.number = number
	e.headless = number != "" && first.shape != syntax.TraceHead
}

func (a *Assembler) makeLast(e *Entry) {
	if e.log.last != e {
		a.endLast(e.log)
		e.log.last = e
	}
}

// endLast acts on a line that does not continue the last entry of a log.
func (a *Assembler) endLast(log *logState) {
	switch e := log.last; {
	case e == nil:
	case e.number == "":
		a.close(e)
	default:
		a.index(e)
		log.last = nil
	}
}
