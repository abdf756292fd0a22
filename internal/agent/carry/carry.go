// Package carry is the carry-over, which the plugin holds between flushes:
// fragments of entries, the events made from them, and the chunks it has seen.
// docs/architecture.md says why each is needed. Nothing here locks.
package carry

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
)

// The limits on fragments and closed events together. One chunk may pass them.
const (
	maxEntries = 10_000
	maxBytes   = 16 << 20
)

// A Carry is the carry-over of one instance.
type Carry struct {
	Fragments
	Outbox
	Chunks
	Stopwatch Stopwatch
	// Summaries has the open minutes of a lean audit log.
	Summaries summary.Counter

	changes changes
}

// New returns an empty Carry.
func New(opts assemble.Options, now time.Time) *Carry {
	c := &Carry{Stopwatch: Stopwatch{now: now, failed: make(map[event.ID]failure)}}
	c.Fragments = Fragments{
		opts: opts, stopwatch: &c.Stopwatch, changes: &c.changes,
		byKey: make(map[blockKey][]*fragment), waiting: make(map[string][]*fragment),
	}
	c.Outbox = Outbox{changes: &c.changes}
	c.Chunks = Chunks{changes: &c.changes, seen: make(map[event.ID]*Chunk)}
	return c
}

// Size returns how much is held.
func (c *Carry) Size() (entries, bytes int) {
	return c.byAge.Len() + len(c.events), c.Fragments.bytes + c.Outbox.bytes
}

// Full reports whether no new chunk may be taken in.
func (c *Carry) Full() bool {
	entries, bytes := c.Size()
	return entries > maxEntries || bytes > maxBytes
}
