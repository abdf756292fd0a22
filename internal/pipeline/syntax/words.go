// Package syntax reads the small forms that both assembling and parsing need: klog's
// header, the lines of a trace block, timestamps and words. It keeps no state.
package syntax

import (
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// IsDigit reports whether a byte is a decimal digit.
func IsDigit(c byte) bool { return c-'0' <= 9 }

// TwoDigits returns 100 unless both of the first two bytes are digits.
func TwoDigits(s string) int {
	tens, ones := s[0]-'0', s[1]-'0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return int(tens)*10 + int(ones)
}

// LeadingNumber reads up to 18 digits, which cannot overflow.
func LeadingNumber(s string) (value, digits int) {
	for digits < len(s) && digits < 18 && IsDigit(s[digits]) {
		value = value*10 + int(s[digits]-'0')
		digits++
	}
	return value, digits
}

// TrimEnd drops the ASCII spaces at the end of s.
func TrimEnd(s string) string {
	for s != "" && s[len(s)-1] <= ' ' && isSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// CutLine splits a text before its first newline.
func CutLine(text string) (line, following string) {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// IsKey reports whether a word can be the key of a pair.
func IsKey(s string) bool {
	for i := range len(s) {
		if !KeyByte[s[i]] {
			return false
		}
	}
	return s != ""
}

// KeyByte says which bytes a key may have.
var KeyByte = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z' || IsDigit(byte(c)) || strings.ContainsRune("_-./", rune(c))
	}
	return table
}()

// CutQuoted reads the Go-quoted string that s starts with.
func CutQuoted(s string) (text, rest string, ok bool) {
	n := rawjson.QuotedLen(s)
	if n == 0 {
		return "", s, false
	}
	text = s[1 : n-1]
	if strings.IndexByte(text, '\\') < 0 {
		return text, s[n:], true
	}
	text, err := strconv.Unquote(s[:n])
	return text, s[n:], err == nil
}

// IsHealthEndpoint reports whether a word names a health check of the API server.
func IsHealthEndpoint(name string) bool {
	return name == "healthz" || name == "livez" || name == "readyz"
}

// Escape starts a colour code.
const Escape = "\x1b["

// WithoutColours drops a terminal's colour codes.
func WithoutColours(text string) string {
	pieces := strings.Split(text, Escape)
	for i := 1; i < len(pieces); i++ {
		if rest, isColour := strings.CutPrefix(strings.TrimLeft(pieces[i], "0123456789;"), "m"); isColour {
			pieces[i] = rest
		} else {
			pieces[i] = Escape + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}
