package parser

import "time"

// A stamp is everything that an entry says about its time.
type stamp struct {
	header  *header
	source  string
	journal header    // the date and clock of a syslog prefix, if there is no header
	record  time.Time // when the line was read, or logged
	runtime bool      // record is when it was logged
	exact   time.Time // printed by the entry, with a zone
	wrapped time.Time // printed by the program that wrapped the entry; it gives only the year
	wall    time.Time // printed by the entry without a zone, and held as UTC
	// A trace's start is a wall clock, held as UTC, unless it is zoned.
	zonedStart bool
	zonedEnd   time.Time // of a trace whose start is zoned
}

// begin notes what an entry's header, prefix and record say. Its grammar adds the rest.
func (s *stamp) begin(e *Entry) {
	*s = stamp{}
	s.header = &e.header
	s.source = e.first.Source
	s.record = e.first.Time
	s.runtime = e.first.RuntimeTime && !s.record.IsZero()
	if e.prefix.text == "" {
		return
	}
	if plausibleTime(e.prefix.time) {
		s.record = e.prefix.time
		s.runtime = true
	}
	if e.header.severity == 0 && len(e.prefix.text) > len(time.Stamp) {
		if t, err := time.Parse(time.Stamp, e.prefix.text[:len(time.Stamp)]); err == nil {
			s.journal = header{month: uint8(t.Month()), day: uint8(t.Day()), clock: t.Sub(t.Truncate(24 * time.Hour))}
		}
	}
	if e.wrapped {
		printed := between(e.prefix.text, `time="`, `"T `)
		s.wrapped, _ = time.Parse(time.DateOnly, printed)
	}
}

const secondsInDay = 24 * 60 * 60

// Log stores count nanoseconds since 1970 in 63 bits.
var earliestTime, latestTime = time.Unix(0, 0).UTC(), time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)

func plausibleTime(t time.Time) bool { return !t.Before(earliestTime) && t.Before(latestTime) }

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
	if logged.Before(earliestTime) {
		logged = earliestTime
	} else if logged.After(latestTime) {
		logged = latestTime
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
	case s.header.severity != 0:
		return c.fromWall(c.wallOf(s.header, s, traceEnd), 0, s)
	case !traceEnd.IsZero():
		return traceEnd
	case !s.record.IsZero():
		return s.record
	case s.journal.month != 0:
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
func (c *calendar) wallOf(h *header, s *stamp, traceEnd time.Time) time.Time {
	if s.runtime {
		wall := c.nearest(h, s.record)
		if _, ok := zoneOffset(wall, s.record); ok {
			return wall
		}
	}
	switch {
	case !traceEnd.IsZero():
		return c.nearest(h, traceEnd)
	case !s.wrapped.IsZero() && plausibleTime(s.wrapped):
		return c.nearest(h, s.wrapped)
	case c.year != 0 && s.record.IsZero():
		return h.inYear(c.yearOfOption(h.month))
	case c.year != 0:
		return h.inYear(c.year)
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

func (h *header) inYear(year int) time.Time {
	return time.Date(year, time.Month(h.month), int(h.day), 0, 0, 0, int(h.clock), time.UTC)
}

func (c *calendar) nearest(h *header, to time.Time) time.Time {
	const halfYear = 183 * secondsInDay
	return c.notAfter(h, to.Unix()+halfYear)
}

func (c *calendar) latest(h *header, now time.Time) time.Time {
	return c.notAfter(h, now.Unix()+secondsInDay)
}

// notAfter puts a header in the last year that keeps it within a Unix time.
func (c *calendar) notAfter(h *header, limit int64) time.Time {
	second := int64(h.clock / time.Second)
	if age := limit - (c.midnight + second); h.month != c.month || h.day != c.day || age < 0 || age >= 365*secondsInDay {
		for year := time.Unix(limit, 0).UTC().Year(); ; year-- {
			noSuchDay := h.month == 2 && h.day == 29 && (year%4 != 0 || year%100 == 0 && year%400 != 0)
			if wall := h.inYear(year).Unix(); !noSuchDay && wall <= limit {
				c.month = h.month
				c.day = h.day
				c.midnight = wall - second
				break
			}
		}
	}
	return time.Unix(c.midnight+second, int64(h.clock%time.Second)).UTC()
}
