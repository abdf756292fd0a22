package export

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

var separators = []rune{',', ';', '\t', '|'}

// A table is CSV with a header.
type table struct {
	separator rune
	isSpaced  bool     // a space follows each separator
	header    []string // as it is written
	columns   []string // without spaces, or a zone after their names
	// If the header has no known shape, the table has its first rows instead.
	shape     *shape
	firstRows []row
}

func (t *table) newReader(r io.Reader) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = t.separator
	reader.TrimLeadingSpace = t.isSpaced
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	return reader
}

var columnName = regexp.MustCompile(`^\s*[\pL@_][\pL\pN@_./ \[\]()-]{0,63}$`)

// tableAt returns the table that a text starts with, or nil. Its header has a known
// shape, or else it looks like names and the first rows have a value for each.
func (d *Decoder) tableAt(text string) (found *table) {
	line, _, _ := strings.Cut(text, "\n")
	for _, separator := range separators {
		t := &table{separator: separator, isSpaced: separator != '\t' && strings.Contains(line, string(separator)+" ")}
		t.header, _ = t.newReader(strings.NewReader(line)).Read() // a line that is no CSV has no columns
		for _, name := range t.header {
			name, _, _ = strings.Cut(strings.TrimSpace(name), " [") // Azure's "TimeGenerated [UTC]"
			t.columns = append(t.columns, strings.ReplaceAll(name, " ", ""))
		}
		// A log's first line could be the one word "log", but hardly "@message".
		t.shape = d.shapeOf(t.rowOf(t.header))
		if t.shape != nil && (len(t.header) > 1 || strings.HasPrefix(t.header[0], "@") || t.shape.name == namedByUser) {
			return t
		}
		t.shape = nil
		isNoName := func(name string) bool { return !columnName.MatchString(name) }
		if found == nil && len(t.header) > 1 && !slices.ContainsFunc(t.header, isNoName) && t.readFirstRows(text[len(line):]) {
			found = t
		}
	}
	return found
}

// readFirstRows reports whether there are rows, each with as many values as the header.
func (t *table) readFirstRows(text string) bool {
	reader := t.newReader(strings.NewReader(text))
	for len(t.firstRows) < rowsLookedAt {
		values, err := reader.Read()
		if err != nil {
			break
		} else if len(values) != len(t.header) {
			return false
		}
		t.firstRows = append(t.firstRows, t.rowOf(values))
	}
	return len(t.firstRows) > 0
}

func (t *table) rowOf(values []string) row {
	cells := make([]cell, min(len(values), len(t.columns)))
	for i := range cells {
		cells[i] = cell{t.columns[i], values[i]}
	}
	return row{cells: cells}
}

// readTable reads from the header on.
func (d *Decoder) readTable(r io.Reader, t *table) error {
	switch header := strings.ToUpper(strings.Join(t.header, " ")); {
	case strings.Contains(header, "[UTC]"):
		d.times.location = time.UTC
	case strings.Contains(header, "[LOCAL TIME]"):
		d.out.Note("has local times, which are taken to be in the zone of --timezone; export them in UTC to be sure")
	}
	limiter := &separatorLimiter{r: d.limitRows(r), separator: []byte{byte(t.separator)}}
	reader := t.newReader(limiter)
	for {
		limiter.seen = 0
		values, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		isHeaderAgain := slices.EqualFunc(values, t.header, strings.HasSuffix) && (len(values) > 1 || values[0] == t.header[0])
		if isHeaderAgain || strings.TrimSpace(strings.Join(values, "")) == "" {
			continue
		}
		row := t.rowOf(values)
		if !t.holds(values) && row.get(t.shape.text...) != "" {
			line, _ := reader.FieldPos(0)
			d.noteOnce(d.out.Gap, "line %d of the table has %d values under %d columns, so text may be missing; a quote is wrong there, or the file is cut",
				line, len(values), len(t.columns))
		}
		if err := d.row(t.shape, row); err != nil {
			return err
		}
	}
}

// holds allows empty values after the last column, which spreadsheets add.
func (t *table) holds(values []string) bool {
	named := len(t.columns)
	for named > 0 && t.columns[named-1] == "" {
		named--
	}
	return len(values) >= named && strings.Join(values[named:], "") == ""
}

// maxSeparators bounds the values of a row, each of which costs the CSV reader 40 bytes.
const maxSeparators = 2_000_000

// A separatorLimiter fails a row that has too many values, before they fill the memory.
type separatorLimiter struct {
	r         io.Reader
	separator []byte
	seen      int // since the last row
}

func (l *separatorLimiter) Read(p []byte) (int, error) {
	if l.seen > maxSeparators {
		return 0, fmt.Errorf("a row has more than the limit of %d separators; the rest of the file is not read", maxSeparators)
	}
	n, err := l.r.Read(p)
	l.seen += bytes.Count(p[:n], l.separator)
	return n, err
}
