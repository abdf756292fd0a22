package summary

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
)

const (
	// disorder is how long a minute stays open after its end, since a server writes its records only nearly in order.
	disorder = 2 * time.Second
	// Idle is how long a minute waits for another record. It is more than Fluent Bit's usual time between flushes.
	Idle = 15 * time.Second
	// mostOpen bounds the minutes that are open at once, over all logs.
	mostOpen = 256
)

// A Counter adds records up by log and minute. The caller supplies the clock by which minutes expire.
// Each method returns the summaries that it ends, which share no memory with any chunk. The zero value is ready.
type Counter struct {
	open []*minute // the oldest first
	// closed are the stretches of the latest summaries, and earlier those of the runs before this one.
	closed, earlier []stretch
	hasChanged      bool
}

// Add counts a record, unless an earlier run has.
func (c *Counter) Add(r *Record, now time.Duration) (ended []*event.Event) {
	if c.wasCounted(r) {
		return nil
	}
	c.hasChanged = true
	start := r.at.Truncate(event.SummaryLength)
	var own *minute
	var anyIsOver bool
	for _, m := range c.open {
		if m.Log == r.log && m.start.Equal(start) {
			own = m
		} else {
			anyIsOver = anyIsOver || m.isOverAt(r)
		}
	}
	if anyIsOver {
		ended = c.closeWhere(func(m *minute) bool { return m.isOverAt(r) })
	}
	if own == nil {
		if len(c.open) == mostOpen {
			ended = append(ended, c.Flush()...)
		}
		own = newMinute(r, start)
		c.open = append(c.open, own)
	}
	own.add(r)
	own.lastSeen = now
	if own.isFull() {
		ended = append(ended, c.closeWhere((*minute).isFull)...)
	}
	return ended
}

// Expire closes the minutes that have had no record for [Idle].
func (c *Counter) Expire(now time.Duration) []*event.Event {
	return c.closeWhere(func(m *minute) bool { return now-m.lastSeen >= Idle })
}

// Flush closes every minute.
func (c *Counter) Flush() []*event.Event { return c.closeWhere(func(*minute) bool { return true }) }

func (c *Counter) closeWhere(isDue func(*minute) bool) (ended []*event.Event) {
	c.open = slices.DeleteFunc(c.open, func(m *minute) bool {
		if !isDue(m) {
			return false
		}
		ended = append(ended, m.summaries()...)
		c.closed = latest(append(c.closed, m.stretch))
		c.hasChanged = true
		return true
	})
	return ended
}
