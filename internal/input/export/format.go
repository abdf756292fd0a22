package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// SampleBytes is how much of the start of a file [Detect] wants.
const SampleBytes = 1 << 20

// A Format is how one file is to be read.
type Format struct {
	// Plain says that the lines are taken as they are. They may still be newest first.
	Plain bool
	// Promising is false if the sample shows nothing that klogtrace knows.
	Promising bool

	container
	opts            Options
	shapeName       string
	order           order
	times           timeReader // as the sample has taught it
	sample          string     // from the container's start
	looksJSON       bool
	failed, isEmpty bool // the sample has a fault, or no record
}

// A container is a way of holding rows or lines.
type container struct {
	name  string
	start int // of its text, after any title
	read  func(*Decoder, io.Reader) error
	// HasSections says that one log follows another, each as its program wrote it.
	HasSections bool
}

// IsOrdinary reports whether the file is a log as its program wrote it.
func (f *Format) IsOrdinary() bool { return f.Plain && f.order == order{} }

// Section returns the heading above a record, or "" if the file has no sections.
func (f *Format) Section(rec *Record) string {
	if f.HasSections {
		return rec.Log
	}
	return ""
}

// String says what the file is read as.
func (f *Format) String() string {
	if f.shapeName == "" {
		return f.name + f.order.String()
	}
	return fmt.Sprintf("%s (%s)%v", f.shapeName, f.name, f.order)
}

var plainLines = container{name: "log lines", read: (*Decoder).readWholeLines}

// Detect tells the format of a file from its start.
func Detect(sample string, opts Options) *Format {
	f := try(NewDecoder(opts, discard).containerOf(sample), sample, opts)
	if f.Plain {
		return f
	}
	if f.name == jsonLinesName && opts.TextKeys != nil {
		// With keys, the command reads JSON lines as the plugin reads records.
		f.container = plainLines
		f.shapeName = ""
		f.Plain = true
		return f
	}
	if f.Promising {
		return f
	}
	// A log may start with something that looks like an export.
	plain := try(plainLines, sample, opts)
	if f.name == jsonName && f.shapeName == "" || plain.Promising && f.failed {
		plain.sample = f.sample
		plain.looksJSON = f.name == jsonName
		return plain
	}
	return f
}

var discard = Output{Record: func(*Record) {}, Note: func(string) {}, Gap: func(string) {}}

// try reads the sample from a container, to learn its shape and order.
func try(c container, sample string, opts Options) *Format {
	f := &Format{Plain: c.name == plainLines.name, container: c, opts: opts, sample: sample[c.start:]}
	j := orderDetector{lineInspector: newLineInspector(), logs: make(map[string]*orderOfLog)}
	d := NewDecoder(opts, Output{Record: j.add, Note: discard.Note, Gap: func(string) { f.failed = true }})
	err := c.read(d, strings.NewReader(f.sample))
	d.Flush()
	f.shapeName = d.mainShape().name
	f.failed = f.failed || err != nil && !errors.Is(err, errCutOff)
	// The first row may end after the sample, or have a fault that the user should hear of.
	mayFollow := !f.Plain && !f.failed && len(sample) >= SampleBytes
	f.Promising = j.recognised || j.records == 0 && (mayFollow || err != nil && f.shapeName != "")
	f.order = j.order()
	f.times = d.times
	f.isEmpty = j.records == 0
	return f
}

const (
	jsonName      = "JSON"
	jsonLinesName = "JSON lines"
	// A container shows itself within so many lines.
	linesLookedAt = 50
)

var startOfDocument = regexp.MustCompile(`^\s*(\[\s*([\[{"\]]|$)|\{[ \t]*\r?\n)`)

func (d *Decoder) containerOf(sample string) container {
	for i := range dumps {
		if form := &dumps[i]; form.sign.MatchString(sample) {
			return container{name: form.name, HasSections: true, read: func(d *Decoder, r io.Reader) error { return d.readDump(r, form, sample) }}
		}
	}
	lines := firstLines(sample)
	if len(lines) > 0 && isTabbed(lines[0].text) {
		return tabbedLines
	}
	p := newLineInspector()
	// A title may stand above a table or a document, but no line of a log.
	for _, line := range lines {
		if p.inspect(line.text).recognised || awsTailLine.MatchString(line.text) {
			break
		}
		if startOfDocument.MatchString(sample[line.start:]) || startsReply(line.text) {
			return container{name: jsonName, start: line.start, read: (*Decoder).readDocuments}
		}
		if strings.HasPrefix(strings.TrimSpace(line.text), "{") {
			break
		}
		if t := d.tableAt(sample[line.start:]); t != nil && t.shape != nil {
			return container{name: "CSV", start: line.start, read: func(d *Decoder, r io.Reader) error { return d.readTable(r, t) }}
		}
	}
	if outnumber(lines, p, d.isJSONRow) {
		return container{name: jsonLinesName, read: (*Decoder).readJSONLines}
	}
	for i := range d.shapes {
		if s := &d.shapes[i]; s.line != nil && outnumber(lines, p, s.line.MatchString) {
			return container{name: "text", read: func(d *Decoder, r io.Reader) error { return d.readPrinted(r, s) }}
		}
	}
	return plainLines
}

type sampledLine struct {
	start int
	text  string
}

// firstLines leaves out those that are blank.
func firstLines(sample string) (lines []sampledLine) {
	start := 0
	for line := range strings.Lines(sample) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, sampledLine{start, strings.TrimRight(line, "\r\n")})
		}
		if start += len(line); len(lines) == linesLookedAt {
			break
		}
	}
	return lines
}

// outnumber reports whether more lines match than are, without matching, lines of a log.
func outnumber(lines []sampledLine, p lineInspector, matches func(string) bool) bool {
	lead := 0
	for _, line := range lines {
		if matches(line.text) {
			lead++
		} else if p.inspect(line.text).recognised {
			lead--
		}
	}
	return lead > 0
}

func startsReply(line string) bool {
	docs := NewDecoder(Options{}, discard).newDocuments(strings.NewReader(line))
	_ = docs.next() // the line may be cut, or no JSON at all
	return docs.isReply
}

// isJSONRow leaves out the lines of Docker, whose envelope the parser takes off.
func (d *Decoder) isJSONRow(line string) bool {
	object := strings.TrimSpace(line)
	r := rowOfObject(object)
	isDocker := r.has(names{"stream"}) && r.has(names{"time"}) &&
		!slices.ContainsFunc(r.cells, func(c cell) bool { return !slices.Contains([]string{"log", "stream", "time", "attrs"}, c.name) })
	return !isDocker && (d.shapeOf(r) != nil || rawjson.Lookup(object, "_source") != "")
}

// usualLimits are the numbers of rows at which tools stop by default.
var usualLimits = []int{500, 1000, 5000, 10_000, 30_000, 500_000}

// Read reads a file from its start. What was read before an error still reaches the output.
func (f *Format) Read(r io.Reader, out Output) error {
	if f.IsOrdinary() {
		return NewDecoder(f.opts, out).readPlain(r)
	}
	if _, err := io.CopyN(io.Discard, r, int64(f.start)); err != nil {
		return err
	}
	if f.order == (order{}) {
		return f.decode(r, out)
	}
	var held sorter
	err := f.decode(&untilFull{r, &held}, Output{Record: held.add, Note: out.Note, Gap: out.Gap})
	if errors.Is(err, errTooMuchToOrder) {
		return errTooMuchToOrder
	}
	for _, rec := range held.inOrder(f.order) {
		out.Record(rec)
	}
	return err
}

func (f *Format) decode(r io.Reader, out Output) error {
	d := NewDecoder(f.opts, out)
	d.times = f.times
	err := f.read(d, r)
	d.Flush()
	s := d.mainShape()
	mayBeCut := s.name != "" && s.name != eventsName && !d.isComplete
	if err == nil && mayBeCut && (slices.Contains(usualLimits, d.rows) || d.rows == s.defaultLimit) {
		out.Gap(fmt.Sprintf("has exactly %d rows, a usual limit of exports, so the rest of the result is probably missing; export it in parts", d.rows))
	}
	return err
}

// mainShape returns the shape that most rows have had, or one without a name.
func (d *Decoder) mainShape() *shape {
	main := new(shape)
	for s, rows := range d.shaped {
		if cmp.Or(rows-d.shaped[main], strings.Compare(main.name, s.name)) > 0 {
			main = s
		}
	}
	return main
}

type untilFull struct {
	r    io.Reader
	held *sorter
}

func (u *untilFull) Read(p []byte) (int, error) {
	if u.held.isFull() {
		return 0, errTooMuchToOrder
	}
	return u.r.Read(p)
}
