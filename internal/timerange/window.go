// Package timerange reads --since and --until.
package timerange

import (
	"errors"
	"fmt"
	"time"
)

// Context is how far outside a window a log still bears on what happened in it.
// A request is logged when it ends, which may be a minute after it began.
const Context = 2 * time.Minute

const (
	day = 24 * time.Hour
	// reachOfLoneClock is how far back a window goes that has only a clock for its end.
	reachOfLoneClock = 12 * time.Hour
)

// A Window is a stretch of time, with both ends included. A zero end is open.
type Window struct {
	Since, Until time.Time
	// Undated says that only clocks were given, so the day was chosen for the user. See [Window.LatestBy].
	Undated bool
}

// Parse reads the two flags, of which either may be empty. Each is a time
// ("2026-12-25T21:10:03Z", "2026-12-25 21:10"), a clock ("21:10") or a duration
// before now ("90m", "2d"). One without a zone is in UTC. A clock takes its day
// from the other flag, or else is the latest such clock by now.
func Parse(since, until string, now time.Time) (Window, error) {
	from, err := parseEnd(since, now)
	if err != nil {
		return Window{}, fmt.Errorf("--since: %w", err)
	}
	to, err := parseEnd(until, now)
	if err != nil {
		return Window{}, fmt.Errorf("--until: %w", err)
	}
	w := Window{Since: from.at, Until: to.at}
	switch {
	case from.isClock && to.isClock:
		w.Until = firstAfter(to.at, from.at)
		w.Undated = true
	case from.isClock && until == "":
		w.Undated = true
	case to.isClock && since == "":
		w.Since = to.at.Add(-reachOfLoneClock)
		w.Undated = true
	case from.isClock:
		w.Since = lastBy(from.at, to.at)
	case to.isClock:
		w.Until = firstAfter(to.at, from.at)
	}
	if since != "" && until != "" && w.Until.Before(w.Since) {
		return Window{}, errors.New("--until is before --since")
	}
	return w.LatestBy(now), nil
}

// From reads one time, clock or duration as the start of a window with no end.
func From(text string, now time.Time) (Window, error) {
	from, err := parseEnd(text, now)
	return Window{Since: from.at, Undated: from.isClock}, err
}

// LatestBy moves an undated window by whole days, to the latest that has begun
// by a time. For a saved log, that time is its last entry's.
func (w Window) LatestBy(limit time.Time) Window {
	if !w.Undated {
		return w
	}
	shift := lastBy(w.Since, limit).Sub(w.Since)
	w.Since = w.Since.Add(shift)
	if !w.Until.IsZero() {
		w.Until = w.Until.Add(shift)
	}
	return w
}

// IsOpen reports whether the window holds every time.
func (w Window) IsOpen() bool { return w.Since.IsZero() && w.Until.IsZero() }

// Overlaps reports whether any of the time from start to end is in the window.
func (w Window) Overlaps(start, end time.Time) bool {
	return (w.Since.IsZero() || !end.Before(w.Since)) && (w.Until.IsZero() || !start.After(w.Until))
}

// WithContext returns the window with [Context] added at each end that it has.
func (w Window) WithContext() Window {
	if !w.Since.IsZero() {
		w.Since = w.Since.Add(-Context)
	}
	if !w.Until.IsZero() {
		w.Until = w.Until.Add(Context)
	}
	return w
}

// lastBy returns the latest time with the given clock that is not after limit.
func lastBy(clock, limit time.Time) time.Time {
	at := limit.UTC().Truncate(day).Add(clock.Sub(clock.Truncate(day)))
	if at.After(limit) {
		return at.Add(-day)
	}
	return at
}

// firstAfter returns the earliest time with the given clock that is after limit.
func firstAfter(clock, limit time.Time) time.Time { return lastBy(clock, limit).Add(day) }
