package input

import (
	"cmp"
	"slices"
	"time"
)

// A dating is what the other logs of a bundle show about the clock of one. The zero value says nothing.
type dating struct {
	// start is the time of the log's first entry, in the right year.
	start time.Time
	// offset is that of its clock from UTC, and reason is how that is known.
	offset time.Duration
	reason string
}

// A survey holds the evidence of every log that lies beside the one being read.
type survey struct {
	logs map[logName]*timeEvidence
	all  []*timeEvidence // also of the bundles around this one, in the order of their files
	now  time.Time
}

// A logName is that of a log's newest file, and the heading of a section if it has several.
type logName struct{ file, section string }

func newSurvey(outer *survey, now time.Time) *survey {
	s := &survey{logs: make(map[logName]*timeEvidence), now: now}
	if outer != nil {
		s.all = slices.Clone(outer.all)
	}
	return s
}

// finish comes after the last log has been added. It settles the years first, since zones are told by comparing times.
func (s *survey) finish() {
	var dates, zoned []time.Time
	for _, log := range s.all {
		if !log.fullDate.IsZero() {
			dates = append(dates, log.fullDate)
		}
		zoned = append(zoned, log.zoned...)
	}
	slices.SortFunc(zoned, time.Time.Compare)
	for _, log := range s.logs {
		log.settleYear(dates, s.now)
		log.dateTimelessLines(dates)
		if offset, isShown := offsetByCoincidence(log.unzoned, zoned); isShown && !log.showsOffset {
			log.showsOffset = true
			log.offset = offset
			log.dating.offset = offset
			log.dating.reason = "its errors then coincide with those of another log"
		}
	}
	others := slices.DeleteFunc(slices.Clone(s.all), func(log *timeEvidence) bool { return !log.showsOffset })
	for _, log := range s.logs {
		if !log.showsOffset && len(log.unzoned) > 0 {
			log.borrowOffset(others)
		}
	}
}

func (s *survey) datingOf(name logName) dating {
	if log := s.logs[name]; log != nil {
		return log.dating
	}
	return dating{}
}

const day = 24 * time.Hour

// settleYear gives a log the year that puts it nearest to a full date: its own, or else another log's.
// A log that is far from all of those, and nearer to today, has nothing to do with them.
func (log *timeEvidence) settleYear(dates []time.Time, now time.Time) {
	if len(log.unzoned) == 0 {
		return
	}
	first := log.unzoned[0]
	distance := func(date time.Time) time.Duration { return inYearNearest(first, date).Sub(date).Abs() }
	date := log.fullDate
	if date.IsZero() && len(dates) > 0 {
		date = slices.MinFunc(dates, func(a, b time.Time) int { return cmp.Compare(distance(a), distance(b)) })
		if age := now.Sub(inYearNearest(first, now)); distance(date) > 31*day && -day < age && age < distance(date) {
			date = time.Time{}
		}
	}
	if date.IsZero() {
		return
	}
	start := inYearNearest(first, date)
	for i, at := range log.unzoned {
		log.unzoned[i] = inYearNearest(at, start)
	}
	// The parser puts each entry within half a year of the start, so a longer log is left to its own rules.
	isShort := !slices.ContainsFunc(log.unzoned, func(at time.Time) bool { return at.Sub(start).Abs() > 150*day })
	if log.lacksYear && (isShort || now.Sub(start) > 365*day) {
		log.dating.start = start
	}
}

// dateTimelessLines is for a log that starts with lines that show no time, or has only those, as CoreDNS's does.
// They get a time of their own log, or else the bundle's earliest. Today's would make old trouble look ongoing.
func (log *timeEvidence) dateTimelessLines(dates []time.Time) {
	if log.lacksYear || len(dates) == 0 {
		return
	}
	log.dating.start = cmp.Or(log.fullDate, slices.MinFunc(dates, time.Time.Compare))
}

func inYearNearest(at, date time.Time) time.Time {
	const halfYear = 183 * day
	moved := at.AddDate(date.Year()-at.Year(), 0, 0)
	switch {
	case moved.Sub(date) > halfYear:
		return at.AddDate(date.Year()-1-at.Year(), 0, 0)
	case date.Sub(moved) > halfYear:
		return at.AddDate(date.Year()+1-at.Year(), 0, 0)
	}
	return moved
}

// offsetByCoincidence finds the zone in which the times of a log without one meet the sorted times of those
// with one. A server logs an error and ends the request's audit record within a millisecond or two.
func offsetByCoincidence(unzoned, zoned []time.Time) (offset time.Duration, isShown bool) {
	const fewest, overChance = 3, 3
	most := 0
	for candidate := -12 * time.Hour; candidate <= 14*time.Hour && len(unzoned) >= fewest; candidate += 15 * time.Minute {
		if count := coincidences(unzoned, zoned, candidate); count > most || count == most && candidate == 0 {
			offset, most = candidate, count
		}
	}
	// Two floods of errors meet at any offset that brings them together, and also slightly beside it.
	chance := 0
	for _, millis := range []int{-1370, -590, -230, 170, 710, 1130} {
		chance = max(chance, coincidences(unzoned, zoned, offset+time.Duration(millis)*time.Millisecond))
	}
	if offset != 0 {
		chance = max(chance, coincidences(unzoned, zoned, 0))
	}
	return offset, most >= fewest+overChance*chance
}

// coincidences counts those within a tenth of a second as one, since one failure is often logged several times.
func coincidences(unzoned, zoned []time.Time, offset time.Duration) (count int) {
	const tolerance, apart = 2 * time.Millisecond, 100 * time.Millisecond
	var last time.Time
	for _, at := range unzoned {
		at = at.Add(-offset)
		i, _ := slices.BinarySearchFunc(zoned, at.Add(-tolerance), time.Time.Compare)
		isPrecise := at.Nanosecond() != 0 // whole seconds meet all the time
		if isPrecise && i < len(zoned) && zoned[i].Sub(at) <= tolerance && at.Sub(last).Abs() > apart {
			count++
			last = at
		}
	}
	return count
}

// borrowOffset takes the zone of another log, if the two then start or end together. A machine's
// containers often keep UTC, so a zone is not simply taken over, unless both logs are from one journal.
func (log *timeEvidence) borrowOffset(others []*timeEvidence) {
	const together = 10 * time.Minute
	best := together
	for _, other := range others {
		distance := log.distanceTo(other, other.offset)
		if log.journalHost != "" && log.journalHost == other.journalHost {
			distance = 0
		}
		if distance < best && log.distanceTo(other, 0) > together || distance <= best && other.offset == 0 {
			best = distance
			log.dating.offset = other.offset
			log.dating.reason = "that is the zone of " + other.name
		}
	}
}

// distanceTo returns how far apart the starts of two logs are, or their ends if those are nearer.
func (log *timeEvidence) distanceTo(other *timeEvidence, offset time.Duration) time.Duration {
	theirs := other.zoned
	if len(theirs) == 0 {
		theirs = other.unzoned
		offset -= other.offset
	}
	ours := log.unzoned
	return min(ours[0].Add(-offset).Sub(theirs[0]).Abs(), ours[len(ours)-1].Add(-offset).Sub(theirs[len(theirs)-1]).Abs())
}
