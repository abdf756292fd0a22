package live

import (
	"maps"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

const (
	// flushDelay is how far the watermark stays behind the logs, for lines that Fluent Bit has read and not flushed.
	flushDelay = 2 * time.Second
	// settling is how long the first lines after a start or a pause wait for those of other files, and for Fluent Bit's own backlog.
	settling = 5 * time.Second
	// A log that has given no line for this long has been read to its end.
	idleAfter = 5 * time.Second
	// A log whose lines are this old when they are read is behind. The engine takes no line that is later than this.
	behindAfter = time.Minute
	// longestHold is how long a log that is behind may hold up those that are not.
	longestHold = time.Minute

	// An audit log that has given a line every steadyGap for steadyAfter is not expected to stop.
	steadyGap, steadyAfter = 10 * time.Second, 30 * time.Second
	// When every log stops, the watermark goes on for lastWords, so that their last lines are judged.
	// If tail has probably been paused, it then waits for up to longestPause.
	lastWords, longestPause = 25 * time.Second, 10 * time.Minute

	maxLogs = 1000 // of one cluster
)

// A logName tells the logs of a cluster apart, as far as events show that.
type logName struct {
	tag, server string
	isAudit     bool
}

// A position is how far a log has been read.
type position struct {
	latest time.Time // by the log's own clock
	// heardAt is when that line came, and heardSince the first of the lines that came without a gap.
	heardAt, heardSince time.Time
}

func (p *position) isBehind() bool { return p.heardAt.Sub(p.latest) > behindAfter }

// A watermark is the time up to which the logs of one cluster have been read. Files are read at
// different speeds, so it follows the slowest. When no line comes, the wall clock moves it.
type watermark struct {
	logs map[logName]*position
	at   time.Time
	// reached is how far the logs got while it was settling.
	reached time.Time
	// leavesBehind says that the last move went on without a log that is still being read.
	leavesBehind bool
	// These are times of the wall clock.
	settlesAt, movedAt, heardAt, heldSince time.Time
}

func newWatermark(at, now time.Time) watermark {
	return watermark{logs: make(map[logName]*position), at: at, settlesAt: now.Add(settling), movedAt: now, heardAt: now}
}

// heard notes the time of the latest line that a chunk has of a log.
func (w *watermark) heard(log logName, reached, now time.Time) {
	w.heardAt = now
	p := w.logs[log]
	if p == nil && len(w.logs) >= maxLogs {
		return
	}
	if p == nil {
		p = new(position)
		w.logs[log] = p
	}
	if now.Sub(p.heardAt) > steadyGap {
		p.heardSince = now
	}
	p.heardAt = now
	p.latest = latest(p.latest, reached)
}

// move returns where the watermark is now, or zero while that is not known. It is never in the future.
// isHeldUp says that Fluent Bit is waiting for us, and may have paused tail.
func (w *watermark) move(now time.Time, isHeldUp bool) time.Time {
	elapsed := max(now.Sub(w.movedAt), 0)
	w.movedAt = now
	maps.DeleteFunc(w.logs, func(_ logName, p *position) bool { return now.Sub(p.heardAt) > longestPause })
	wasFrozen, wasSetBack := elapsed > lastWords, w.settlesAt.Sub(now) > settling
	if wasFrozen || wasSetBack || w.isPaused(now, isHeldUp) {
		w.settlesAt = now.Add(settling)
	}
	slowest, isReading := w.slowest(now)
	if isReading {
		w.reached = slowest
	}
	if now.Before(w.settlesAt) {
		return time.Time{}
	}
	if !isReading && !isHeldUp { // every log has been read to its end
		w.reached = w.furthest()
	}
	switch {
	case w.reached.After(w.at):
		w.at = w.reached
	case w.at.IsZero(): // no line has shown its time
		w.at = now.Add(-settling - flushDelay)
	case !isReading:
		w.at = w.at.Add(elapsed)
	}
	w.reached = time.Time{}
	if w.at.After(now) {
		w.at = now.Add(-flushDelay)
	}
	return w.at
}

// furthest returns the time of the latest line of any log.
func (w *watermark) furthest() (at time.Time) {
	for _, p := range w.logs {
		at = latest(at, p.latest)
	}
	return at
}

// finishBacklog lets the next move go past the end of the logs if all are old, as the journal has nothing of them.
func (w *watermark) finishBacklog(now time.Time) {
	if end := w.furthest(); !end.IsZero() && isOld(observe.MomentOf(end), observe.MomentOf(now)) {
		w.at = latest(w.at, end.Add(lastWords))
		w.settlesAt = now
		clear(w.logs)
	}
}

// slowest returns how far the slowest of the logs that are being read has got.
func (w *watermark) slowest(now time.Time) (at time.Time, isReading bool) {
	var current, behind time.Time
	w.leavesBehind = false
	for _, p := range w.logs {
		// Lines that were just read show that none has been written since.
		reached := p.latest.Add(now.Sub(p.heardAt) - flushDelay)
		switch {
		case now.Sub(p.heardAt) > idleAfter:
		case !p.isBehind():
			current = earliest(current, reached)
		default:
			behind = earliest(behind, reached)
		}
	}
	if behind.IsZero() {
		w.heldSince = time.Time{}
		return current, !current.IsZero()
	}
	if current.IsZero() {
		return behind, true
	}
	// A long backlog, or a machine whose clock is wrong, must not hide what is happening now.
	w.heldSince = earliest(w.heldSince, now)
	if isTooLate := behind.Before(w.at.Add(-behindAfter)); isTooLate || now.Sub(w.heldSince) > longestHold {
		w.leavesBehind = true
		return current, true
	}
	return behind, true
}

// isPaused reports whether a silence of all logs is more likely Fluent Bit's than the control plane's.
func (w *watermark) isPaused(now time.Time, isHeldUp bool) bool {
	if now.Sub(w.heardAt) <= lastWords || len(w.logs) == 0 {
		return false
	}
	// An audit log that stopped long before the others tells of its own server.
	return isHeldUp || w.lacksSteadyLog(now) && !w.lacksSteadyLog(w.heardAt)
}

// lacksSteadyLog reports whether, by some time, an audit log had stopped that was not expected to.
func (w *watermark) lacksSteadyLog(by time.Time) bool { return w.steadyLogSilence(by) > steadyGap }

// steadyLogSilence returns the longest that such a log had been silent by some time.
func (w *watermark) steadyLogSilence(by time.Time) (longest time.Duration) {
	for log, p := range w.logs {
		if log.isAudit && p.heardAt.Sub(p.heardSince) >= steadyAfter {
			longest = max(longest, by.Sub(p.heardAt))
		}
	}
	return longest
}

// quietFrom returns the earliest time at which the quiet that ends an incident may start, or zero if no log is paused.
// After a long pause, some lines come too late to be judged, so the quiet starts anew.
// After a short pause all are judged, so an incident only stays open while the log catches up.
func (w *watermark) quietFrom(now time.Time) time.Time {
	const catchingUp = 20 * time.Second
	switch silence := w.steadyLogSilence(now); {
	case silence > behindAfter:
		return w.at
	case silence > steadyGap:
		return w.at.Add(catchingUp - limit.Quiet)
	}
	return time.Time{}
}

// earliest returns the earlier of two times, of which zero is none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// latest returns the later of two times.
func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
