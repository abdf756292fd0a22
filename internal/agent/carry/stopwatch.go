package carry

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A Stopwatch measures how long fragments have waited. It stands still while a
// flush runs or a retry is awaited. Otherwise an outage would expire every
// fragment whose rest is in a chunk that Fluent Bit has yet to flush.
type Stopwatch struct {
	now, ranAt time.Time
	quiet      time.Duration
	running    int

	failed map[event.ID]failure
	// awaited counts the failed chunks that stop the stopwatch.
	awaited int
	// successes counts the flushes that did not fail.
	successes int
}

// A failure is the last flush of a chunk that is to come back.
type failure struct {
	at        time.Time
	successes int
	// alone says that the chunk kept failing while others passed. That is no outage, so it does not stop the stopwatch.
	alone bool
}

// Quiet returns how long the stopwatch has run.
func (s *Stopwatch) Quiet() time.Duration { return s.quiet }

// StoodStill returns for how long it has not run.
func (s *Stopwatch) StoodStill(now time.Time) time.Duration {
	s.advance(now)
	return now.Sub(s.ranAt)
}

// Tick moves the stopwatch on.
func (s *Stopwatch) Tick(now time.Time) {
	s.advance(now)
	for chunk, f := range s.failed {
		if now.Sub(f.at) >= giveUpAfter {
			s.forget(chunk)
		}
	}
}

func (s *Stopwatch) advance(now time.Time) {
	if s.running == 0 && s.awaited == 0 {
		s.quiet += max(now.Sub(s.now), 0)
		s.ranAt = now
	}
	s.now = now
}

func (s *Stopwatch) forget(chunk event.ID) {
	if f, found := s.failed[chunk]; found && !f.alone {
		s.awaited--
	}
	delete(s.failed, chunk)
}

// FlushBegins stops the stopwatch.
func (s *Stopwatch) FlushBegins(now time.Time) {
	s.advance(now)
	s.running++
}

// FlushEnds lets it run again, unless the chunk is to come back after an outage.
func (s *Stopwatch) FlushEnds(now time.Time, chunk event.ID, retry bool) {
	s.advance(now)
	s.running--
	before, failedBefore := s.failed[chunk]
	s.forget(chunk)
	if !retry {
		s.successes++
		return
	}
	if len(s.failed) >= maxChunks {
		return
	}
	alone := failedBefore && (before.alone || before.successes < s.successes)
	s.failed[chunk] = failure{at: now, successes: s.successes, alone: alone}
	if !alone {
		s.awaited++
	}
}

// HasFailed reports whether the last flush of a chunk asked for a retry.
func (s *Stopwatch) HasFailed(chunk event.ID) bool {
	_, failed := s.failed[chunk]
	return failed
}
