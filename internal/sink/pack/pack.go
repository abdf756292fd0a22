// Package pack compresses events once, for the queue and for Loki alike.
//
// A pack is a Snappy block of entries, each written as in a stream of Loki's push request.
// Snappy blocks can be joined without decoding them, and an entry holds no label. So a
// request is its labels, chosen when it is sent, and then the packs as they lie in the queue.
//
// This is part of the state format.
package pack

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/klogtrace/klogtrace/internal/sink/protofield"
)

// A Pack is some events, compressed together.
type Pack struct {
	Events int
	// Block is borrowed, as the lines of the events are.
	Block []byte
}

// The field numbers of Loki's push request, each named by its message and its field.
const (
	streamEntries = 2

	entryTimestamp = 1
	entryLine      = 2

	timestampSeconds = 1
	timestampNanos   = 2
)

// AppendEntry appends an event's entry, with more fields that are already encoded. It also returns
// the copy of the JSON with a newline: the timestamp comes right after it, and its tag is the byte \n.
func AppendEntry(dst, json []byte, at time.Time, moreFields []byte) (_, line []byte) {
	seconds, nanos := uint64(at.Unix()), uint64(at.Nanosecond())
	const tagBytes = 1
	timestampSize := 2*tagBytes + protowire.SizeVarint(seconds) + protowire.SizeVarint(nanos)
	size := 2*tagBytes + protowire.SizeBytes(len(json)) + protowire.SizeBytes(timestampSize) + len(moreFields)

	dst = appendNumber(dst, streamEntries, protowire.BytesType, uint64(size))
	dst = appendNumber(dst, entryLine, protowire.BytesType, uint64(len(json)))
	dst = append(dst, json...)
	lineEnd := len(dst) + len("\n")
	dst = appendNumber(dst, entryTimestamp, protowire.BytesType, uint64(timestampSize))
	dst = appendNumber(dst, timestampSeconds, protowire.VarintType, seconds)
	dst = appendNumber(dst, timestampNanos, protowire.VarintType, nanos)
	dst = append(dst, moreFields...)
	return dst, dst[lineEnd-len(json)-1 : lineEnd : lineEnd]
}

// appendNumber appends a tag of one byte, and the value or length that follows it.
func appendNumber(dst []byte, field protowire.Number, wireType protowire.Type, n uint64) []byte {
	return binary.AppendUvarint(append(dst, byte(protowire.EncodeTag(field, wireType))), n)
}

// CutEntry reads the first of some entries. The line has its newline, and is nil if there is no whole entry.
func CutEntry(entries []byte) (line []byte, at time.Time, rest []byte) {
	entry, rest := cutField(entries, streamEntries)
	json, afterLine := cutField(entry, entryLine)
	timestamp, _ := cutField(afterLine, entryTimestamp)
	if len(json) == 0 || timestamp == nil {
		return nil, time.Time{}, nil
	}
	at = time.Unix(int64(protofield.Varint(timestamp, timestampSeconds)), int64(protofield.Varint(timestamp, timestampNanos)))
	return json[: len(json)+1 : len(json)+1], at.UTC(), rest
}

// cutField returns nil unless a message starts with a whole field of that number.
func cutField(message []byte, field protowire.Number) (content, rest []byte) {
	if len(message) == 0 || message[0] != byte(protowire.EncodeTag(field, protowire.BytesType)) {
		return nil, nil
	}
	content, size := protowire.ConsumeBytes(message[1:])
	if size < 0 {
		return nil, nil
	}
	return content, message[1+size:]
}

// partBytes is how far Snappy looks back, so compressing more at once would only take more memory.
const partBytes = 64 << 10

// AppendBlock appends data as a Snappy block.
func AppendBlock(dst, data []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(data)))
	for part := range slices.Chunk(data, partBytes) {
		dst = slices.Grow(dst, s2.MaxEncodedLen(len(part)))
		// The block is written to the spare end of dst. Appending its elements moves them over its length.
		block := s2.EncodeSnappy(dst[len(dst):cap(dst)], part)
		dst = append(dst, elementsOf(block)...)
	}
	return dst
}

// elementsOf returns a block without its length.
func elementsOf(block []byte) []byte {
	_, lengthBytes := binary.Uvarint(block)
	return block[lengthBytes:]
}

// Size returns how many bytes some blocks hold.
func Size(blocks ...[]byte) (size int) {
	for _, block := range blocks {
		length, _ := binary.Uvarint(block)
		size += int(length)
	}
	return size
}

// AppendJoined appends one block that holds what several do. A block is a length and then
// elements, and an element refers only to the bytes just before it, so the elements are copied.
func AppendJoined(dst []byte, blocks ...[]byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(Size(blocks...)))
	for _, block := range blocks {
		dst = append(dst, elementsOf(block)...)
	}
	return dst
}
