package event

import (
	"strconv"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A walker goes through the keys of an event. It passes each to its visitor or, if it
// has none, writes it as JSON. Writing is no visitor because every event takes that way.
type walker struct {
	visitor visitor

	out  []byte
	keys rawjson.Keys
}

// A visitor sees every key, whether or not it has a value.
type visitor interface {
	// value takes a pointer to a key's value.
	value(key string, target any, holds Content)
	// enter reports whether to go into an object. One that does not exist is then made.
	enter(key string, exists bool) bool
	// enterList returns how many objects a list is to have. Each is then entered, with no key.
	enterList(key string, length int) int
	// leave ends an object or a list.
	leave()
}

// always is for a key that is written even when its value is zero.
const always = true

// isSpan is the type of a step.
type isSpan bool

func object[T any](w *walker, key string, target **T, keys func(*walker, *T)) {
	if *target != nil || w.visitor != nil {
		walkObject(w, key, target, keys)
	}
}

func walkObject[T any](w *walker, key string, target **T, keys func(*walker, *T)) {
	if w.visitor == nil {
		w.out = w.appendKey(key)
		open := len(w.out)
		keys(w, *target)
		w.out = closeObject(w.out, open)
	} else if w.visitor.enter(key, *target != nil) {
		if *target == nil {
			*target = new(T)
		}
		keys(w, *target)
		w.visitor.leave()
	}
}

func objects[T any](w *walker, key string, list *[]T, keys func(*T)) {
	if w.visitor != nil {
		visitObjects(w.visitor, key, list, keys)
		return
	}
	if len(*list) == 0 {
		return
	}
	w.out = append(w.appendKey(key), '[')
	for i := range *list {
		open := len(w.out)
		keys(&(*list)[i])
		w.out = append(closeObject(w.out, open), ',')
	}
	w.out[len(w.out)-1] = ']'
}

func visitObjects[T any](v visitor, key string, list *[]T, keys func(*T)) {
	if length := v.enterList(key, len(*list)); length != len(*list) {
		*list = make([]T, length)
	}
	for i := range *list {
		v.enter("", true)
		keys(&(*list)[i])
		v.leave()
	}
	v.leave()
}

// closeObject ends the object whose members, each after a comma, start at b[open].
func closeObject(b []byte, open int) []byte {
	if len(b) == open {
		return append(b, '{', '}')
	}
	b[open] = '{'
	return append(b, '}')
}

func (w *walker) appendKey(key string) []byte {
	return append(append(append(w.out, ',', '"'), key...), '"', ':')
}

// visits passes a key to the visitor, and reports whether there is one.
func (w *walker) visits(key string, target any, holds Content) bool {
	if w.visitor == nil {
		return false
	}
	w.visitor.value(key, target, holds)
	return true
}

// text is small enough to be inlined, so a key without a value costs no call.
func (w *walker) text(key string, text *string, holds Content) {
	if *text != "" || w.visitor != nil {
		w.walkText(key, text, holds)
	}
}

func (w *walker) walkText(key string, text *string, holds Content) {
	if w.visitor != nil {
		w.visitor.value(key, text, holds)
		return
	}
	w.out = rawjson.AppendString(w.appendKey(key), *text)
}

func (w *walker) texts(key string, texts *[]string, holds Content, isWritten bool) {
	if w.visits(key, texts, holds) || !isWritten {
		return
	}
	w.out = append(w.appendKey(key), '[')
	for i, text := range *texts {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.out = rawjson.AppendString(w.out, text)
	}
	w.out = append(w.out, ']')
}

func (w *walker) json(key string, object *string) {
	if !w.visits(key, object, JSON) && *object != "" {
		w.out = append(w.appendKey(key), *object...)
	}
}

func (w *walker) fields(key string, fields *[]parser.Field, holds Content) {
	if w.visits(key, fields, holds) || len(*fields) == 0 {
		return
	}
	b := w.appendKey(key)
	open := len(b)
	w.keys.Reset()
	for _, f := range *fields {
		b = rawjson.AppendString(w.keys.Append(b, f.Key), f.Value)
	}
	w.out = closeObject(b, open)
}

func (w *walker) latency(key string, parts *[]parser.Latency) {
	if w.visits(key, parts, Fixed) || len(*parts) == 0 {
		return
	}
	b := w.appendKey(key)
	open := len(b)
	w.keys.Reset()
	for _, latency := range *parts {
		b = rawjson.AppendMillis(w.keys.Append(b, latency.Part), latency.Duration)
	}
	w.out = closeObject(b, open)
}

func (w *walker) number(key string, n *int, isWritten bool) {
	if !w.visits(key, n, Fixed) && isWritten {
		w.out = strconv.AppendInt(w.appendKey(key), int64(*n), 10)
	}
}

func (w *walker) numbers(key string, list *[]int) {
	if w.visits(key, list, Fixed) || len(*list) == 0 {
		return
	}
	w.out = append(w.appendKey(key), '[')
	for _, n := range *list {
		w.out = append(strconv.AppendInt(w.out, int64(n), 10), ',')
	}
	w.out[len(w.out)-1] = ']'
}

func (w *walker) share(key string, share *float64, isWritten bool) {
	if !w.visits(key, share, Fixed) && isWritten {
		w.out = strconv.AppendFloat(w.appendKey(key), *share, 'f', -1, 64)
	}
}

func (w *walker) millis(key string, d *time.Duration, isWritten bool) {
	if !w.visits(key, d, Fixed) && isWritten {
		w.out = rawjson.AppendMillis(w.appendKey(key), *d)
	}
}

func (w *walker) flag(key string, isSet *bool) {
	if !w.visits(key, isSet, Fixed) && *isSet {
		w.out = append(w.appendKey(key), "true"...)
	}
}

func (w *walker) time(key string, t *time.Time) {
	// An event's own time comes first, and is written whatever it is.
	if !w.visits(key, t, Fixed) && (!t.IsZero() || key == "time") {
		w.out = append(t.UTC().AppendFormat(append(w.appendKey(key), '"'), time.RFC3339Nano), '"')
	}
}

func (w *walker) id(key string, id *ID) {
	if !w.visits(key, id, Fixed) {
		w.out = append(id.AppendHex(append(w.appendKey(key), '"')), '"')
	}
}

func (w *walker) stepType(key string, span *isSpan) {
	switch {
	case w.visits(key, span, Fixed):
	case bool(*span):
		w.out = append(w.appendKey(key), `"span"`...)
	default:
		w.out = append(w.appendKey(key), `"step"`...)
	}
}
