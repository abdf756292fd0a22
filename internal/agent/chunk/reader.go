// Package chunk turns the msgpack chunks of Fluent Bit into lines.
package chunk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// Keys says where a record keeps its text, and what tells its log from others.
type Keys struct {
	Text   []accessor.Path // the first that holds text
	Source []accessor.Path
	// KeepBodies leaves the request and response bodies in audit records.
	KeepBodies bool
}

// A Record is a Line whose Meta is its *event.Origin and whose Pos is its
// index in the chunk. Its Text is borrowed: it points into the chunk's buffer,
// which the next chunk overwrites.
type Record struct {
	assemble.Line
	HasText bool
}

// A Reader walks the records of one chunk after another.
type Reader struct {
	keys        Keys
	nestedText  bool // then values, too, decide where the text is
	tag         string
	fingerprint event.ID
	in          cursor
	inside      cursor // for values already read
	err         error
	record      Record
	body        body
	layout      layout
	json        jsonWriter
	scratch     []byte

	// Of the previous record: the bytes before its time, and those after.
	head, metadata string
	hasMetadata    bool
	wrapping       wrapping
}

// NewReader returns a Reader without a chunk.
func NewReader(keys Keys) *Reader {
	r := &Reader{keys: keys}
	r.nestedText = slices.ContainsFunc(keys.Text, func(p accessor.Path) bool { return len(p) > 1 })
	r.json.keepBodies = keys.KeepBodies
	return r
}

// Reset starts on a chunk, a run of [[time, metadata], body] or [time, body].
func (r *Reader) Reset(tag, data string, fingerprint event.ID) {
	r.tag = tag
	r.fingerprint = fingerprint
	r.err = nil
	r.head = ""
	r.metadata = ""
	r.wrapping = wrapping{}
	r.in.reset(data)
	r.inside.reset("")
	r.record = Record{Line: assemble.Line{Pos: -1}}
	r.body.reset()
	r.json.in.reset("")
}

// Next returns the next record, valid until the one after, or nil at the end
// of the chunk or of its readable part. A record without a usable time has none.
func (r *Reader) Next() *Record {
	if r.readAlike() {
		return &r.record
	}
	for r.in.rest() != "" {
		start := r.in.pos
		stamp, isMarker := r.readHead()
		r.body.read(&r.in)
		if r.in.err != nil {
			r.err = fmt.Errorf("damaged at byte %d of %d, after %d records: %w", start, len(r.in.data), r.record.Pos+1, r.in.err)
			return nil
		}
		if !isMarker {
			r.record.Pos++
			r.record.Time = stamp
			r.fill()
			r.noteWrapping(start)
			return &r.record
		}
		r.wrapping = wrapping{}
	}
	return nil
}

// Err reports the damage at which Next stopped, if any.
func (r *Reader) Err() error { return r.err }

var errShape = errors.New("not a [time, record] pair")

// readHead reads up to the body. Heads mostly differ only in their time, so the
// bytes around that are compared with the previous record's before they are decoded.
func (r *Reader) readHead() (stamp time.Time, isMarker bool) {
	in, start := &r.in, r.in.pos
	if !in.skipSame(r.head) {
		if in.arrayLen() != 2 {
			in.fail(errShape)
		}
		r.hasMetadata = isArray(in.peek())
		if r.hasMetadata && in.arrayLen() != 2 {
			in.fail(errShape)
		}
		r.head = ""
		if !msgpcode.IsExt(in.peek()) {
			stamp, isMarker = r.readNumericTime()
		} else if id, n, err := in.dec.DecodeExtHeader(); err != nil || id != 0 || n != eventTimeBytes {
			in.fail(errShape)
		} else {
			r.head = in.data[start:in.pos]
		}
	}
	if r.head != "" && in.length(eventTimeBytes, nil) == eventTimeBytes {
		stamp, isMarker = eventTime(in.take(eventTimeBytes))
	}
	if r.hasMetadata && !in.skipSame(r.metadata) {
		r.metadata = in.value()
	}
	return stamp, isMarker
}

func (r *Reader) readNumericTime() (stamp time.Time, isMarker bool) {
	if !isNumber(r.in.peek()) {
		r.in.fail(errShape)
		return time.Time{}, false
	}
	exact, err := r.in.dec.DecodeFloat64() // of integers too
	r.in.fail(err)
	seconds, fraction := math.Modf(exact)
	return recordTime(int64(seconds), int64(math.Round(fraction*1e6))*1e3)
}

const eventTimeBytes = 8

// eventTime reads Fluent Bit's extension for times: seconds and nanoseconds, in four bytes each.
func eventTime(payload string) (stamp time.Time, isMarker bool) {
	both := binary.BigEndian.Uint64([]byte(payload[:eventTimeBytes]))
	return recordTime(int64(both>>32), int64(uint32(both)))
}

func recordTime(seconds, nanos int64) (stamp time.Time, isMarker bool) {
	// The seconds of a group's start and end are -1 and -2, in 32 bits.
	isMarker = seconds == 0xFFFFFFFF || seconds == 0xFFFFFFFE || seconds == -1 || seconds == -2
	if !isRecordTime(seconds) {
		return time.Time{}, isMarker
	}
	return time.Unix(seconds, nanos), isMarker
}

func isRecordTime(seconds int64) bool { return 0 < seconds && seconds <= math.MaxUint32 }
