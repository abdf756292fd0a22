package deliver

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
)

const (
	blockBytes = 512 << 10
	keptBlocks = 16 // enough for a usual chunk
)

// A Batch is encoded events in the order in which they are to be sent. Their
// lines are borrowed: they lie in blocks of memory that are used again after Reset.
type Batch struct {
	Items []sink.Item
	// Bytes is the size of their lines.
	Bytes int

	encoder event.Encoder
	blocks  [][]byte
	used    int    // how many of the blocks
	spare   []byte // the rest of the last block used
}

// Add encodes an event that was handed over at a time.
func (b *Batch) Add(ev *event.Event, since time.Time) {
	const usualEvent = 4 << 10
	if cap(b.spare) < usualEvent {
		b.takeBlock()
	}
	line := b.encoder.Append(b.spare, ev)
	// A line that outgrew the block has memory of its own.
	if len(line) <= cap(b.spare) {
		b.spare = b.spare[len(line):len(line)]
	}
	b.Items = append(b.Items, sink.Item{Since: since, Lane: sink.LaneOf(ev)})
	b.Items[len(b.Items)-1].Set(line, ev)
	b.Bytes += len(line)
}

func (b *Batch) takeBlock() {
	if b.used == len(b.blocks) {
		b.blocks = append(b.blocks, make([]byte, 0, blockBytes))
	}
	b.spare = b.blocks[b.used]
	b.used++
}

// Reset empties the batch, and lets go of the memory that only an unusual one needs.
func (b *Batch) Reset() {
	clear(b.Items)
	b.Items = b.Items[:0]
	if len(b.blocks) > keptBlocks {
		clear(b.blocks[keptBlocks:])
		b.blocks = b.blocks[:keptBlocks]
	}
	b.Bytes = 0
	b.used = 0
	b.spare = nil
}

// AppendPending appends pointers to the items that are still to be sent.
func AppendPending(dst []*sink.Item, items []sink.Item) []*sink.Item {
	for i := range items {
		if items[i].Outcome == sink.Pending {
			dst = append(dst, &items[i])
		}
	}
	return dst
}

// stillPending returns those of the items that are still to be sent, in a slice of its own.
func stillPending(items []*sink.Item) []*sink.Item { return withOutcome(items, sink.Pending) }

func withOutcome(items []*sink.Item, outcome sink.Outcome) (found []*sink.Item) {
	for _, item := range items {
		if item.Outcome == outcome {
			found = append(found, item)
		}
	}
	return found
}

// firstBatch returns the first items that fit in a number of bytes, or else the first item.
func firstBatch(items []*sink.Item, limit int) (batch []*sink.Item, size int) {
	for i, item := range items {
		if i > 0 && size+len(item.Line) > limit {
			return items[:i], size
		}
		size += len(item.Line)
	}
	return items, size
}

// copyOf returns a pending item that owns its line.
func copyOf(item *sink.Item) *sink.Item {
	owner := &sink.Item{Encoded: item.Encoded, Since: item.Since}
	owner.Line = append([]byte(nil), item.Line...)
	return owner
}

// Outcomes counts events by what has become of them.
type Outcomes [sink.Parked + 1]int

func countOutcomes(items []*sink.Item) (counts Outcomes) {
	for _, item := range items {
		counts[item.Outcome]++
	}
	return counts
}
