// Package export reads a log in whatever shape a tool has saved it, and gives its lines oldest first.
package export

import (
	"fmt"
	"time"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
	"github.com/klogtrace/klogtrace/internal/event"
)

// A Record is a line of a log, with what the export says about it.
type Record struct {
	// Text may hold several lines. With Partial, the next record of the log is the rest of its last.
	Text    string
	Partial bool
	// Event is set if Text is an event that klogtrace wrote.
	Event *event.Event
	// Time is the export's, or zero. With Exact it is when the line was logged,
	// and not when an agent or a store first saw it.
	Time  time.Time
	Exact bool
	Source

	continues bool // it is a further line of the record before it
}

// An Output takes what is read.
type Output struct {
	Record func(*Record) // which is valid during the call; its strings stay valid
	// Note is told what the user should know about the input, and Gap that some of the log is missing from it.
	Note, Gap func(message string)
}

// Options are the user's.
type Options struct {
	// TextKeys and SourceKeys are nil unless the user says where a row has its text.
	TextKeys, SourceKeys []accessor.Path
	// Location is the zone of a time that shows none.
	Location *time.Location
}

// A Decoder turns the rows of one file or store into records.
type Decoder struct {
	out    Output
	shapes []shape
	times  timeReader

	rows   int
	shaped map[*shape]int // how many rows each shape took
	noted  map[string]bool
	// common holds for every row of the list being read, as the stream that CloudWatch names above it.
	common  []cell
	tie     tie
	streams map[string]Source // of Loki, by their labels
	// isComplete says that a reply has counted what matched, and all of it came.
	isComplete bool
}

// NewDecoder returns a Decoder that has seen no row.
func NewDecoder(opts Options, out Output) *Decoder {
	d := &Decoder{out: out, shapes: shapes, shaped: make(map[*shape]int), noted: make(map[string]bool)}
	if d.times.location = opts.Location; opts.Location == nil {
		d.times.location = time.UTC
	}
	if opts.TextKeys != nil {
		d.shapes = append([]shape{shapeOfKeys(opts)}, shapes...)
	}
	return d
}

// Note tells the user something about the input, unless it has been said before.
func (d *Decoder) Note(message string) { d.once(d.out.Note, message, message) }

// Gap says that some of the log is missing from the input, unless it has been said before.
func (d *Decoder) Gap(message string) { d.once(d.out.Gap, message, message) }

// noteOnce tells of the first row that has some fault.
func (d *Decoder) noteOnce(tell func(string), format string, args ...any) {
	d.once(tell, format, fmt.Sprintf(format, args...))
}

func (d *Decoder) once(tell func(string), key, message string) {
	if !d.noted[key] {
		d.noted[key] = true
		tell(message)
	}
}
