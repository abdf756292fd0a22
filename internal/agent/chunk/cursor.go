package chunk

import (
	"errors"
	"io"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

var errLength = errors.New("a length runs past the end of the chunk")

// A cursor walks msgpack data. The library decodes headers and numbers, while
// text is sliced from the data, not copied. After the first error every method
// returns zero values.
type cursor struct {
	data string
	pos  int
	dec  *msgpack.Decoder
	err  error
}

func (c *cursor) reset(data string) {
	c.data = data
	c.pos = 0
	c.err = nil
	if c.dec == nil {
		c.dec = msgpack.NewDecoder(c) // reads no further than it decodes, as c is an io.ByteScanner
	}
}

func (c *cursor) Read(p []byte) (int, error) {
	if c.pos == len(c.data) {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(p, c.data[c.pos:])
	c.pos += n
	return n, nil
}

func (c *cursor) ReadByte() (byte, error) {
	if c.pos == len(c.data) {
		return 0, io.ErrUnexpectedEOF
	}
	c.pos++
	return c.data[c.pos-1], nil
}

func (c *cursor) UnreadByte() error {
	c.pos--
	return nil
}

func (c *cursor) fail(err error) {
	if c.err == nil && err != nil {
		c.err = err
		c.pos = len(c.data)
	}
}

func (c *cursor) rest() string { return c.data[c.pos:] }

// peek returns the code of the next value.
func (c *cursor) peek() byte {
	if c.pos == len(c.data) {
		c.fail(io.ErrUnexpectedEOF)
		return msgpcode.Nil
	}
	return c.data[c.pos]
}

// length checks a length that the library decoded.
func (c *cursor) length(n int, err error) int {
	if err == nil && (n < 0 || n > len(c.data)-c.pos) {
		err = errLength
	}
	if err != nil {
		c.fail(err)
		return 0
	}
	return n
}

func (c *cursor) take(n int) string {
	c.pos += n
	return c.data[c.pos-n : c.pos]
}

func (c *cursor) text() string  { return c.take(c.length(c.dec.DecodeBytesLen())) }
func (c *cursor) mapLen() int   { return c.length(c.dec.DecodeMapLen()) }
func (c *cursor) arrayLen() int { return c.length(c.dec.DecodeArrayLen()) }

func (c *cursor) extension() (payload string) {
	_, n, err := c.dec.DecodeExtHeader()
	return c.take(c.length(n, err))
}

// value skips the next value and returns its bytes. It counts instead of
// recursing, so nesting costs no stack.
func (c *cursor) value() string {
	start := c.pos
	for left := 1; left > 0 && c.err == nil; left-- {
		switch code := c.peek(); {
		case isText(code):
			c.text()
		case isMap(code):
			left += 2 * c.mapLen()
		case isArray(code):
			left += c.arrayLen()
		case msgpcode.IsExt(code):
			c.extension()
		default:
			c.fail(c.dec.Skip())
		}
	}
	return c.data[start:c.pos]
}

// skipSame skips a value that has the bytes of an earlier one.
func (c *cursor) skipSame(earlier string) bool {
	if earlier == "" || !strings.HasPrefix(c.rest(), earlier) {
		return false
	}
	c.pos += len(earlier)
	return true
}

// lookup returns the value under a path in a map, or "".
func (c *cursor) lookup(value string, path []string) string {
	if len(path) == 0 || value == "" {
		return value
	}
	c.reset(value)
	if !isMap(c.peek()) {
		return ""
	}
	for range c.mapLen() {
		if !isText(c.peek()) {
			c.value()
		} else if c.text() == path[0] {
			return c.lookup(c.value(), path[1:])
		}
		c.value()
	}
	return ""
}

// textOf returns the content of a str or bin value.
func (c *cursor) textOf(value string) (string, bool) {
	if value == "" || !isText(value[0]) {
		return "", false
	}
	c.reset(value)
	return c.text(), true
}

func isText(code byte) bool { return msgpcode.IsString(code) || msgpcode.IsBin(code) }

func isMap(code byte) bool {
	return msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32
}

func isArray(code byte) bool {
	return msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32
}

func isNumber(code byte) bool {
	return msgpcode.IsFixedNum(code) || msgpcode.Float <= code && code <= msgpcode.Int64
}
