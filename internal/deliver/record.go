package deliver

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// A record is some events in one frame of the queue. This is part of the
// state format, so any change needs a new version and a migration.
//
// The payload is the number of events, and then one S2 block, which we write in its Snappy subset.
// In the block, each event is:
//
//	1 if a description follows, or 0 if it is that of the event before
//	description: since (seconds, nanoseconds), tag, stream, node, server
//	id (16 bytes), time (seconds, nanoseconds), kind, level, line
//
// A number is a signed varint, and a text is its length and its bytes.

// maxRecordBytes is far above the largest event. It keeps a damaged length from taking all memory.
const maxRecordBytes = 256 << 20

// recordBytes is the most that the lines of a record take, unless it has only one.
const recordBytes = 512 << 10

// A record is the events of one frame. The lines of its items point into plain, the block before its compression.
type record struct {
	items []sink.Item
	plain []byte
	place
}

// A place is where a record lies, and how many events it has been counted as.
type place struct {
	segment *segment
	offset  int64
	events  int
}

// fullRecordBytes is the memory of a pooled record: its lines, and a quarter more for the other fields.
const fullRecordBytes = recordBytes + recordBytes/4

var spareRecords = sync.Pool{New: func() any { return &record{plain: make([]byte, 0, fullRecordBytes)} }}

// newRecord returns a record for about so many bytes. A small one has memory of its own, as thousands may be held at once.
func newRecord(size int) *record {
	if size < recordBytes/4 {
		return &record{plain: make([]byte, 0, size+size/4)}
	}
	return spareRecords.Get().(*record)
}

// release hands the memory of a pooled record to the next newRecord.
func (r *record) release() {
	if fullRecordBytes <= cap(r.plain) && cap(r.plain) <= 2*fullRecordBytes {
		r.place = place{}
		spareRecords.Put(r)
	}
}

// encode fills the record with pending copies of items, and returns their frame in the memory of dst.
func (r *record) encode(dst []byte, items []*sink.Item) []byte {
	r.plain = r.plain[:0]
	r.items = slices.Grow(r.items[:0], len(items))
	ends := make([]int, len(items))
	for i, item := range items {
		if i > 0 && items[i-1].Origin == item.Origin && items[i-1].Since.Equal(item.Since) {
			r.plain = binary.AppendVarint(r.plain, 0)
		} else {
			r.plain = binary.AppendVarint(r.plain, 1)
			r.plain = appendDescription(r.plain, item)
		}
		r.plain = appendEvent(r.plain, item)
		ends[i] = len(r.plain)
	}
	for i, item := range items {
		r.items = append(r.items, sink.Item{Encoded: item.Encoded, Since: item.Since})
		r.items[i].Line = r.plain[ends[i]-len(item.Line) : ends[i] : ends[i]]
	}
	dst = append(dst[:0], make([]byte, frame.HeaderSize)...)
	dst = binary.AppendVarint(dst, int64(len(items)))
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(r.plain)))
	block := s2.EncodeSnappy(dst[len(dst):cap(dst)], r.plain)
	dst = dst[:len(dst)+len(block)]
	frame.Seal(dst)
	return dst
}

func appendDescription(dst []byte, item *sink.Item) []byte {
	dst = appendTime(dst, item.Since)
	dst = appendText(dst, item.Origin.Tag)
	dst = appendText(dst, item.Origin.Stream)
	dst = appendText(dst, item.Origin.Node)
	return appendText(dst, item.Origin.Server)
}

func appendEvent(dst []byte, item *sink.Item) []byte {
	dst = append(dst, item.ID[:]...)
	dst = appendTime(dst, item.Time)
	dst = appendText(dst, item.Kind)
	dst = appendText(dst, item.Level)
	return appendText(dst, item.Line)
}

func appendTime(dst []byte, t time.Time) []byte {
	dst = binary.AppendVarint(dst, t.Unix())
	return binary.AppendVarint(dst, int64(t.Nanosecond()))
}

func appendText[Text string | []byte](dst []byte, text Text) []byte {
	dst = binary.AppendVarint(dst, int64(len(text)))
	return append(dst, text...)
}

var errBadRecord = errors.New("a record cannot be read")

// eventsIn returns the number of events in a payload, without decoding them.
func eventsIn(payload []byte) int {
	count, _ := binary.Varint(payload)
	return int(max(count, 0))
}

// decodeRecord reads a payload.
func decodeRecord(payload []byte) (*record, error) {
	in := fieldReader{rest: payload}
	count := in.number()
	size, err := s2.DecodedLen(in.rest)
	if err != nil || size > maxRecordBytes {
		return nil, errBadRecord
	}
	r := newRecord(size)
	if r.plain, err = s2.Decode(r.plain[:cap(r.plain)], in.rest); err != nil {
		return nil, errBadRecord
	}
	in.rest = r.plain
	r.items = r.items[:0]
	var item sink.Item
	for len(in.rest) > 0 {
		if in.number() != 0 {
			in.readDescription(&item)
		}
		in.readEvent(&item)
		if in.failed || item.Origin == nil || len(item.Line) == 0 {
			return nil, errBadRecord
		}
		r.items = append(r.items, item)
	}
	if int64(len(r.items)) != count {
		return nil, errBadRecord
	}
	return r, nil
}

// A fieldReader reads the fields of a record. After a failure it returns zeros.
type fieldReader struct {
	rest   []byte
	failed bool
}

func (in *fieldReader) readDescription(item *sink.Item) {
	item.Since = in.time()
	item.Origin = new(event.Origin)
	item.Origin.Tag = string(in.text())
	item.Origin.Stream = string(in.text())
	item.Origin.Node = string(in.text())
	item.Origin.Server = string(in.text())
}

func (in *fieldReader) readEvent(item *sink.Item) {
	copy(item.ID[:], in.take(int64(len(item.ID))))
	item.Time = in.time()
	in.updateText(&item.Kind)
	in.updateText(&item.Level)
	item.Line = in.text()
}

// updateText allocates only if the text differs from that of the event before.
func (in *fieldReader) updateText(field *string) {
	if text := in.text(); *field != string(text) {
		*field = string(text)
	}
}

func (in *fieldReader) time() time.Time {
	seconds := in.number()
	return time.Unix(seconds, in.number()).UTC()
}

func (in *fieldReader) text() []byte { return in.take(in.number()) }

func (in *fieldReader) number() int64 {
	value, size := binary.Varint(in.rest)
	if size <= 0 {
		in.fail()
		return 0
	}
	in.rest = in.rest[size:]
	return value
}

func (in *fieldReader) take(size int64) []byte {
	if size < 0 || size > int64(len(in.rest)) {
		in.fail()
		return nil
	}
	taken := in.rest[:size:size]
	in.rest = in.rest[size:]
	return taken
}

func (in *fieldReader) fail() {
	in.rest = nil
	in.failed = true
}
