package carry

import (
	"strconv"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestChunksForgetTheMostHarmlessFirst(t *testing.T) {
	awaited, carried, plain := Chunk{}, Chunk{Acked: true, Carried: true}, Chunk{Acked: true}
	for name, c := range map[string]struct {
		oldest, others Chunk
		kept           bool
	}{
		"awaited among plain":   {awaited, plain, true},
		"awaited among carried": {awaited, carried, true},
		"carried among plain":   {carried, plain, true},
		"carried among awaited": {carried, awaited, false},
		"all awaited":           {awaited, awaited, false},
	} {
		chunks := Chunks{seen: map[event.ID]*Chunk{}, changes: new(changes)}
		chunks.Remember(&c.oldest)
		for i := range maxChunks + 10 {
			other := c.others
			other.ID = event.Hash(strconv.Itoa(i), nil)
			chunks.Remember(&other)
		}
		testlog.Expect(t, name+": oldest kept", chunks.Seen(c.oldest.ID) != nil, c.kept)
		testlog.ExpectBetween(t, name+": chunks", max(len(chunks.seen), len(chunks.order)), 1, maxChunks)
	}
}
