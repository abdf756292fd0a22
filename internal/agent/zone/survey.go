package zone

import (
	"time"
)

// A Survey dates the lines of one chunk, and notes how they stand to the times of their records.
// It changes nothing until it is given to [Zones.Learn].
type Survey struct {
	zones   *Zones
	version int
	logs    map[string]*lines
	latest  *lines // spares a lookup while lines come from one log
}

// lines sums up the lines of one log in a chunk.
type lines struct {
	source  string
	changes []Change
	// agreed is the last line that showed the zone in force, and firstStray the one after it.
	agreed, firstStray, last line
	// offset is that of the zone in force for the last line.
	offset time.Duration
}

// Survey starts on a chunk.
func (z *Zones) Survey() *Survey {
	z.mu.Lock()
	defer z.mu.Unlock()
	return &Survey{zones: z, version: z.version, logs: make(map[string]*lines)}
}

// ZoneOf is a [parser.Options.ZoneOf].
func (s *Survey) ZoneOf(source string, readAt, clock time.Time) *time.Location {
	log := s.linesOf(source)
	zone := s.zones.zoneAt(log.changes, readAt)
	log.last = line{readAt, clock}
	log.offset = offsetOf(readAt.In(zone))
	switch {
	case log.last.isLiveIn(log.offset):
		log.agreed = log.last
		log.firstStray = line{}
	case log.firstStray.readAt.IsZero():
		log.firstStray = log.last
	}
	return zone
}

func (s *Survey) linesOf(source string) *lines {
	if s.latest == nil || s.latest.source != source {
		if s.logs[source] == nil {
			s.logs[source] = &lines{source: source, changes: s.zones.changesOf(source)}
		}
		s.latest = s.logs[source]
	}
	return s.latest
}

// Learn takes the survey of a chunk at its first sight, and returns the changes that it shows.
// If there are any, or another chunk has shown some meanwhile, the survey is outdated and the chunk must be dated again.
func (z *Zones) Learn(s *Survey) (changes []Change, isOutdated bool) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if s.version != z.version {
		return nil, true
	}
	for source, log := range s.logs {
		h := z.historyOf(source)
		// The lines that have been dated for good, or rightly, keep their zone.
		from := later(h.newest.readAt, log.agreed.readAt).Add(time.Nanosecond)
		if log.last.readAt.Before(from) {
			continue
		}
		if offset := h.judge(log); offset != log.offset {
			if h.newest.readAt.IsZero() && log.agreed.readAt.IsZero() {
				from = log.firstStray.readAt.Add(-longestDisorder)
			}
			changes = append(changes, z.add(Change{Source: source, From: from.UTC(), Offset: int(offset.Seconds())}))
		}
	}
	if changes != nil {
		return changes, true
	}
	for source, log := range s.logs {
		z.historyOf(source).advance(log)
	}
	return nil, false
}

// longestDisorder is how much older than the first chunk of a log its other chunks may be.
const longestDisorder = time.Hour

func (h *history) advance(log *lines) {
	if log.last.readAt.After(h.newest.readAt) {
		h.newest = log.last
	}
	if !log.agreed.readAt.IsZero() {
		h.confirmed = true
		h.strayedAt = line{}
	}
}

// judge returns the offset of a log whose last line does not show the zone in force.
func (h *history) judge(log *lines) time.Duration {
	if isFirstChunk := h.newest.readAt.IsZero(); isFirstChunk && !h.confirmed {
		if offset, found := offsetOfFile(log.source); found {
			h.confirmed = true
			return offset
		}
	}
	offset, isSteady := steadyOffset(log.firstStray, log.last)
	switch {
	case isSteady && h.believes(log, offset):
		h.confirmed = true
		return offset
	case h.confirmed:
		return log.offset
	}
	return log.last.leastOffset(log.offset)
}

// believes reports whether steady lines are enough to give a log another zone. Those of
// a log that has shown its zone may just be late, so both clocks must advance together first.
func (h *history) believes(log *lines, offset time.Duration) bool {
	const together = 10 * time.Second
	isFromTheFuture := offset > log.offset
	wentBack := log.firstStray.clock.Before(later(h.newest.clock, log.agreed.clock).Add(-together))
	if !h.confirmed || isFromTheFuture || wentBack {
		return true
	}
	if _, isSteady := steadyOffset(h.strayedAt, log.last); !isSteady {
		h.strayedAt = log.firstStray
	}
	return log.last.readAt.Sub(h.strayedAt.readAt) >= together
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
