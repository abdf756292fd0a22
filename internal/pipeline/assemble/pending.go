package assemble

import "strings"

// This file keeps the Assembler's books: the entries it holds, by age, by log
// and by trace number.

type streamKey struct{ source, stream string }

type blockKey struct {
	streamKey
	number string
}

// A logKey names one writer among those whose lines share a source.
type logKey struct {
	source, stream, origin string
	writer                 uint64
}

type logState struct {
	key      logKey
	last     *Entry // took the log's latest line
	oldBlock *Entry // ends at the log's next klog header
	entries  int
}

func (a *Assembler) logOf(l *Line, p *prefix) *logState {
	if log := a.current; log != nil && log.key.source == l.Source && log.key.stream == l.Stream &&
		log.key.origin == p.origin && log.key.writer == p.writer {
		return log
	}
	previous := a.current
	key := logKey{l.Source, l.Stream, p.origin, p.writer}
	a.current = a.logs[key]
	if a.current == nil {
		key.origin = strings.Clone(key.origin)
		a.current = &logState{key: key}
		a.logs[key] = a.current
	}
	if previous != nil {
		a.forgetIfIdle(previous)
	}
	return a.current
}

func (a *Assembler) forgetIfIdle(log *logState) {
	if log.entries == 0 && log != a.current {
		delete(a.logs, log.key)
	}
}

// hold returns a new pending entry.
func (a *Assembler) hold(l *Line) *Entry {
	var e *Entry
	if n := len(a.spare); n > 0 {
		e = a.spare[n-1]
		a.spare = a.spare[:n-1]
	} else {
		e = new(Entry)
	}
	e.first = *l
	e.lastPos = l.Pos
	e.first.Text = ""
	e.older = a.newest
	if e.older != nil {
		e.older.newer = e
	} else {
		a.oldest = e
	}
	a.newest = e
	a.pending++
	return e
}

func (a *Assembler) keepWithinLimits() {
	for a.pending > maxPending || a.bytes > maxPendingBytes {
		a.close(a.oldest)
	}
}

// close emits an entry that no further line may join.
func (a *Assembler) close(e *Entry) {
	e.complete = true
	a.release(e)
}

func (a *Assembler) release(e *Entry) {
	if e.partial {
		a.showPartial(e)
	}
	a.dropBodiesOfLines(e)
	if len(e.parts) > 0 {
		a.emit(e)
	}
	a.drop(e)
}

func (a *Assembler) drop(e *Entry) {
	if e.indexed {
		a.unindex(e)
	}
	if e.partial {
		delete(a.partials, streamKey{e.first.Source, e.first.Stream})
	}
	if log := e.log; log != nil {
		if log.last == e {
			log.last = nil
		}
		if log.oldBlock == e {
			log.oldBlock = nil
		}
		log.entries--
		a.forgetIfIdle(log)
	}
	a.unlink(e)
	if len(a.spare) < 16 {
		clear(e.parts)
		parts := e.parts[:0]
		*e = Entry{}
		e.parts = parts
		a.spare = append(a.spare, e)
	}
}

func (a *Assembler) unlink(e *Entry) {
	if e.older != nil {
		e.older.newer = e.newer
	} else {
		a.oldest = e.newer
	}
	if e.newer != nil {
		e.newer.older = e.older
	} else {
		a.newest = e.older
	}
	a.pending--
	a.bytes -= e.size
}

func (e *Entry) blockKey() blockKey {
	return blockKey{streamKey{e.first.Source, e.first.Stream}, e.number}
}

// maxSameNumber bounds the search among merged logs that share a trace number.
const maxSameNumber = 64

func (a *Assembler) index(e *Entry) {
	if e.indexed {
		return
	}
	e.number = strings.Clone(e.number) // the key must not pin a line
	key := e.blockKey()
	e.sameNumber = a.blocks[key]
	e.indexed = true
	a.blocks[key] = e
	other := e
	for n := 0; n < maxSameNumber && other != nil; n++ {
		other = other.sameNumber
	}
	if other != nil {
		a.close(other)
	}
}

func (a *Assembler) unindex(e *Entry) {
	key := e.blockKey()
	switch before := a.blocks[key]; {
	case before != e:
		for before.sameNumber != e {
			before = before.sameNumber
		}
		before.sameNumber = e.sameNumber
	case e.sameNumber != nil:
		a.blocks[key] = e.sameNumber
	default:
		delete(a.blocks, key)
	}
}

// findBlock returns the open block with a line's number: that of the line's
// own log, or else one whose first line had a prefix that this one lacks.
func (a *Assembler) findBlock(log *logState, l *Line, s *scannedLine) *Entry {
	if log.last != nil && log.last.number == s.number {
		return log.last
	}
	var other *Entry
	for e := a.blocks[blockKey{streamKey{l.Source, l.Stream}, s.number}]; e != nil; e = e.sameNumber {
		if e.log == log {
			return e
		}
		if other == nil && !e.headless && (s.prefix.origin == "" || s.prefix.origin == e.prefix.origin) {
			other = e
		}
	}
	return other
}
