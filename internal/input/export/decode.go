package export

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// Object takes a JSON object as a row. One of no known shape is itself the line, as an audit record is.
func (d *Decoder) Object(object string) error {
	r := rowOfObject(object)
	if source := r.get("_source"); strings.HasPrefix(source, "{") {
		return d.Hit(r.get("_id"), source)
	}
	r.cells = append(r.cells, d.common...)
	return d.row(d.shapeOf(r), r)
}

func (d *Decoder) row(s *shape, r row) error {
	d.Flush()
	rec, err := d.recordOf(s, r)
	if err == nil {
		d.pass(&rec)
	}
	return err
}

func (d *Decoder) pass(rec *Record) {
	if strings.TrimSpace(rec.Text) != "" {
		d.out.Record(rec)
	}
}

func (d *Decoder) recordOf(s *shape, r row) (Record, error) {
	d.rows++
	rec := Record{Text: r.object}
	if s == nil {
		return rec, nil
	}
	if err := d.fill(&rec, s, r); err != nil {
		return rec, fmt.Errorf("row %d: %w", d.rows, err)
	}
	return rec, nil
}

func (d *Decoder) fill(rec *Record, s *shape, r row) error {
	d.shaped[s]++
	if err := d.fillFrom(rec, s, r); err != nil || rec.Event != nil || rec.Text == r.object {
		return err
	}
	return d.fillFromLine(rec)
}

// fillFromLine is for a line that is itself a whole record: an agent's own, or one of our events.
func (d *Decoder) fillFromLine(rec *Record) error {
	if !strings.HasPrefix(rec.Text, "{") {
		return nil
	}
	inner := rowOfObject(rec.Text)
	if s := d.shapeOf(inner); s != nil {
		return d.fillFrom(rec, s, inner)
	}
	return nil
}

// fillFrom keeps what rec already has, where the row says nothing.
func (d *Decoder) fillFrom(rec *Record, s *shape, r row) error {
	if s.isWhole {
		return s.build(d, r, rec)
	}
	rec.Text = r.get(s.text...)
	rec.Partial = r.get("logtag") == "P"
	d.fillTime(rec, s, r)
	rec.takeSourceOf(s, r.withLabels())
	if s.build == nil {
		return nil
	}
	return s.build(d, r, rec)
}

func (d *Decoder) fillTime(rec *Record, s *shape, r row) {
	for _, name := range s.time {
		if at, zoned, ok := d.times.parse(r.get(name), rec.Text); ok {
			rec.Time = at
			rec.Exact = s.exact && zoned
			return
		}
	}
	if unread := r.get(s.time...); unread != "" && rec.Time.IsZero() && rec.Text != "" && s.build == nil {
		d.noteOnce(d.out.Note, "row %d: the time %.40q is unreadable or ambiguous, so lines are dated by their own text; if the year comes out wrong, set --year", d.rows, unread)
	}
}

var eventID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// buildEvent leaves an object that only looks like one of our events to be a line.
func buildEvent(d *Decoder, r row, rec *Record) error {
	rec.Text = r.object
	if ev, err := event.Decode(r.object); err == nil {
		rec.Event = ev
		rec.Time = ev.Time
	} else if eventID.MatchString(r.get("id")) {
		d.noteOnce(d.out.Gap, "row %d is read as text, as is any other event that has been altered: its time %.40q must be RFC 3339, and its kind %.20q and level %.20q words in lower case",
			d.rows, r.get("time", "@timestamp"), r.get("kind"), r.get("level"))
	}
	return nil
}

// refuseEventInColumns is for Kibana's CSV, which has lost the steps of a trace and the types of values.
func refuseEventInColumns(*Decoder, row, *Record) error {
	return errors.New("an event that is spread over columns cannot be read back; save the search as JSON, or use --from elasticsearch")
}
