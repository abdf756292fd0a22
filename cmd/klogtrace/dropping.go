package main

import (
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input"
)

// A droppingConsumer applies drop_keys for a consumer that encodes no events.
// It passes on each event as a store would give it back.
type droppingConsumer struct {
	input.Consumer
	encoder event.Encoder
	line    []byte
}

func (d *droppingConsumer) Consume(ev *event.Event) {
	d.line = d.encoder.Append(d.line[:0], ev)
	if rest, err := event.Decode(string(d.line)); err == nil { // only an event without a time is refused
		d.Consumer.Consume(rest)
	}
}
