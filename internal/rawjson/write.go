// Package rawjson writes and walks JSON text in place. It serves the paths
// where encoding/json would cost too much or lose the order of keys.
package rawjson

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// AppendString appends s as a JSON string. Each byte of invalid UTF-8 becomes
// U+FFFD, and every control character is escaped, so the result is also safe
// to print on a terminal.
func AppendString(dst []byte, s string) []byte {
	start, n := len(dst), len(s)
	if cap(dst)-start < n+len(`""`) {
		return appendEscaped(dst, s)
	}
	// Most text is plain, so it is copied while it is checked. The last piece overlaps those before.
	quoted := dst[start : start+n+len(`""`)]
	text := quoted[1 : 1+n]
	var marks uint64
	switch {
	case n >= 16:
		for i := 0; i < n-16; i += 16 {
			marks |= copyWords((*[16]byte)(text[i:i+16:i+16]), s[i:i+16])
		}
		marks |= copyWords((*[16]byte)(text[n-16:]), s[n-16:])
	case n >= 8:
		first, last := word(s), word(s[n-8:])
		binary.LittleEndian.PutUint64(text, first)
		binary.LittleEndian.PutUint64(text[n-8:], last)
		marks = special(first) | special(last)
	case n >= 4:
		first, last := halfWord(s), halfWord(s[n-4:])
		binary.LittleEndian.PutUint32(text, first)
		binary.LittleEndian.PutUint32(text[n-4:], last)
		marks = special(uint64(first)<<32 | uint64(last))
	default:
		for i := range n {
			text[i] = s[i]
			marks |= special(eachByte * uint64(s[i]))
		}
	}
	if marks&highBits != 0 {
		return appendEscaped(dst, s)
	}
	quoted[0] = '"'
	quoted[1+n] = '"'
	return dst[:start+len(quoted)]
}

func copyWords(dst *[16]byte, s string) (marks uint64) {
	copy(dst[:], s[:16])
	return special(binary.LittleEndian.Uint64(dst[:8])) | special(binary.LittleEndian.Uint64(dst[8:]))
}

func appendEscaped(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		n := plainLen(s)
		dst = append(dst, s[:n]...)
		switch {
		case n == len(s):
			return append(dst, '"')
		case s[n] == '"':
			dst = append(dst, `\"`...)
			s = s[n+1:]
		default:
			r, size := utf8.DecodeRuneInString(s[n:])
			dst = appendRune(dst, r)
			s = s[n+size:]
		}
	}
}

// plainLen returns how many bytes at the start of s need no escaping.
func plainLen(s string) (n int) {
	for ; n < len(s)-7; n += 8 {
		if marks := special(word(s[n:n+8])) & highBits; marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(s) && plainByte[s[n]] {
		n++
	}
	return n
}

const (
	eachByte = 0x0101010101010101
	highBits = eachByte * 0x80
)

func isPlain(s string) bool { return plainLen(s) == len(s) }

func halfWord(s string) uint32 { return binary.LittleEndian.Uint32([]byte(s[:4])) }

func word(s string) uint64 { return binary.LittleEndian.Uint64([]byte(s[:8])) }

// special sets the high bit of the first byte that is a control character or a quote (which
// the xor moves next to them), a backslash, or above 0x7e. It sets none before that byte.
func special(w uint64) uint64 {
	return ((w ^ eachByte*2) - eachByte*0x21) | ((w ^ eachByte*'\\') - eachByte) | (w + eachByte)
}

var plainByte = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func appendRune(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	switch {
	case r == '\\':
		return append(dst, `\\`...)
	case r == '\n':
		return append(dst, `\n`...)
	case r == '\t':
		return append(dst, `\t`...)
	case r == '\r':
		return append(dst, `\r`...)
	case r < 0xa0 || r == '\u2028' || r == '\u2029':
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
	return utf8.AppendRune(dst, r)
}

// AppendMillis appends d as an exact number of milliseconds.
func AppendMillis(dst []byte, d time.Duration) []byte {
	nanos := uint64(d)
	if d < 0 {
		dst = append(dst, '-')
		nanos = -nanos
	}
	dst = strconv.AppendUint(dst, nanos/1e6, 10)
	if nanos%1e6 == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendUint(dst, 1e6+nanos%1e6, 10)
	dst[point] = '.'
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// Keys hands out the keys of one object. Elasticsearch refuses a document that
// repeats a key, and other readers silently keep one of the values.
type Keys struct {
	few  []string
	many map[string]int // the last suffix given to each key
}

// Reset starts a new object.
func (k *Keys) Reset() { k.few, k.many = k.few[:0], nil }

// Append appends a comma, the key that Unique returns, and a colon.
func (k *Keys) Append(dst []byte, key string) []byte {
	start := len(dst)
	dst = AppendString(append(dst, ','), key)
	// Invalid UTF-8 grows when it is written.
	if hasGrown := len(dst)-start > len(`,""`)+len(key); hasGrown || !k.takeOneOfFew(key) {
		dst = AppendString(dst[:start+1], k.Unique(key))
	}
	return append(dst, ':')
}

// takeOneOfFew takes a key if it is free and the object is small.
func (k *Keys) takeOneOfFew(key string) bool {
	if k.many != nil || len(k.few) == 24 || slices.Contains(k.few, key) {
		return false
	}
	k.few = append(k.few, key)
	return true
}

// Unique returns key as valid UTF-8, with a suffix (_2, _3, …) if it is taken.
func (k *Keys) Unique(key string) string {
	if !utf8.ValidString(key) {
		key = string([]rune(key))
	}
	if k.takeOneOfFew(key) {
		return key
	}
	if k.many == nil {
		k.many = make(map[string]int)
		for _, taken := range k.few {
			k.many[taken] = 1
		}
	}
	unique := key
	for k.many[unique] != 0 {
		k.many[key]++
		unique = key + "_" + strconv.Itoa(k.many[key])
	}
	k.many[unique] = 1
	return unique
}

// CutText returns the longest prefix of s that has at most n bytes and does
// not end inside a character.
func CutText(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 1; back < utf8.UTFMax && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}
