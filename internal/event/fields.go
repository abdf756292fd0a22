package event

import (
	"strings"
	"unsafe"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// AppendPairs appends `"key=value",` for every field of the entry, its trace and
// the trace's steps, in that order. It copies their JSON, and decodes nothing.
//
// It goes from one opening brace to the next, and looks at the key before each.
// No text can pass for such a key, as the quotes inside a string are escaped.
func (e *Encoded) AppendPairs(dst []byte) []byte {
	rest := unsafe.String(unsafe.SliceData(e.Line), len(e.Line))[len(timeKey):] // no string outlives the call
	for {
		brace := strings.IndexByte(rest, '{')
		if brace < 0 {
			return dst
		}
		switch before := rest[:brace]; {
		case strings.HasSuffix(before, `,"kubernetes":`), strings.HasSuffix(before, `,"record":`), strings.HasSuffix(before, `,"incident":`):
			return dst // no fields follow these, and they may have any keys inside
		case strings.HasSuffix(before, `,"fields":`), before == `"fields":`:
			dst, rest = appendPairs(dst, rest[brace:])
		default:
			rest = rest[brace+1:]
		}
	}
}

// appendPairs reads the object of strings that a text starts with, as the Encoder wrote it.
func appendPairs(dst []byte, text string) (_ []byte, rest string) {
	for {
		member := text[1:] // after the brace or a comma
		keyEnd := rawjson.QuotedLen(member)
		if keyEnd == 0 {
			return dst, member
		}
		value := member[keyEnd+len(":"):]
		valueEnd := rawjson.QuotedLen(value)
		if valueEnd == 0 {
			return dst, value
		}
		dst = append(dst, member[:keyEnd-1]...)
		dst = append(dst, '=')
		dst = append(dst, value[1:valueEnd]...)
		dst = append(dst, ',')
		text = value[valueEnd:]
		if text[0] != ',' {
			return dst, text
		}
	}
}
