package carry

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A Clock measures how long fragments have waited. It stands still while a
// flush runs or a retry is awaited. Otherwise an outage would expire every
// fragment whose rest is in a chunk that Fluent Bit has yet to flush.
type Clock struct {
	now     time.Time
	quiet   time.Duration
	running int

	failed map[event.ID]failure
	// awaited counts the failed chunks that stop the clock.
	awaited int
	// successes counts the flushes that did not fail.
	successes int
}

// A failure is the last flush of a chunk that is to come back.
type failure struct {
	at        time.Time
	successes int
	// alone says that the chunk kept failing while others passed. That is no outage, so it does not stop the clock.
	alone bool
}

// Quiet returns how long the clock has run.
func (c *Clock) Quiet() time.Duration { return c.quiet }

// Tick moves the clock on.
func (c *Clock) Tick(now time.Time) {
	c.advance(now)
	for chunk, f := range c.failed {
		if now.Sub(f.at) >= giveUpAfter {
			c.forget(chunk)
		}
	}
}

func (c *Clock) advance(now time.Time) {
	if c.running == 0 && c.awaited == 0 {
		c.quiet += max(now.Sub(c.now), 0)
	}
	c.now = now
}

func (c *Clock) forget(chunk event.ID) {
	if f, found := c.failed[chunk]; found && !f.alone {
		c.awaited--
	}
	delete(c.failed, chunk)
}

// FlushBegins stops the clock.
func (c *Clock) FlushBegins(now time.Time) {
	c.advance(now)
	c.running++
}

// FlushEnds lets it run again, unless the chunk is to come back after an outage.
func (c *Clock) FlushEnds(now time.Time, chunk event.ID, retry bool) {
	c.advance(now)
	c.running--
	before, failedBefore := c.failed[chunk]
	c.forget(chunk)
	if !retry {
		c.successes++
		return
	}
	if len(c.failed) >= maxChunks {
		return
	}
	alone := failedBefore && (before.alone || before.successes < c.successes)
	c.failed[chunk] = failure{at: now, successes: c.successes, alone: alone}
	if !alone {
		c.awaited++
	}
}

// HasFailed reports whether the last flush of a chunk asked for a retry.
func (c *Clock) HasFailed(chunk event.ID) bool {
	_, failed := c.failed[chunk]
	return failed
}
