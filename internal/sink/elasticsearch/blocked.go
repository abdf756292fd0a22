package elasticsearch

import (
	"maps"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
)

// blockedFor is how long the events for a blocked index are held back without asking again.
const blockedFor = 3 * time.Second

// blockedIndices remembers the indices of other days that have just taken no
// writes. A backlog for one can then be parked without being sent.
type blockedIndices struct {
	mu     sync.Mutex
	blocks map[string]block
}

type block struct {
	until time.Time
	cause error
}

func (b *blockedIndices) add(index string, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.blocks == nil {
		b.blocks = make(map[string]block)
	}
	b.blocks[index] = block{until: time.Now().Add(blockedFor), cause: cause}
}

// without returns the events for the other indices, and why any are left out.
func (b *blockedIndices) without(batch []*sink.Item, d destination) (others []*sink.Item, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.blocks, func(_ string, known block) bool { return time.Now().After(known.until) })
	if len(b.blocks) == 0 {
		return batch, nil
	}
	for _, item := range batch {
		if known, isBlocked := b.blocks[d.indexOn(item.Time)]; isBlocked {
			cause = known.cause
		} else {
			others = append(others, item)
		}
	}
	return others, cause
}
