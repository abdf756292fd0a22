package deliver

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// A record is some events in one frame of the queue. This is part of state
// format 2, so any change needs a new version and a migration.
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

// A recordWriter makes frames, in memory that it uses again.
type recordWriter struct {
	plain, frame []byte
}

func (w *recordWriter) frameOf(items []*sink.Item) []byte {
	w.plain = w.plain[:0]
	var before *sink.Item
	for _, item := range items {
		if before != nil && before.Origin == item.Origin && before.Since.Equal(item.Since) {
			w.plain = binary.AppendVarint(w.plain, 0)
		} else {
			w.plain = binary.AppendVarint(w.plain, 1)
			w.plain = appendDescription(w.plain, item)
		}
		w.plain = appendEvent(w.plain, item)
		before = item
	}
	w.frame = append(w.frame[:0], make([]byte, frame.HeaderSize)...)
	w.frame = binary.AppendVarint(w.frame, int64(len(items)))
	w.frame = slices.Grow(w.frame, s2.MaxEncodedLen(len(w.plain)))
	block := s2.EncodeSnappy(w.frame[len(w.frame):cap(w.frame)], w.plain)
	w.frame = w.frame[:len(w.frame)+len(block)]
	frame.Seal(w.frame)
	return w.frame
}

// shrink lets go of the memory that a very large event took.
func (w *recordWriter) shrink() {
	if cap(w.plain) > 2*largestBatch {
		*w = recordWriter{}
	}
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

// A record is a frame of the queue that has been read. The lines of its items point into plain.
type record struct {
	items []sink.Item
	plain []byte

	// Where it lies, and how many events it has been counted as.
	segment *segment
	offset  int64
	events  int
}

// decode fills the record from a payload, in the memory that it had before.
func (r *record) decode(payload []byte) error {
	in := fieldReader{rest: payload}
	count := in.number()
	size, err := s2.DecodedLen(in.rest)
	if err != nil || size > maxRecordBytes {
		return errBadRecord
	}
	if r.plain, err = s2.Decode(r.plain[:cap(r.plain)], in.rest); err != nil {
		return errBadRecord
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
			return errBadRecord
		}
		r.items = append(r.items, item)
	}
	if int64(len(r.items)) != count {
		return errBadRecord
	}
	return nil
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
