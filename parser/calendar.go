package parser

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// A stamp is everything that an entry says about its time.
type stamp struct {
	header  *syntax.Header
	source  string
	journal syntax.Header // the date and clock of a syslog prefix, if there is no header
	record  time.Time     // when the line was read, or logged
	runtime bool          // record is when it was logged
	exact   time.Time     // printed by the entry, with a zone
	wrapped time.Time     // printed by the program that wrapped the entry; it gives only the year
	wall    time.Time     // printed by the entry without a zone, and held as UTC
	// A trace's start is a wall clock, held as UTC, unless it is zoned.
	zonedStart bool
	zonedEnd   time.Time // of a trace whose start is zoned
}

// begin notes what an entry's header, prefix and record say. Its grammar adds the rest.
func (s *stamp) begin(e *assemble.Entry) {
	*s = stamp{}
	s.header = e.Header()
	s.source = e.First().Source
	s.record = e.First().Time
	s.runtime = e.First().RuntimeTime && !s.record.IsZero()
	prefix, prefixTime := e.Prefix()
	if prefix == "" {
		return
	}
	if syntax.PlausibleTime(prefixTime) {
		s.record = prefixTime
		s.runtime = true
	}
	if s.header.Severity == 0 && len(prefix) > len(time.Stamp) {
		if t, err := time.Parse(time.Stamp, prefix[:len(time.Stamp)]); err == nil {
			s.journal = syntax.Header{Month: uint8(t.Month()), Day: uint8(t.Day()), Clock: t.Sub(t.Truncate(24 * time.Hour))}
		}
	}
	if e.Wrapped() {
		printed := between(prefix, `time="`, `"T `)
		s.wrapped, _ = time.Parse(time.DateOnly, printed)
	}
}

const secondsInDay = 24 * 60 * 60

// A calendar supplies the year and zone that klog leaves out.
type calendar struct {
	location *time.Location
	zoneOf   func(source string, readAt, clock time.Time) *time.Location
	year     int
	now      func() time.Time

	// The day of the latest header, which the next is likely to share.
	month, day uint8
	midnight   int64

	// What earlier entries showed, for lines that come with no time.
	previous     time.Time
	fullDate     time.Time
	offset       time.Duration // of the last zone that an entry printed
	lastMonth    uint8
	afterNewYear bool
}

func newCalendar(opts Options) calendar {
	c := calendar{location: opts.Location, zoneOf: opts.ZoneOf, year: opts.Year, now: opts.Now}
	if c.location == nil {
		c.location = time.UTC
	}
	if c.now == nil {
		c.now = func() time.Time { return time.Date(1970, 12, 31, 0, 0, 0, 0, time.UTC) }
	}
	return c
}

// place returns when an entry was logged, and moves its trace's start to UTC.
func (c *calendar) place(s *stamp, trace *Trace) time.Time {
	var traceEnd time.Time
	if trace != nil && !trace.Start.IsZero() {
		if s.zonedStart {
			s.zonedEnd = trace.Start.Add(trace.Duration)
		} else {
			trace.Start = c.fromWall(trace.Start, trace.Duration, s)
		}
		trace.Start = trace.Start.UTC()
		traceEnd = trace.Start.Add(trace.Duration)
	}
	logged := c.logged(s, traceEnd).UTC()
	if logged.Before(syntax.EarliestTime) {
		logged = syntax.EarliestTime
	} else if logged.After(syntax.LatestTime) {
		logged = syntax.LatestTime
	}
	if s.record.IsZero() || s.runtime {
		c.previous = logged
		if s.runtime || !s.exact.IsZero() || !s.wall.IsZero() || !traceEnd.IsZero() {
			c.fullDate = logged
			c.noteZone(s, logged)
		}
	}
	return logged
}

func (c *calendar) logged(s *stamp, traceEnd time.Time) time.Time {
	switch {
	case !s.exact.IsZero():
		return s.exact
	case !s.wall.IsZero():
		return c.fromWall(s.wall, 0, s)
	case s.header.Severity != 0:
		return c.fromWall(c.wallOf(s.header, s, traceEnd), 0, s)
	case !traceEnd.IsZero():
		return traceEnd
	case !s.record.IsZero():
		return s.record
	case s.journal.Month != 0:
		return c.byJournal(s)
	case !c.previous.IsZero():
		return c.previous
	case !c.fullDate.IsZero():
		return c.fullDate
	}
	return c.now()
}

// byJournal dates an entry by its syslog prefix. That has whole seconds, so the
// entry before it is the better guide within one second.
func (c *calendar) byJournal(s *stamp) time.Time {
	logged := c.fromWall(c.wallOf(&s.journal, s, time.Time{}), 0, s)
	if logged.Equal(c.previous.Truncate(time.Second)) {
		return c.previous
	}
	return logged
}

// wallOf gives a header its year.
func (c *calendar) wallOf(h *syntax.Header, s *stamp, traceEnd time.Time) time.Time {
	if s.runtime {
		wall := c.nearest(h, s.record)
		if _, ok := zoneOffset(wall, s.record); ok {
			return wall
		}
	}
	switch {
	case !traceEnd.IsZero():
		return c.nearest(h, traceEnd)
	case !s.wrapped.IsZero() && syntax.PlausibleTime(s.wrapped):
		return c.nearest(h, s.wrapped)
	case c.year != 0 && s.record.IsZero():
		return inYear(h, c.yearOfOption(h.Month))
	case c.year != 0:
		return inYear(h, c.year)
	case !s.record.IsZero():
		return c.latest(h, s.record)
	case !c.fullDate.IsZero():
		return c.nearest(h, c.fullDate)
	}
	return c.latest(h, c.now())
}

// yearOfOption takes the option for the year in which the log starts.
func (c *calendar) yearOfOption(month uint8) int {
	c.afterNewYear = c.afterNewYear || c.lastMonth == 12 && month == 1
	c.lastMonth = month
	if c.afterNewYear && month < 12 {
		return c.year + 1
	}
	return c.year
}

func inYear(h *syntax.Header, year int) time.Time {
	return time.Date(year, time.Month(h.Month), int(h.Day), 0, 0, 0, int(h.Clock), time.UTC)
}

func (c *calendar) nearest(h *syntax.Header, to time.Time) time.Time {
	const halfYear = 183 * secondsInDay
	return c.notAfter(h, to.Unix()+halfYear)
}

func (c *calendar) latest(h *syntax.Header, now time.Time) time.Time {
	return c.notAfter(h, now.Unix()+secondsInDay)
}

// notAfter puts a header in the last year that keeps it within a Unix time.
func (c *calendar) notAfter(h *syntax.Header, limit int64) time.Time {
	second := int64(h.Clock / time.Second)
	if age := limit - (c.midnight + second); h.Month != c.month || h.Day != c.day || age < 0 || age >= 365*secondsInDay {
		for year := time.Unix(limit, 0).UTC().Year(); ; year-- {
			noSuchDay := h.Month == 2 && h.Day == 29 && (year%4 != 0 || year%100 == 0 && year%400 != 0)
			if wall := inYear(h, year).Unix(); !noSuchDay && wall <= limit {
				c.month = h.Month
				c.day = h.Day
				c.midnight = wall - second
				break
			}
		}
	}
	return time.Unix(c.midnight+second, int64(h.Clock%time.Second)).UTC()
}
