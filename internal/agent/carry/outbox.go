package carry

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// An Outbox keeps the events of closed entries, and stalls, until they are
// delivered or queued. No chunk holds them whole, so no retry would bring them back.
type Outbox struct {
	events  []*Closed
	bytes   int
	changes *changes
}

// A Closed is an event in the Outbox. It is encoded once, so repeats are identical.
// Whoever has claimed it may use its Item without the lock.
type Closed struct {
	sink.Item
	serial         uint64
	claimed, saved bool
}

// Put adds an event that owns its Line, claimed by the caller. An entry must be
// on disk before it is sent. A stall holds no line, so it asks for a save only if
// its send fails, which spares the disk just when etcd is waiting for it.
func (o *Outbox) Put(ev event.Encoded, since time.Time) *Closed {
	closed := &Closed{Item: sink.Item{Encoded: ev, Since: since}, serial: o.changes.nextSerial(), claimed: true}
	o.events = append(o.events, closed)
	o.bytes += len(ev.Line)
	if ev.Kind != event.KindStall {
		o.changes.urgent = true
	}
	return closed
}

// Claim returns the events that nobody is sending.
func (o *Outbox) Claim() (claimed []*Closed) {
	for _, closed := range o.events {
		if !closed.claimed {
			closed.claimed = true
			claimed = append(claimed, closed)
		}
	}
	return claimed
}

// Return ends claims. The events that are no longer pending leave.
func (o *Outbox) Return(claimed []*Closed) {
	if len(claimed) == 0 {
		return
	}
	for _, closed := range claimed {
		closed.claimed = false
		switch {
		case closed.Outcome != sink.Pending:
			o.bytes -= len(closed.Line)
			if closed.saved {
				o.changes.drop(closed.serial)
			}
		case !closed.saved:
			o.changes.urgent = true
		}
	}
	o.events = slices.DeleteFunc(o.events, func(closed *Closed) bool { return !closed.claimed && closed.Outcome != sink.Pending })
}
