package chunk

import (
	"cmp"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
	"github.com/klogtrace/klogtrace/internal/event"
)

// A layout is what the keys of a record say about it.
type layout struct {
	text, time, logtag *member
	textPath           accessor.Path // below text, if it is nested
	date               *member       // an export's own time, which stays among the record's keys
	parsed             *parsedForm   // if Fluent Bit has parsed the entry into keys
	pieces             pieceMarks
	stamped            bool // the record's time is when it was logged
	docker             bool
	unwrapped          bool // Fluent Bit has taken the runtime's envelope off
}

// fill turns the body just read into r.record.
func (r *Reader) fill() {
	b, rec := &r.body, &r.record
	if b.newKeys || b.newValues && r.nestedText || r.layout.parsed != nil {
		r.findLayout()
	}
	if b.newKeys || b.newValues {
		r.findOrigin()
		b.newKeys = false
		b.newValues = false
	}
	l := &r.layout
	rec.RuntimeTime = l.stamped
	rec.Unwrapped = l.unwrapped
	if logged, ok := timeIn(l.time); ok {
		rec.Time = logged
		rec.RuntimeTime = true
	} else if exported, ok := timeIn(l.date); ok {
		rec.Time = exported
	}
	rec.Text = ""
	rec.HasText = l.text != nil || l.parsed != nil
	switch {
	case l.parsed != nil:
		rec.Text = r.entryLine()
	case l.textPath != nil:
		rec.Text, _ = r.inside.textOf(r.inside.lookup(l.text.rawValue, l.textPath))
	case l.text != nil:
		rec.Text = l.text.text
	}
	// _p is no sign of a partial line: the multiline parser leaves it on those it has joined.
	const dockerPiece = 16 << 10
	rec.Partial = l.logtag != nil && l.logtag.text == "P" || l.pieces.goesOn() ||
		l.docker && len(rec.Text) == dockerPiece && !strings.HasSuffix(rec.Text, "\n")
}

func timeIn(m *member) (time.Time, bool) {
	if m == nil {
		return time.Time{}, false
	}
	t, err := time.Parse(time.RFC3339, m.text)
	return t, err == nil && isRecordTime(t.Unix())
}

func (r *Reader) findLayout() {
	b := &r.body
	for i := range b.members {
		b.members[i].role = roleRecord
	}
	assign := func(m *member, to role) *member {
		if m == nil || m.role != roleRecord {
			return nil
		}
		m.role = to
		return m
	}
	var l layout
	l.text, l.textPath = r.findText()
	if l.textPath != nil {
		assign(l.text, roleHoldsText)
	} else {
		assign(l.text, roleText)
	}
	if m := b.find("kubernetes"); m != nil && isMap(m.rawValue[0]) {
		assign(m, roleKubernetes)
	}
	hasStream := assign(b.findText("stream"), roleStream) != nil
	l.logtag = assign(b.findText("logtag"), roleLogtag)
	isCRI := assign(b.findText("_p"), roleDropped) != nil || l.logtag != nil
	if hasStream || isCRI {
		l.time = assign(b.findText("time"), roleTime)
	}
	l.docker = hasStream && !isCRI
	if l.text != nil {
		l.pieces = findPieceMarks(b)
	}
	l.unwrapped = isCRI || hasStream || l.pieces.cut != nil
	l.stamped = isCRI || l.text != nil && l.text.key == "MESSAGE"
	if l.textPath != nil || r.record.Time.IsZero() {
		l.date = cmp.Or(b.findText("time"), b.findText("timestamp"), b.findText("@timestamp"))
	}
	l.parsed = r.findParsedForm(l.text)
	if l.parsed != nil {
		for i := range b.members {
			if m := &b.members[i]; (m.role == roleRecord || m == l.text) && l.parsed.owns(m) {
				m.role = roleEntry
			} else if m == l.text && !strings.Contains(m.text, "auditID") {
				m.role = roleRecord // it is no copy of the entry
			}
		}
	}
	r.layout = l
}

func (r *Reader) findText() (*member, accessor.Path) {
	for _, path := range r.keys.Text {
		if len(path) == 1 {
			if m := r.body.findText(path[0]); m != nil {
				return m, nil
			}
		} else if m := r.body.find(path[0]); m != nil {
			if _, ok := r.inside.textOf(r.inside.lookup(m.rawValue, path[1:])); ok {
				return m, path[1:]
			}
		}
	}
	return nil, nil
}

// findOrigin sets the record's Source and Meta, keeping the old ones if they still hold.
func (r *Reader) findOrigin() {
	b, rec := &r.body, &r.record
	source := append(r.scratch[:0], r.tag...)
	for _, path := range r.keys.Source {
		if m := b.find(path[0]); m != nil && m.role != roleEntry {
			value := r.inside.lookup(m.rawValue, path[1:])
			if text, ok := r.inside.textOf(value); ok {
				value = text
			}
			if value != "" {
				source = append(append(source, 0), value...)
			}
		}
	}
	source = r.layout.pieces.appendWriter(source)
	if rec.Source != string(source) {
		rec.Source = string(source)
	}

	r.json.tooDeep = false
	keys, stream, node := source[:0], "", ""
	for i := range b.members {
		switch m := &b.members[i]; m.role {
		case roleStream:
			stream = m.text
		case roleKubernetes:
			keys = r.json.value(append(keys, `,"kubernetes":`...), m.rawValue, nil)
			node, _ = r.inside.textOf(r.inside.lookup(m.rawValue, []string{"host"}))
		default:
		}
	}
	r.scratch = r.appendRecord(keys)
	rec.Overflow = r.json.tooDeep
	if old, ok := rec.Meta.(*event.Origin); !ok || old.Stream != stream || old.Keys != string(r.scratch) {
		rec.Meta = &event.Origin{
			Tag: r.tag, Stream: strings.Clone(stream), Node: strings.Clone(node), Keys: string(r.scratch), Chunk: r.fingerprint,
			Server: strings.Clone(r.findServer()),
		}
	}
}

// serverKeys name the pod or machine that wrote a record, the most exact first.
var serverKeys = []accessor.Path{{"kubernetes", "pod_name"}, {"kubernetes", "host"}, {"_HOSTNAME"}}

func (r *Reader) findServer() string {
	for _, path := range serverKeys {
		if name := r.textAt(path); name != "" {
			return name
		}
	}
	return cmp.Or(event.ServerOfPath(r.textAt(accessor.Path{"path"})), event.ServerOfPath(r.textAt(accessor.Path{"file"})), event.ServerOfTag(r.tag))
}

// textAt returns the text under a path in the record, unless that is part of the entry.
func (r *Reader) textAt(path accessor.Path) string {
	m := r.body.find(path[0])
	if m == nil || m.role == roleEntry {
		return ""
	}
	text, _ := r.inside.textOf(r.inside.lookup(m.rawValue, path[1:]))
	return text
}

func (r *Reader) appendRecord(dst []byte) []byte {
	const key = `,"record":`
	if r.body.scalar != "" {
		return append(r.json.value(append(dst, key+`{"value":`...), r.body.scalar, nil), '}')
	}
	with := r.json.object(append(dst, key...), r.body.members, roleRecord, r.layout.textPath)
	if len(with) == len(dst)+len(key+"{}") {
		return with[:len(dst)]
	}
	return with
}
