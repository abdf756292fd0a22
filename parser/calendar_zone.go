package parser

import "time"

// fromWall turns a wall clock, read some time before the entry was logged, into an instant.
func (c *calendar) fromWall(wall time.Time, before time.Duration, s *stamp) time.Time {
	logged := s.exact
	if logged.IsZero() && s.runtime {
		logged = s.record
	}
	if logged.IsZero() {
		logged = s.zonedEnd
	}
	if !logged.IsZero() {
		if offset, ok := zoneOffset(wall.Add(before), logged); ok {
			return wall.Add(-offset)
		}
	}
	location := c.location
	if c.zoneOf != nil {
		location = c.zoneOf(s.source, s.record, wall.Add(before))
	}
	switch {
	case location != time.UTC:
		return c.inLocation(location, wall, before, s)
	case c.offset != 0 && s.record.IsZero():
		return c.inPrintedZone(wall, before)
	}
	return wall
}

// noteZone remembers the zone that an entry has printed, for the headers after it.
func (c *calendar) noteZone(s *stamp, logged time.Time) {
	if !s.zonedEnd.IsZero() && s.header.Severity != 0 {
		c.offset = c.nearest(s.header, logged).Sub(logged)
	} else if offset := offsetOf(s.exact); offset != 0 {
		c.offset = offset // a "Z" proves nothing, as many programs print UTC in any zone
	}
}

// inPrintedZone uses the remembered zone, unless UTC fits the entry before it
// better. One file can hold the logs of several machines.
func (c *calendar) inPrintedZone(wall time.Time, before time.Duration) time.Time {
	inZone := wall.Add(-c.offset)
	if c.previous.IsZero() {
		return inZone
	}
	return nearer(c.previous.Add(-before), inZone, wall)
}

// inLocation uses a given zone. When summer time ends, an hour of wall clocks
// comes twice. Then the record's time decides, or else the order of the log.
func (c *calendar) inLocation(location *time.Location, wall time.Time, before time.Duration, s *stamp) time.Time {
	const day = 24 * time.Hour
	earlier := wall.Add(-offsetOf(wall.Add(-day).In(location)))
	later := wall.Add(-offsetOf(wall.Add(day).In(location)))
	shows := func(instant time.Time) bool { return instant.Add(offsetOf(instant.In(location))).Equal(wall) }
	const disorder = 5 * time.Minute // by which the lines of one log may be out of order
	switch {
	case earlier.Equal(later), !shows(later):
		return earlier
	case !shows(earlier):
		return later
	case !s.record.IsZero():
		return nearer(s.record.Add(-before), earlier, later)
	case earlier.Add(before + disorder).Before(c.previous):
		return later
	}
	return earlier
}

// nearer returns whichever of two times is nearer to a third.
func nearer(to, a, b time.Time) time.Time {
	if b.Sub(to).Abs() < a.Sub(to).Abs() {
		return b
	}
	return a
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// zoneOffset compares a wall clock with the instant it was read at. It fails
// if no zone is that far from UTC, as when an old log is replayed.
func zoneOffset(wall, instant time.Time) (time.Duration, bool) {
	offset := wall.Sub(instant).Round(15 * time.Minute)
	return offset, -12*time.Hour <= offset && offset <= 14*time.Hour
}
