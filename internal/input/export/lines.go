package export

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

const (
	blockBytes = 128 << 10
	// maxRowBytes bounds a line, a row of CSV and a value of JSON.
	maxRowBytes = 64 << 20
)

func errTooLong(what string, number int) error {
	return fmt.Errorf("%s %d is longer than the limit of %d MiB; the rest of the file is not read", what, number, maxRowBytes>>20)
}

// eachPiece yields the lines of r in the pieces in which they are read, so that a long one costs no memory.
func eachPiece(r io.Reader, yield func(piece string, partial bool) error) error {
	buffer := make([]byte, blockBytes)
	lineNumber, lineBytes := 1, 0
	for {
		n, readErr := r.Read(buffer)
		for block := string(buffer[:n]); block != ""; {
			piece, rest, ends := strings.Cut(block, "\n")
			if lineBytes += len(piece); lineBytes > maxRowBytes {
				return errTooLong("line", lineNumber)
			}
			if err := yield(piece, !ends); err != nil {
				return err
			}
			if ends {
				lineNumber, lineBytes = lineNumber+1, 0
			}
			block = rest
		}
		// A last line needs no newline, but one that an error cut short stays partial.
		switch ended := errors.Is(readErr, io.EOF); {
		case ended && lineBytes > 0:
			return yield("", false)
		case ended:
			return nil
		case readErr != nil:
			return readErr
		}
	}
}

// eachLine yields whole lines, without their ends.
func eachLine(r io.Reader, yield func(line string) error) error {
	var start strings.Builder
	err := eachPiece(r, func(piece string, partial bool) error {
		if partial || start.Len() > 0 {
			start.WriteString(piece)
			if partial {
				return nil
			}
			piece = start.String()
			start.Reset()
		}
		return yield(strings.TrimRight(piece, "\r"))
	})
	if start.Len() > 0 {
		return cmp.Or(err, yield(start.String()))
	}
	return err
}

// readPlain reads a log as its program wrote it.
func (d *Decoder) readPlain(r io.Reader) error {
	var rec Record
	return eachPiece(r, func(piece string, partial bool) error {
		rec.Text = piece
		rec.Partial = partial
		d.out.Record(&rec)
		return nil
	})
}

// readWholeLines is readPlain for lines that may have to be put in order.
func (d *Decoder) readWholeLines(r io.Reader) error {
	return eachLine(r, func(line string) error {
		d.out.Record(&Record{Text: line})
		return nil
	})
}

// readJSONLines takes each object as a row, and any other line as it is.
func (d *Decoder) readJSONLines(r io.Reader) error {
	lineNumber := 0
	return eachLine(r, func(line string) error {
		lineNumber++
		object := strings.TrimSuffix(strings.TrimFunc(line, isInvisible), ",")
		switch {
		case object == "":
			return nil
		case object[0] == '{' && json.Valid([]byte(object)):
			return d.Object(object)
		}
		d.noteOnce(d.out.Note, "line %d is no valid JSON object, so it is read as text, as is any other such line", lineNumber)
		return d.row(nil, row{object: line})
	})
}

func isInvisible(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }

// readPrinted reads what a tool prints with something of its own before each line.
func (d *Decoder) readPrinted(r io.Reader, s *shape) error {
	var common []cell
	var last Record
	var indented bytes.Buffer // `aws logs tail --format json` spreads an object over the lines below one with no text
	endIndented := func() {
		if indented.Len() > 0 {
			d.out.Record(&Record{Text: compact(indented.Bytes()), Time: last.Time, Source: last.Source})
			indented.Reset()
		}
	}
	defer endIndented()
	return eachLine(r, func(line string) (err error) {
		if cells := cellsOfMatch(s.line, line); cells != nil {
			endIndented()
			if last, err = d.recordOf(s, row{cells: append(cells, common...)}); err == nil {
				d.pass(&last)
			}
		} else if cells := cellsOfMatch(s.ownLines, line); cells != nil {
			common = append(common, cells[:len(cells)-1]...) // the last is the rest of the line
			if signOfMore.MatchString(line) {
				d.noteOnce(d.out.Gap, "holds only part of the result, by its line %.60q", line)
			}
		} else if last.Text == "" && line == "{" || indented.Len() > 0 && indented.Len() < maxRowBytes {
			indented.WriteString(line)
		} else if line != "" {
			d.out.Record(&Record{Text: line, Time: last.Time, Source: last.Source, continues: true})
		}
		return err
	})
}

var (
	signOfMore = regexp.MustCompile(`^(NEXTTOKEN\t|Line limit: .*reached)`)
	labelPair  = regexp.MustCompile(`([\w.]+)"?[=:]"((?:[^"\\]|\\.)*)"`)
)

// cellsOfMatch returns the named groups of a match, or nil if the line has none.
func cellsOfMatch(pattern *regexp.Regexp, line string) []cell {
	if pattern == nil {
		return nil
	}
	found := pattern.FindStringSubmatch(line)
	if found == nil {
		return nil
	}
	var cells []cell
	for i, name := range pattern.SubexpNames() {
		if name == "labels" {
			for _, pair := range labelPair.FindAllStringSubmatch(found[i], -1) {
				cells = append(cells, cell{"labels." + pair[1], pair[2]})
			}
		} else if name != "" && found[i] != "" {
			cells = append(cells, cell{name, found[i]})
		}
	}
	return append(cells, cell{"text", line[len(found[0]):]})
}

// A rowLimiter fails a decoder that has read too far since its last row.
type rowLimiter struct {
	r       io.Reader
	d       *Decoder
	rows    int
	pending int
}

func (d *Decoder) limitRows(r io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(&rowLimiter{r: r, d: d}, blockBytes)
}

func (l *rowLimiter) Read(p []byte) (int, error) {
	if l.rows != l.d.rows {
		l.rows = l.d.rows
		l.pending = 0
	}
	if l.pending > maxRowBytes {
		return 0, errTooLong("row", l.rows+1)
	}
	n, err := l.r.Read(p[:min(len(p), blockBytes)])
	l.pending += n
	return n, err
}
