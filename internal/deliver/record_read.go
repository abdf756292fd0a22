package deliver

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/pack"
)

// maxRecordBytes is far above the largest event. It keeps a damaged length from taking all memory.
const maxRecordBytes = 256 << 20

var errBadRecord = errors.New("a record cannot be read")

// eventsIn returns the number of events in a payload, without decoding them.
func eventsIn(payload []byte) int {
	count, _ := binary.Varint(payload)
	return int(max(count, 0))
}

// decodeRecord reads a payload, and keeps no part of it.
func decodeRecord(payload []byte) (*record, error) {
	const usualCompression = 4
	r := newRecord(usualCompression * len(payload))
	r.frame = append(r.frame[:0], payload...)
	r.items = r.items[:0]
	r.entries = r.entries[:0]
	in := &recordReader{record: r, rest: r.frame}
	count := in.number()
	if len(in.rest) > 0 && in.rest[0] == 0 {
		in.readPacked()
	} else {
		in.readFormat2()
	}
	if in.failed || int64(len(r.items)) != count {
		return nil, errBadRecord
	}
	return r, nil
}

// A recordReader fills a record from its payload. After a failure it reads zeros.
type recordReader struct {
	*record
	rest   []byte
	failed bool
}

// An unpacked is a pack while its events are being read.
type unpacked struct {
	*pack.Pack
	kind, level string
	unread      []byte // entries
}

func (in *recordReader) readPacked() {
	in.number() // the zero
	var packs []unpacked
	for left := in.number(); left > 0 && !in.failed; left-- {
		p := unpacked{Pack: new(pack.Pack), kind: string(in.text()), level: string(in.text())}
		if length := in.take(lengthBytes); length != nil {
			p.Block = in.take(int64(binary.LittleEndian.Uint32(length)))
		}
		p.unread = in.decompress(p.Block)
		packs = append(packs, p)
	}
	in.readEvents(func(item *sink.Item) {
		number := in.number()
		if number < 0 || number >= int64(len(packs)) {
			in.fail()
			return
		}
		p := &packs[number]
		p.Events++
		item.Pack, item.Kind, item.Level = p.Pack, p.kind, p.level
		item.Line, item.Time, p.unread = pack.CutEntry(p.unread)
	})
	if slices.ContainsFunc(packs, func(p unpacked) bool { return len(p.unread) > 0 }) {
		in.fail()
	}
}

// readFormat2 reads what state format 2 has after the number of events: one block, which
// never starts with a zero. In it, each event has its time, kind, level and line after its id.
func (in *recordReader) readFormat2() {
	in.rest = in.decompress(in.rest)
	in.readEvents(func(item *sink.Item) {
		item.Time = in.time()
		item.Kind = string(in.text())
		item.Level = string(in.text())
		item.Line = in.text()
	})
}

// readEvents reads to the end. It leaves to a function what follows each id.
func (in *recordReader) readEvents(readRest func(*sink.Item)) {
	item := new(sink.Item)
	for len(in.rest) > 0 {
		if in.number() != 0 {
			item.Since = in.time()
			item.Origin = &event.Origin{Tag: string(in.text()), Stream: string(in.text()), Node: string(in.text()), Server: string(in.text())}
		}
		copy(item.ID[:], in.take(int64(len(item.ID))))
		readRest(item)
		if item.Origin == nil || len(item.Line) < len("{}\n") {
			in.fail()
		}
		in.items = append(in.items, *item)
	}
}

// decompress adds a block's content to the record's entries, and returns it.
func (in *recordReader) decompress(block []byte) (content []byte) {
	start := len(in.entries)
	size, err := s2.DecodedLen(block)
	if err != nil || start+size > maxRecordBytes {
		in.fail()
		return nil
	}
	in.entries = slices.Grow(in.entries, size)[:start+size]
	if content, err = s2.Decode(in.entries[start:], block); err != nil {
		in.fail()
	}
	return content
}

func (in *recordReader) time() time.Time {
	seconds := in.number()
	return time.Unix(seconds, in.number()).UTC()
}

func (in *recordReader) text() []byte { return in.take(in.number()) }

func (in *recordReader) number() int64 {
	value, size := binary.Varint(in.rest)
	if size <= 0 {
		in.fail()
		return 0
	}
	in.rest = in.rest[size:]
	return value
}

func (in *recordReader) take(size int64) []byte {
	if size < 0 || size > int64(len(in.rest)) {
		in.fail()
		return nil
	}
	taken := in.rest[:size:size]
	in.rest = in.rest[size:]
	return taken
}

func (in *recordReader) fail() {
	in.rest = nil
	in.failed = true
}
