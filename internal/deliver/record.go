package deliver

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/pack"
)

// A record is some events in one frame of the queue. This is part of the
// state format, so any change needs a new version and a migration.
//
// The payload is the number of events, a zero, and the number of packs. Each pack follows:
//
//	kind, level, the length of its block (four bytes, little-endian), the block
//
// Then comes each event in its order. Its time and line are those of the next entry of its pack.
//
//	1 if a description follows, or 0 if it is that of the event before
//	description: since (seconds, nanoseconds), tag, stream, node, server
//	id (16 bytes), the number of its pack
//
// A number is a signed varint, and a text is its length and its bytes.

const (
	// recordBytes is the most that the lines of a record take, unless it has only one.
	recordBytes = 512 << 10
	// packBytes is the same for a pack. Snappy looks no further back, and several fit in a request to Loki.
	packBytes = 60 << 10
)

// A record is the events of one frame. Their lines point into entries, and their packs into frame.
type record struct {
	items   []sink.Item
	entries []byte
	frame   []byte
	place
}

// A place is where a record lies, and how many events it has been counted as.
type place struct {
	segment *segment
	offset  int64
	events  int
}

// fullRecordBytes is the size of the entries of a pooled record: its lines, and an eighth more for their times.
const fullRecordBytes = recordBytes + recordBytes/8

var spareRecords = sync.Pool{New: func() any { return &record{entries: make([]byte, 0, fullRecordBytes)} }}

// newRecord returns a record for about so many bytes. A small one has memory of its own, as thousands may be held at once.
func newRecord(size int) *record {
	if size < recordBytes/8 {
		return &record{entries: make([]byte, 0, size+size/4)}
	}
	return spareRecords.Get().(*record)
}

// release hands the memory of a pooled record to the next newRecord.
func (r *record) release() {
	if fullRecordBytes <= cap(r.entries) && cap(r.entries) <= 2*fullRecordBytes {
		r.place = place{}
		spareRecords.Put(r)
	}
}

func (r *record) memory() int { return cap(r.entries) + cap(r.frame) }

// A packer sorts the events of a record into packs. The zero value is ready, and its memory is used again.
type packer struct {
	// divider, if set, says which events it would send in one request.
	divider sink.Divider

	open    map[packKey]int // the number of the pack that takes such events
	members [][]int         // the indices of each pack's events
	sizes   []int
	packOf  []int // for each event
}

type packKey struct {
	kind, level string
	group       int64
}

func (p *packer) sort(items []*sink.Item) {
	if p.open == nil {
		p.open = make(map[packKey]int)
	}
	clear(p.open)
	p.members = p.members[:0]
	p.sizes = p.sizes[:0]
	p.packOf = p.packOf[:0]
	for i, item := range items {
		key := packKey{kind: item.Kind, level: item.Level}
		if p.divider != nil {
			key.group = p.divider.GroupOf(item)
		}
		number, isOpen := p.open[key]
		if !isOpen || p.sizes[number]+len(item.Line) > packBytes {
			number = p.addPack()
			p.open[key] = number
		}
		p.members[number] = append(p.members[number], i)
		p.sizes[number] += len(item.Line)
		p.packOf = append(p.packOf, number)
	}
}

func (p *packer) addPack() (number int) {
	number = len(p.members)
	p.members = slices.Grow(p.members, 1)[:number+1]
	p.members[number] = p.members[number][:0]
	p.sizes = append(p.sizes, 0)
	return number
}

// encode returns a record of pending copies of items, whose lines have a size.
func (p *packer) encode(items []*sink.Item, size int) *record {
	p.sort(items)
	r := newRecord(size)
	r.items = slices.Grow(r.items[:0], len(items))[:len(items)]
	r.entries = r.entries[:0]
	r.frame = append(r.frame[:0], make([]byte, frame.HeaderSize)...)
	r.frame = appendNumber(r.frame, len(items))
	r.frame = appendNumber(r.frame, 0)
	r.frame = appendNumber(r.frame, len(p.members))
	packs := make([]pack.Pack, len(p.members))
	for number, members := range p.members {
		r.addPack(&packs[number], items, members)
	}
	for i, item := range items {
		if i > 0 && haveOneDescription(items[i-1], item) {
			r.frame = appendNumber(r.frame, 0)
		} else {
			r.frame = appendDescription(appendNumber(r.frame, 1), item)
		}
		r.frame = append(r.frame, item.ID[:]...)
		r.frame = appendNumber(r.frame, p.packOf[i])
	}
	frame.Seal(r.frame)
	return r
}

// addPack copies the items at some indices, and compresses them.
func (r *record) addPack(p *pack.Pack, items []*sink.Item, indices []int) {
	start := len(r.entries)
	for _, i := range indices {
		item, copied := items[i], &r.items[i]
		*copied = sink.Item{Encoded: item.Encoded, Since: item.Since, Pack: p}
		r.entries, copied.Line = pack.AppendEntry(r.entries, item.JSON(), item.Time, nil)
	}
	r.frame = appendText(r.frame, items[indices[0]].Kind)
	r.frame = appendText(r.frame, items[indices[0]].Level)
	lengthAt := len(r.frame)
	r.frame = pack.AppendBlock(append(r.frame, make([]byte, lengthBytes)...), r.entries[start:])
	*p = pack.Pack{Events: len(indices), Block: r.frame[lengthAt+lengthBytes:]}
	binary.LittleEndian.PutUint32(r.frame[lengthAt:], uint32(len(p.Block)))
}

// lengthBytes is the size of a block's length, which is written after the block.
const lengthBytes = 4

func haveOneDescription(a, b *sink.Item) bool {
	return a.Since.Equal(b.Since) && (a.Origin == b.Origin || storedPart(a.Origin) == storedPart(b.Origin))
}

func storedPart(o *event.Origin) [4]string { return [4]string{o.Tag, o.Stream, o.Node, o.Server} }

func appendDescription(dst []byte, item *sink.Item) []byte {
	dst = appendTime(dst, item.Since)
	for _, text := range storedPart(item.Origin) {
		dst = appendText(dst, text)
	}
	return dst
}

func appendTime(dst []byte, t time.Time) []byte {
	return appendNumber(binary.AppendVarint(dst, t.Unix()), t.Nanosecond())
}

func appendText(dst []byte, text string) []byte { return append(appendNumber(dst, len(text)), text...) }

func appendNumber(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }
