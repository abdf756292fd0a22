package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// unescape undoes the escapes of URLs, JSON and Go, however often they were
// applied, so that a value looks the same wherever it is printed.
func unescape(s string) string {
	if nextEscape(s) == len(s) {
		return s
	}
	plain := make([]byte, 0, len(s))
	for s != "" {
		n := nextEscape(s)
		plain = append(plain, s[:n]...)
		if s = s[n:]; s != "" {
			plain, n = appendEscaped(plain, s)
			s = s[n:]
		}
	}
	return string(plain)
}

func nextEscape(s string) int {
	for i := range len(s) {
		if s[i] == '%' || s[i] == '\\' {
			return i
		}
	}
	return len(s)
}

// appendEscaped appends what the escape at the start of s stands for, and returns the length of the escape.
func appendEscaped(plain []byte, s string) ([]byte, int) {
	if s[0] == '%' {
		return appendPercentEscaped(plain, s)
	}
	rest := strings.TrimLeft(s, `\`)
	n := len(s) - len(rest)
	switch {
	case strings.HasPrefix(rest, `"`), strings.HasPrefix(rest, "/"):
		return append(plain, rest[0]), n + 1
	case strings.HasPrefix(rest, "n"), strings.HasPrefix(rest, "r"), strings.HasPrefix(rest, "t"):
		return append(plain, "\n\r\t"[strings.IndexByte("nrt", rest[0])]), n + 1
	case strings.HasPrefix(rest, "u"):
		if code, ok := hexAt(rest[1:], 4); ok {
			return utf8.AppendRune(plain, rune(code)), n + 5
		}
	}
	return append(plain, '\\'), n
}

// appendPercentEscaped reads %3D, and also %253D, which is that escaped again.
func appendPercentEscaped(plain []byte, s string) ([]byte, int) {
	char := byte('%')
	n := 1
	for char == '%' {
		code, ok := hexAt(s[n:], 2)
		if !ok {
			break
		}
		char = byte(code)
		n += 2
	}
	return append(plain, char), n
}

func hexAt(s string, length int) (code uint64, ok bool) {
	if len(s) < length || hexDigits.span(s[:length]) < length {
		return 0, false
	}
	code, err := strconv.ParseUint(s[:length], 16, 32)
	return code, err == nil
}

// A cursor moves through a text by the offsets of its unescaped form.
type cursor struct {
	rest   string
	offset int
}

// cutTo moves forward to an offset, and returns the text that it passed, still escaped.
func (c *cursor) cutTo(offset int) string {
	from := c.rest
	for c.offset < offset && c.rest != "" {
		n := nextEscape(c.rest[:min(offset-c.offset, len(c.rest))])
		plainLength := n
		if n == 0 {
			var buffer [utf8.UTFMax]byte
			var plain []byte
			plain, n = appendEscaped(buffer[:0], c.rest)
			plainLength = len(plain)
		}
		c.rest = c.rest[n:]
		c.offset += plainLength
	}
	return from[:len(from)-len(c.rest)]
}
