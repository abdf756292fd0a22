// Package jsonpack turns JSON into msgpack, keeping the order of keys.
package jsonpack

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// Below this depth a value stays JSON text, which bounds the time spent on it.
const maxDepth = 80

// A Buffer collects msgpack values. Writing to it cannot fail, so the
// encoder's errors are ignored.
type Buffer struct {
	bytes.Buffer
	*msgpack.Encoder
}

// NewBuffer returns an empty Buffer.
func NewBuffer() *Buffer {
	b := new(Buffer)
	b.Encoder = msgpack.NewEncoder(&b.Buffer)
	return b
}

// Reset empties the buffer.
func (b *Buffer) Reset() { b.Buffer.Reset() }

// EncodeJSON appends a valid JSON value.
func (b *Buffer) EncodeJSON(value string) { b.encode(value, 0) }

func (b *Buffer) encode(value string, depth int) {
	switch first := value[0]; {
	case first == '"' || depth == maxDepth:
		_ = b.EncodeString(rawjson.Text(value))
	case first == '{':
		var pairs []string
		for key, member := range rawjson.Members(value) {
			pairs = append(pairs, key, member)
		}
		_ = b.EncodeMapLen(len(pairs) / 2)
		for pair := range slices.Chunk(pairs, 2) {
			_ = b.EncodeString(pair[0])
			b.encode(pair[1], depth+1)
		}
	case first == '[':
		elements := slices.Collect(rawjson.Elements(value))
		_ = b.EncodeArrayLen(len(elements))
		for _, element := range elements {
			b.encode(element, depth+1)
		}
	case first == 'n':
		_ = b.EncodeNil()
	case first == 't' || first == 'f':
		_ = b.EncodeBool(first == 't')
	default:
		b.encodeNumber(value)
	}
}

func (b *Buffer) encodeNumber(value string) {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil {
		_ = b.EncodeInt(n)
	} else if n, err := strconv.ParseUint(value, 10, 64); err == nil {
		_ = b.EncodeUint(n)
	} else {
		f, _ := strconv.ParseFloat(value, 64) // too large is infinity
		_ = b.EncodeFloat64(f)
	}
}
