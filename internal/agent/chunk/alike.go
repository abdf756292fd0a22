package chunk

import "strings"

// This file is a shortcut, and changes no result. The records that tail makes of
// one file differ only in their time and their text, so the rest is compared and not decoded.

// A wrapping is the bytes of a record after its time and before its text, and those after its text.
type wrapping struct{ before, after string }

// noteWrapping keeps the wrapping of the record just read, if that alone gives all but the record's time and text.
func (r *Reader) noteWrapping(start int) {
	r.wrapping = wrapping{}
	l := &r.layout
	if r.head == "" || l.text == nil || l.text.role != roleText || l.time != nil || l.date != nil || l.docker ||
		l.parsed != nil || r.nestedText || r.record.Time.IsZero() {
		return
	}
	end := r.in.pos
	for i := len(r.body.members) - 1; &r.body.members[i] != l.text; i-- {
		end -= len(r.body.members[i].rawKey) + len(r.body.members[i].rawValue)
	}
	r.wrapping.before = r.in.data[start+len(r.head)+eventTimeBytes : end-len(l.text.rawValue)]
	r.wrapping.after = r.in.data[end:r.in.pos]
}

// readAlike reads a record that has the wrapping of the one before, and reports whether the next was one.
func (r *Reader) readAlike() bool {
	in, w := &r.in, &r.wrapping
	rest := in.rest()
	timeEnd := len(r.head) + eventTimeBytes
	textAt := timeEnd + len(w.before)
	if w.before == "" || len(rest) <= textAt || rest[:len(r.head)] != r.head || rest[timeEnd:textAt] != w.before || !isText(rest[textAt]) {
		return false
	}
	stamp, isMarker := eventTime(rest[len(r.head):])
	start := in.pos
	in.pos += textAt
	text := in.text()
	if in.err != nil || stamp.IsZero() || isMarker || !strings.HasPrefix(in.rest(), w.after) {
		in.pos = start
		in.err = nil
		return false
	}
	in.pos += len(w.after)
	r.record.Pos++
	r.record.Time = stamp
	r.record.Text = text
	return true
}
