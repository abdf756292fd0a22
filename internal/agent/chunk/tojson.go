package chunk

import (
	"encoding/hex"
	"math"
	"strconv"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

const maxNesting = 64

// A jsonWriter turns msgpack values that a cursor has checked into JSON.
type jsonWriter struct {
	in         cursor
	keys       [maxNesting + 1]rawjson.Keys
	tooDeep    bool // something past maxNesting became null
	keepBodies bool
	inEntry    bool // the members are those of a parsed entry
}

// object appends the members in a role. One that holds the text counts as
// roleRecord, and loses what is under textPath.
func (w *jsonWriter) object(dst []byte, members []member, in role, textPath []string) []byte {
	dst = append(dst, '{')
	w.keys[0].Reset()
	w.inEntry = in == roleEntry
	for i := range members {
		m := &members[i]
		if m.role != in && (m.role != roleHoldsText || in != roleRecord) {
			continue
		}
		w.in.reset(m.rawKey)
		dst = w.appendKey(dst, w.readKey(0), 0)
		switch {
		case w.hides(m.key):
			dst = append(dst, "null"...)
		case m.role == roleHoldsText:
			dst = w.value(dst, m.rawValue, textPath)
		default:
			dst = w.value(dst, m.rawValue, nil)
		}
	}
	w.inEntry = false
	return append(dst, '}')
}

// hides reports whether the value of a key is a body of an audit record, which is written as null.
func (w *jsonWriter) hides(key string) bool { return !w.keepBodies && auditjson.IsBodyKey(key) }

// value appends the value of a record's key, without what is under omit.
func (w *jsonWriter) value(dst []byte, raw string, omit []string) []byte {
	w.in.reset(raw)
	return w.next(dst, 1, omit)
}

func (w *jsonWriter) next(dst []byte, depth int, omit []string) []byte {
	switch in, code := &w.in, w.in.peek(); {
	case isText(code) && (w.keepBodies || w.inEntry):
		return rawjson.AppendString(dst, in.text())
	case isText(code):
		// A record may keep a copy of its line beside the keys that were parsed from it.
		return rawjson.AppendString(dst, auditjson.SoundPart(in.text()))
	case msgpcode.IsExt(code):
		return rawjson.AppendString(dst, hex.EncodeToString([]byte(in.extension())))
	case !isMap(code) && !isArray(code):
		return w.scalar(dst)
	case depth >= maxNesting:
		in.value()
		w.tooDeep = true
		return append(dst, "null"...)
	case isMap(code):
		return w.nextMap(dst, depth, omit)
	}
	dst = append(dst, '[')
	for i := range w.in.arrayLen() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = w.next(dst, depth+1, nil)
	}
	return append(dst, ']')
}

func (w *jsonWriter) nextMap(dst []byte, depth int, omit []string) []byte {
	dst = append(dst, '{')
	w.keys[depth].Reset()
	for range w.in.mapLen() {
		var below []string
		key := w.readKey(depth)
		if len(omit) > 0 && omit[0] == key {
			below = omit[1:]
			omit = nil
			if len(below) == 0 {
				w.in.value()
				continue
			}
		}
		dst = w.appendKey(dst, key, depth)
		if w.hides(key) {
			w.in.value()
			dst = append(dst, "null"...)
		} else {
			dst = w.next(dst, depth+1, below)
		}
	}
	return append(dst, '}')
}

// readKey reads a key of any type as text. A map or array as a key is given in
// hex, as JSON inside JSON would double its length at every level.
func (w *jsonWriter) readKey(depth int) string {
	switch code := w.in.peek(); {
	case isText(code):
		return w.in.text()
	case isMap(code), isArray(code):
		return hex.EncodeToString([]byte(w.in.value()))
	}
	return rawjson.Text(string(w.next(nil, depth, nil)))
}

func (w *jsonWriter) appendKey(dst []byte, key string, depth int) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(rawjson.AppendString(dst, w.keys[depth].Unique(key)), ':')
}

func (w *jsonWriter) scalar(dst []byte) []byte {
	value, err := w.in.dec.DecodeInterfaceLoose()
	w.in.fail(err)
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return rawjson.AppendString(dst, strconv.FormatFloat(v, 'g', -1, 64))
		}
		if size := math.Abs(v); size == 0 || 1e-6 <= size && size < 1e15 {
			return strconv.AppendFloat(dst, v, 'f', -1, 64)
		}
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	return append(dst, "null"...)
}
