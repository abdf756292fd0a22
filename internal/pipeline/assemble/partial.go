package assemble

import (
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

func (a *Assembler) partialOf(l *Line) *Entry {
	if len(a.partials) == 0 {
		return nil
	}
	return a.partials[streamKey{l.Source, l.Stream}]
}

// addPiece collects the pieces of a line, and adds it at the last. A line that
// outgrows an entry is added as it comes, so that its length costs no memory.
func (a *Assembler) addPiece(l *Line) {
	first, pieces := *l, []byte(nil)
	if e := a.partialOf(l); e != nil {
		first = e.first
		pieces = e.pieces
		a.drop(e)
	}
	pieces = append(pieces, l.Text...)
	first.Partial = false
	if !l.Partial {
		a.addText(&first, string(pieces))
		return
	}
	if len(pieces) > MaxEntryBytes {
		pieces = a.dropBodiesOfPieces(&first, pieces)
	}
	if len(pieces) > MaxEntryBytes {
		rest := a.addFront(&first, string(pieces))
		pieces = append(pieces[:0], rest...)
	}
	e := a.hold(&first)
	e.partial = true
	e.pieces = pieces
	e.size = len(pieces)
	e.lastPos = l.Pos
	a.bytes += e.size
	a.partials[streamKey{l.Source, l.Stream}] = e
	a.keepWithinLimits()
}

// addFront adds the front of an unfinished line and returns the rest, which
// fits in an entry. It marks l as Overflow if the cut was inside one.
func (a *Assembler) addFront(l *Line, text string) string {
	text = trimStart(text)
	var s scannedLine
	a.scan(&s, l, text)
	if a.isFlattened(&s) {
		text = a.addFlattened(l, text, true)
	}
	for len(text) > MaxEntryBytes {
		l.Overflow = true
		front := rawjson.CutText(text, MaxEntryBytes)
		a.addUnsplit(l, front)
		text = text[len(front):]
	}
	return text
}

// showPartial gives a line whose last piece never came the form of an entry.
func (a *Assembler) showPartial(e *Entry) {
	if len(e.pieces) == 0 {
		return
	}
	e.pieces = a.dropBodiesOfPieces(&e.first, e.pieces)
	text := string(e.pieces)
	if !a.keepBodies {
		text = withoutOrphan(&e.first, text)
	}
	var s scannedLine
	a.scan(&s, &e.first, text)
	e.describe(&s, s.number)
	e.parts = append(e.parts, s.Part)
	e.tooLong = e.first.Overflow
}
