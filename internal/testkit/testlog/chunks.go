package testlog

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// ReadAt is the time of the records made here: soon after the newest sample.
var ReadAt = time.Date(2026, 12, 26, 0, 0, 0, 0, time.UTC)

// A Map is a msgpack map with its keys and values in order.
type Map []any

// EncodeMsgpack implements msgpack.CustomEncoder.
func (m Map) EncodeMsgpack(enc *msgpack.Encoder) error {
	if err := enc.EncodeMapLen(len(m) / 2); err != nil {
		return err
	}
	return enc.EncodeMulti(m...)
}

// Record returns [[time, {}], body] as Fluent Bit writes it.
func Record(at time.Time, body any) []byte {
	record := bytes.NewBuffer(binary.BigEndian.AppendUint64([]byte{0x92, 0x92, 0xd7, 0}, uint64(at.Unix())<<32|uint64(at.Nanosecond())))
	record.WriteByte(0x80)
	if err := msgpack.NewEncoder(record).Encode(body); err != nil {
		panic(err)
	}
	return record.Bytes()
}

// Chunk returns the lines as tail delivers them. The first is line number
// from of its file, which gives each record a time of its own.
func Chunk(from int, lines ...string) (chunk []byte) {
	for i, line := range lines {
		chunk = append(chunk, Record(ReadAt.Add(time.Duration(from+i)*time.Microsecond), Map{"log", line})...)
	}
	return chunk
}

// Chunks cuts lines into chunks of a size.
func Chunks(lines []string, size int) (chunks [][]byte) {
	for part := range slices.Chunk(lines, size) {
		chunks = append(chunks, Chunk(len(chunks)*size, part...))
	}
	return chunks
}
