package chunk

// A body is the members of the latest record. Neighbouring records mostly have
// the same keys, and the same values but for text and time, so it notes what
// changed and the rest is not looked at again.
type body struct {
	mapHeader string
	members   []member
	scalar    string // the whole body, if it is not a map

	newKeys   bool
	newValues bool // among those that an Origin holds
}

type member struct {
	rawKey, rawValue string // msgpack
	key, text        string
	isText           bool
	role             role
}

// A role is what a member is used for.
type role uint8

const (
	roleRecord role = iota
	roleStream
	roleKubernetes
	roleHoldsText // the text is nested in it
	roleEntry     // part of an entry that Fluent Bit has parsed
	// The roles from here on leave nothing in the Origin.
	roleText
	roleTime
	roleLogtag
	roleDropped
)

func (b *body) reset() {
	clear(b.members[:cap(b.members)])
	*b = body{members: b.members[:0], newKeys: true}
}

func (b *body) read(in *cursor) {
	count := len(b.members)
	if start := in.pos; !in.skipSame(b.mapHeader) {
		b.mapHeader = ""
		b.scalar = ""
		b.newKeys = true
		if !isMap(in.peek()) {
			b.members = b.members[:0]
			b.scalar = in.value()
			return
		}
		count = in.mapLen()
		b.members = b.members[:min(count, len(b.members))]
		b.mapHeader = in.data[start:in.pos]
	}
	for i := 0; i < count && in.err == nil; i++ {
		if i == len(b.members) {
			b.members = append(b.members, member{})
		}
		m := &b.members[i]
		if !in.skipSame(m.rawKey) {
			m.rawKey, m.key, _ = readValue(in)
			b.newKeys = true
		}
		if m.role != roleText && in.skipSame(m.rawValue) {
			continue
		}
		wasText := m.isText
		m.rawValue, m.text, m.isText = readValue(in)
		b.newKeys = b.newKeys || m.isText != wasText
		b.newValues = b.newValues || m.role < roleText
	}
}

func readValue(in *cursor) (raw, text string, ok bool) {
	if !isText(in.peek()) {
		return in.value(), "", false
	}
	start := in.pos
	text = in.text()
	return in.data[start:in.pos], text, true
}

// find returns the first member with a key, or nil.
func (b *body) find(key string) *member {
	for i := range b.members {
		if b.members[i].key == key {
			return &b.members[i]
		}
	}
	return nil
}

// findText is find for a member that holds text.
func (b *body) findText(key string) *member {
	for i := range b.members {
		if m := &b.members[i]; m.key == key && m.isText {
			return m
		}
	}
	return nil
}
