package event

// timeKey is how every encoded event starts.
const timeKey = `{"time":`

// An Encoder writes events. The zero value is ready.
type Encoder struct {
	walker walker
	whole  []byte // an event before keys are dropped
}

// Append appends an event, without its dropped keys, and a newline.
func (enc *Encoder) Append(b []byte, ev *Event) []byte {
	if ev.Dropped == nil {
		return enc.appendWhole(b, ev)
	}
	enc.whole = enc.appendWhole(enc.whole[:0], ev)
	return append(ev.Dropped.appendMembers(b, string(enc.whole)), '\n')
}

func (enc *Encoder) appendWhole(b []byte, ev *Event) []byte {
	w := &enc.walker
	w.out = b
	w.event(ev)
	line := closeObject(append(w.out, ev.Origin.Keys...), len(b))
	w.out = nil
	return append(line, '\n')
}
