package carry

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
)

const maxChunks = 8192

// Chunks remembers the chunks seen, by fingerprint, so that a retry or replay
// changes no state a second time.
type Chunks struct {
	seen    map[event.ID]*Chunk
	order   []*Chunk
	changes *changes
}

// A Chunk is what was decided at a chunk's first sight, and how far its events have got.
type Chunk struct {
	ID event.ID
	// FirstSeen stands in for the time of records that have none.
	FirstSeen time.Time
	// Taken is the records that joined an entry of an earlier chunk.
	Taken Ranges
	// Settled is the events that have been handed over, until all are.
	Settled Ranges
	// Carried is set if any of its lines went to the carry-over.
	Carried bool
	// Acked is set once Fluent Bit has been told that the chunk is done.
	Acked bool
}

// Seen returns a chunk that has been seen, or nil.
func (c *Chunks) Seen(id event.ID) *Chunk { return c.seen[id] }

// Remember ends a chunk's first sight.
func (c *Chunks) Remember(chunk *Chunk) {
	if len(c.order) >= maxChunks {
		c.forgetSome()
	}
	c.seen[chunk.ID] = chunk
	c.order = append(c.order, chunk)
	c.changes.addChunk(chunk)
}

// forgetSome drops the oldest of those whose return would do least harm.
func (c *Chunks) forgetSome() {
	left := maxChunks / 8
	for _, harmless := range []func(*Chunk) bool{
		func(chunk *Chunk) bool { return chunk.Acked && !chunk.Carried },
		func(chunk *Chunk) bool { return chunk.Acked },
		func(*Chunk) bool { return len(c.seen) >= maxChunks },
	} {
		c.order = slices.DeleteFunc(c.order, func(chunk *Chunk) bool {
			if left == 0 || !harmless(chunk) {
				return false
			}
			left--
			delete(c.seen, chunk.ID)
			return true
		})
	}
}

// Ranges is a set of indexes, as sorted half-open ranges.
type Ranges [][2]int

// Add adds an index above all others.
func (r *Ranges) Add(i int) {
	if last := len(*r) - 1; last >= 0 && (*r)[last][1] == i {
		(*r)[last][1]++
	} else {
		*r = append(*r, [2]int{i, i + 1})
	}
}

// Union returns the indexes that are in either set.
func (r Ranges) Union(other Ranges) (union Ranges) {
	all := slices.Concat(r, other)
	slices.SortFunc(all, func(a, b [2]int) int { return a[0] - b[0] })
	for _, span := range all {
		if last := len(union) - 1; last >= 0 && span[0] <= union[last][1] {
			union[last][1] = max(union[last][1], span[1])
		} else {
			union = append(union, span)
		}
	}
	return union
}

// Has reports whether an index is in the set.
func (r Ranges) Has(i int) bool {
	if len(r) == 0 {
		return false
	}
	at, _ := slices.BinarySearchFunc(r, i+1, func(span [2]int, end int) int { return span[1] - end })
	return at < len(r) && r[at][0] <= i
}
