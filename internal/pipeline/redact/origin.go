package redact

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// A redactedOrigin is kept for as long as events have the same origin.
type redactedOrigin struct {
	from, to *event.Origin
	// recordAt is where the key record starts in to.Keys. That key is not redacted
	// yet, as it can repeat the values of each entry.
	recordAt int
}

// redactOrigin gives an event an origin that is redacted but for its record, which it returns.
func (r *redactor) redactOrigin(ev *event.Event) *jsonStrings {
	if ev.Origin != r.origin.from {
		r.origin = r.newOrigin(ev.Origin)
	}
	ev.Origin = r.origin.to
	return stringsOf(ev.Origin.Keys[r.origin.recordAt:])
}

func (r *redactor) newOrigin(from *event.Origin) redactedOrigin {
	to := *from
	var metadata, record string
	for key, member := range rawjson.Members("{" + strings.TrimPrefix(from.Keys, ",") + "}") {
		if key == "record" {
			record += `,"record":` + member
		} else {
			metadata += `,"` + key + `":` + member
		}
	}
	inMetadata := stringsOf(metadata)
	inMetadata.listPlaces(r)
	r.addNames(&to.Tag, &to.Stream, &to.Node, &to.Server)
	r.findValues()
	r.replaceValues()
	metadata = inMetadata.join()
	to.Keys = metadata + record
	return redactedOrigin{from, &to, len(metadata)}
}

// restoreRecord puts the redacted record into the event's origin.
func (r *redactor) restoreRecord(ev *event.Event, record *jsonStrings) {
	if record == nil {
		return
	}
	if joined := record.join(); joined != record.json {
		own := *ev.Origin
		own.Keys = own.Keys[:r.origin.recordAt] + joined
		ev.Origin = &own
	}
}

// jsonStrings are the strings of some JSON text. Changing them cannot make it invalid. Nil stands for no text.
type jsonStrings struct {
	json    string
	strings []jsonString
}

type jsonString struct {
	start, end     int // in the JSON, with the quotes
	text, original string
	isKey          bool
}

func stringsOf(json string) *jsonStrings {
	if json == "" {
		return nil
	}
	all := &jsonStrings{json: json}
	for end := 0; ; {
		next := strings.IndexByte(json[end:], '"')
		if next < 0 {
			return all
		}
		start := end + next
		end = start + rawjson.QuotedLen(json[start:])
		if end == start {
			return all
		}
		text := rawjson.Text(json[start:end])
		isKey := strings.HasPrefix(strings.TrimLeft(json[end:], " \t\r\n"), ":")
		all.strings = append(all.strings, jsonString{start, end, text, text, isKey})
	}
}

// listPlaces lists each value under the key that came last before it.
func (j *jsonStrings) listPlaces(r *redactor) {
	if j == nil {
		return
	}
	var key string
	for i := range j.strings {
		if s := &j.strings[i]; s.isKey {
			key = s.text
			r.addPlace(event.String{Text: &s.text, Holds: event.Label})
		} else {
			r.addPlace(event.String{Text: &s.text, Holds: event.Value, Field: key})
		}
	}
}

// join returns the JSON text with the strings as they are now.
func (j *jsonStrings) join() string {
	if j == nil {
		return ""
	}
	var joined []byte
	copied := 0
	for _, s := range j.strings {
		if s.text != s.original {
			joined = rawjson.AppendString(append(joined, j.json[copied:s.start]...), s.text)
			copied = s.end
		}
	}
	if joined == nil {
		return j.json
	}
	return string(joined) + j.json[copied:]
}
