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
	// Server wrote the line, and Log tells its logs apart. Either may be empty.
	Server, Log string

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
	clock  clock

	rows   int
	shaped map[string]int // how many rows each shape took
	noted  map[string]bool
}

// NewDecoder returns a Decoder that has seen no row.
func NewDecoder(opts Options, out Output) *Decoder {
	d := &Decoder{out: out, shapes: shapes, shaped: make(map[string]int), noted: make(map[string]bool)}
	if d.clock.location = opts.Location; opts.Location == nil {
		d.clock.location = time.UTC
	}
	if opts.TextKeys != nil {
		d.shapes = append([]shape{shapeOfKeys(opts)}, shapes...)
	}
	return d
}

// noteOnce tells of the first row that has some fault.
func (d *Decoder) noteOnce(tell func(string), format string, args ...any) {
	if !d.noted[format] {
		d.noted[format] = true
		tell(fmt.Sprintf(format, args...))
	}
}
