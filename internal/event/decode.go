package event

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// ErrNotAnEvent is the error for JSON that no release of klogtrace wrote.
var ErrNotAnEvent = errors.New("not an event of klogtrace: it needs a time, an id of 32 hex digits and a kind")

// Decode reads an event that any release wrote, also as Elasticsearch gives it
// back. Its strings point into object. Encoding it again gives the same bytes,
// unless keys were dropped from it (a missing level is read as unknown), or it quotes a request's values.
func Decode(object string) (*Event, error) {
	object = strings.TrimSpace(object)
	if !json.Valid([]byte(object)) {
		return nil, ErrNotAnEvent
	}
	ev := &Event{Event: &parser.Event{Level: parser.LevelUnknown}, Origin: new(Origin)}
	var d decoder
	d.open(object)
	ev.decodeOthers(d.members)
	(&walker{visitor: &d}).event(ev)
	if ev.Time.IsZero() || ev.ID == (ID{}) || !isWord(ev.Kind) || !isWord(ev.Level) {
		return nil, ErrNotAnEvent
	}
	ev.fillDropped()
	ev.limitDepths()
	ev.DropValues()
	return ev, nil
}

// fillDropped gives an event what readers expect of its kind, in case drop_keys has removed it.
func (ev *Event) fillDropped() {
	switch ev.Kind {
	case parser.KindTrace:
		ev.Trace = cmp.Or(ev.Trace, new(parser.Trace))
	case parser.KindWebhookFailure, parser.KindWebhookError, parser.KindWebhookDenial:
		ev.Webhook = cmp.Or(ev.Webhook, new(parser.Webhook))
	}
	if ev.Summary != nil && ev.Summary.Start.IsZero() {
		ev.Summary.Start = ev.Time.Truncate(SummaryLength)
	}
	if ev.Stall != nil && ev.Stall.Start.IsZero() {
		ev.Stall.Start = ev.Time.Add(-ev.Stall.Duration)
	}
}

// limitDepths holds steps to the parser's limit, on which their readers rely.
func (ev *Event) limitDepths() {
	const deepest = 32
	if ev.Trace == nil {
		return
	}
	for i := range ev.Trace.Steps {
		step := &ev.Trace.Steps[i]
		step.Depth = min(max(step.Depth, 0), deepest)
	}
}

// isWord holds a kind or level to what is safe in a label.
func isWord(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// decodeOthers reads the keys that Elasticsearch and Fluent Bit give an event.
func (ev *Event) decodeOthers(members []member) {
	for _, m := range members {
		switch m.key {
		case "@timestamp":
			into(&ev.Time, m.value)
		case "kubernetes":
			ev.Origin.Node = rawjson.Text(rawjson.Lookup(m.value, "host"))
			ev.Origin.Keys += `,"kubernetes":` + m.value
		case "record":
			ev.Origin.Keys += `,"record":` + m.value
		}
	}
}

// A decoder is the visitor that fills an event from JSON. It skips the keys that this release does not know.
type decoder struct {
	members []member // of each open object or list, the innermost last
	starts  []int    // where those of each begin
}

// A member is a key and its JSON text. The elements of a list have no key.
type member struct{ key, value string }

func (d *decoder) open(object string) {
	d.starts = append(d.starts, len(d.members))
	for key, value := range rawjson.Members(object) {
		d.members = append(d.members, member{key, value})
	}
}

// take returns the value of a key in the innermost object, or the next element of a list. It returns "" if there is none.
func (d *decoder) take(key string) (value string) {
	members := d.members[d.starts[len(d.starts)-1]:]
	for i := range members {
		if m := &members[i]; m.key == key && m.value != "" {
			value, m.value = m.value, ""
			return value
		}
	}
	return ""
}

func (d *decoder) value(key string, target any, holds Content) {
	switch value := d.take(key); {
	case value == "":
	case holds != JSON:
		into(target, value)
	case value[0] == '{':
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(value)) // the whole event is valid
		*target.(*string) = compact.String()
	}
}

func (d *decoder) enter(key string, _ bool) bool {
	object := d.take(key)
	if object != "" {
		d.open(object)
	}
	return object != ""
}

func (d *decoder) enterList(key string, _ int) int {
	list := d.take(key)
	start := len(d.members)
	d.starts = append(d.starts, start)
	for element := range elementsOf(list) {
		d.members = append(d.members, member{value: element})
	}
	return len(d.members) - start
}

func (d *decoder) leave() {
	last := len(d.starts) - 1
	d.members = d.members[:d.starts[last]]
	d.starts = d.starts[:last]
}

// elementsOf also takes a bare value for a list of one, as Elasticsearch's synthetic _source gives it.
func elementsOf(list string) iter.Seq[string] {
	if list == "" || list == "null" || list[0] == '[' {
		return rawjson.Elements(list)
	}
	return slices.Values([]string{list})
}

// into stores a JSON value. One of the wrong type leaves the zero value.
func into(target any, value string) {
	switch target := target.(type) {
	case *string:
		*target = rawjson.Text(value)
	case *bool:
		*target = rawjson.Text(value) == "true"
	case *isSpan:
		*target = rawjson.Text(value) == "span"
	case *int:
		*target, _ = strconv.Atoi(plainNumber(value))
	case *float64:
		*target, _ = strconv.ParseFloat(plainNumber(value), 64)
	case *time.Duration:
		*target, _ = time.ParseDuration(plainNumber(value) + "ms")
	case *time.Time:
		at, _ := time.Parse(time.RFC3339, rawjson.Text(value))
		*target = at.UTC()
	case *ID:
		if id, err := hex.DecodeString(rawjson.Text(value)); err == nil && len(id) == len(target) {
			*target = ID(id)
		}
	case *[]string:
		for element := range elementsOf(value) {
			*target = append(*target, rawjson.Text(element))
		}
	case *[]int:
		for element := range elementsOf(value) {
			*target = append(*target, 0)
			into(&(*target)[len(*target)-1], element)
		}
	case *[]parser.Latency:
		for part, millis := range rawjson.Members(value) {
			latency := parser.Latency{Part: part}
			into(&latency.Duration, millis)
			*target = append(*target, latency)
		}
	case *[]parser.Field:
		for key, member := range rawjson.Members(value) {
			*target = append(*target, parser.Field{Key: key, Value: rawjson.Text(member)})
		}
	}
}

// plainNumber returns a number without the quotes or the exponent that another
// tool may have given it. It returns "" for what is no finite number.
func plainNumber(value string) string {
	text := rawjson.Text(value)
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return ""
	case strings.ContainsAny(text, "eE"):
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}
