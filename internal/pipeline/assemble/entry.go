package assemble

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// An Entry is the lines that one call of a logger wrote, or as many of them as
// were seen. It is valid only during the call that it is passed to.
type Entry struct {
	first   Line
	lastPos int
	prefix  prefix
	header  syntax.Header
	number  string
	parts   []Part
	size    int
	depth   int    // spans open at the last line
	pieces  []byte // a partial line so far
	owned   int    // parts that no longer share the caller's memory

	headless   bool // a block without its first line
	old        bool // a block in the grammar before 1.19, whose END is optional
	unfinished bool // in an open value, or short of a trace line's clock
	mayGoOn    bool // in a stack or list, whose last line looks like any other
	cutRecord  bool // an audit record with bodies, whose line ends before it does
	partial    bool
	tooLong    bool
	wrapped    bool
	complete   bool // no more lines belong to it
	resumed    bool // Offer gave it a line
	indexed    bool // in Assembler.blocks

	log          *logState
	older, newer *Entry // pending entries
	sameNumber   *Entry
}

// First returns the Line that the entry started with, without its Text.
func (e *Entry) First() *Line { return &e.first }

// LastPos returns the Pos of the last Line that was added to the entry.
func (e *Entry) LastPos() int { return e.lastPos }

// TraceNumber returns the number of the block, or "" for other entries.
func (e *Entry) TraceNumber() string { return e.number }

// Open reports whether lines yet to come could be part of the entry.
func (e *Entry) Open() bool {
	return !e.complete && (e.number != "" || e.takesNextLine() || e.partial)
}

func (e *Entry) takesNextLine() bool { return e.unfinished || e.mayGoOn || e.cutRecord }

// Headless reports whether the entry is a block whose first line is missing.
func (e *Entry) Headless() bool { return e.headless }

// Waiting reports whether the next line of its log bears on the entry even if
// it does not carry the entry's trace number. See [Assembler.Offer].
func (e *Entry) Waiting() bool {
	return e.Open() && (e.partial || e.takesNextLine() && e.isLast() || e.log != nil && e.log.oldBlock == e)
}

func (e *Entry) isLast() bool { return e.log != nil && e.log.last == e }

// Writer names the process that wrote the entry: its source, and what its
// prefix says where several logs were merged.
func (e *Entry) Writer() string {
	if e.first.Stream == "" && e.prefix.origin == "" && e.prefix.writer == 0 {
		return e.first.Source
	}
	return e.first.Source + "\x00" + e.first.Stream + "\x00" + e.prefix.origin + "\x00" + strconv.FormatUint(e.prefix.writer, 16)
}

// Raw returns the entry's lines joined by newlines, without the runtime's envelope.
func (e *Entry) Raw() string {
	if len(e.parts) == 1 {
		return e.parts[0].raw
	}
	return string(e.AppendRaw(make([]byte, 0, e.size)))
}

// AppendRaw appends [Entry.Raw] to dst.
func (e *Entry) AppendRaw(dst []byte) []byte {
	for i := range e.parts {
		if i > 0 {
			dst = append(dst, '\n')
		}
		dst = append(dst, e.parts[i].raw...)
	}
	return dst
}

// Line returns the whole entry as one Line that shares no text with it.
// Adding that to an Assembler rebuilds the entry.
func (e *Entry) Line() Line {
	l := e.first
	l.Text = strings.Clone(e.Raw())
	if e.partial && len(e.parts) > 0 {
		l.Text = string(e.pieces) // Raw may have withheld them
	}
	l.Partial = e.partial
	l.Overflow = e.tooLong
	return l
}

// Clone returns a copy that stays valid, and shares no text with the entry.
// It can be parsed, but no line can be added to it.
func (e *Entry) Clone() *Entry {
	clone := *e
	clone.parts = slices.Clone(e.parts)
	clone.pieces = slices.Clone(e.pieces)
	clone.log = nil
	clone.older = nil
	clone.newer = nil
	clone.sameNumber = nil
	clone.detach()
	return &clone
}

func (e *Entry) hasEnd() bool { return e.parts[len(e.parts)-1].shape == syntax.TraceEnd }

// fits reports whether a line can be added within the limits.
func (e *Entry) fits(s *scannedLine) bool {
	return e.size+len(s.raw) <= MaxEntryBytes && len(e.parts) < maxEntryLines &&
		(s.shape != syntax.TraceSpan || e.depth < MaxSpanDepth)
}

// add appends a line, and notes whether it leaves the entry visibly unfinished.
func (e *Entry) add(s *scannedLine) {
	e.parts = append(e.parts, s.Part)
	e.size += len(s.raw) + 1
	if e.number != "" {
		e.followTrace(s)
		return
	}
	if len(e.parts) == 1 {
		e.mayGoOn = announcesMore(s)
		e.cutRecord = s.header.Severity == 0 && !s.wrapped && !e.tooLong && auditjson.IsCutShort(s.text)
	} else {
		e.mayGoOn = !e.unfinished
	}
	text := syntax.TrimEnd(s.text)
	switch {
	case s.header.Severity != 0:
		e.unfinished = strings.HasSuffix(text, "=<") && text[0] == '"'
	case e.tooLong && len(e.parts) == 1 && strings.HasPrefix(text, "\t"):
		e.unfinished = true // the rest of a value that was cut
	case e.unfinished && ClosesValue(text):
		e.unfinished = strings.HasSuffix(text, "=<")
	}
}

// ClosesValue recognises the " >" after the lines of a key=< value. Journald
// drops its space.
func ClosesValue(line string) bool {
	line = strings.TrimPrefix(line, " ")
	return line == ">" || strings.HasPrefix(line, "> ")
}

func (e *Entry) followTrace(s *scannedLine) {
	if s.shape == syntax.TraceSpan {
		e.depth++
	}
	if s.shape == syntax.OldStep || s.shape == syntax.TraceEnd {
		e.unfinished = false
		e.old = e.old || e.headless && s.shape == syntax.OldStep
		return
	}
	if s.shape == syntax.TraceHead || s.shape == syntax.NotTrace {
		if _, _, _, old, ok := syntax.CutHeadTimes(s.text); ok {
			e.unfinished = false
			e.old = old
			return
		}
	}
	_, _, closes, ok := syntax.CutClock(s.text)
	e.unfinished = !ok || s.shape == syntax.TraceHead
	e.depth = max(e.depth-closes, 0)
}

// accountedFor reports whether the steps of an old block reach so near its
// total that no further one would have been printed.
func (e *Entry) accountedFor() bool {
	const shortestPrinted = 20 * time.Millisecond
	reached, _, _, ok := syntax.CutOldTimes(e.parts[len(e.parts)-1].text)
	if !ok {
		return false
	}
	for i := range e.parts {
		if _, _, printed, _, ok := syntax.CutHeadTimes(e.parts[i].text); ok {
			total, err := time.ParseDuration(printed)
			return err == nil && total-reached < shortestPrinted
		}
	}
	return false
}

// detach copies the entry's text, so that it pins none of the caller's buffers.
func (e *Entry) detach() {
	if e.owned == 0 && len(e.parts) > 0 {
		own(&e.prefix.text, &e.prefix.origin, &e.prefix.loose, &e.header.Caller, &e.number)
	}
	for ; e.owned < len(e.parts); e.owned++ {
		p := &e.parts[e.owned]
		p.raw = strings.Clone(p.raw)
		if strings.HasSuffix(p.raw, p.text) {
			p.text = p.raw[len(p.raw)-len(p.text):]
		} else {
			p.text = strings.Clone(p.text)
		}
	}
}

// own replaces each string with a copy of it.
func own(texts ...*string) {
	for _, text := range texts {
		*text = strings.Clone(*text)
	}
}
