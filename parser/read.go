package parser

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// Events parses one log, given as lines with or without their newlines.
// Each event is valid until the next.
func Events(lines iter.Seq[string], opts Options) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		p := NewParser(opts)
		more := true
		a := NewAssembler(opts, func(e *Entry) { more = more && yield(p.Parse(e)) })
		for text := range lines {
			a.Add(&Line{Text: text})
			if !more {
				return
			}
		}
		a.Flush()
	}
}

// Read parses the log that r holds. Each event is valid until the next. If
// reading fails, the events so far come first, and then the error alone.
//
// It reads up to 1 MiB ahead to find the year, so use [Events] to follow a live log.
func Read(r io.Reader, opts Options) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		p := NewParser(opts)
		more := true
		a := NewAssembler(opts, func(e *Entry) { more = more && yield(p.Parse(e), nil) })

		var start strings.Builder
		_, err := io.CopyN(&start, r, assemble.MaxEntryBytes)
		p.Foresee(start.String())
		all := io.Reader(strings.NewReader(start.String()))
		if err == nil {
			all = io.MultiReader(all, r)
		}
		lines := bufio.NewReader(all)
		for more {
			piece, readErr := lines.ReadSlice('\n')
			goesOn := errors.Is(readErr, bufio.ErrBufferFull)
			a.Add(&Line{Text: string(piece), Partial: goesOn})
			if readErr != nil && !goesOn {
				err = cmp.Or(err, readErr)
				break
			}
		}
		a.Flush()
		if more && !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

// Foresee looks through the start of a file for its first full date, so that the
// lines before that get their year and zone from it too. Call it before the
// first Parse, with one piece after another, until it returns true.
func (p *Parser) Foresee(text string) bool {
	scout := Parser{leaseDeadline: p.leaseDeadline, calendar: p.calendar}
	found := func() bool { return !scout.calendar.fullDate.IsZero() }
	a := NewAssembler(Options{}, func(e *Entry) {
		if !found() {
			scout.Parse(e)
		}
	})
	for line := range strings.Lines(text) {
		if found() {
			break
		}
		a.Add(&Line{Text: line})
	}
	a.Flush()
	p.calendar.fullDate = scout.calendar.fullDate
	p.calendar.offset = scout.calendar.offset
	return found()
}
