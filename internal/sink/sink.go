// Package sink pushes events to their target. A sink only pushes: holding
// events and trying again is the job of package deliver.
package sink

import (
	"context"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink/pack"
)

// An Outcome is what has become of an event.
type Outcome uint8

// Every outcome but Pending is final.
const (
	Pending Outcome = iota
	Accepted
	Refused // for good; see Item.Reason
	Skipped // the sink has no form for it
	Parked  // set aside by the queue, never by a sink
)

// An Item is an event on its way.
type Item struct {
	event.Encoded
	// Since is when the event was handed over for delivery. It is the same on every retry. Zero means now.
	Since   time.Time
	Lane    Lane // zero if the event is only known as JSON
	Outcome Outcome
	Reason  string
	// Pack, if set, holds the event and others, already compressed.
	Pack *pack.Pack
}

// A Sink is safe for concurrent use.
type Sink interface {
	// Send sets the Outcome of each item that it settles, and returns an error
	// if any is left to try again. A batch holds one event, or at most 1 MiB unless this is a Divider.
	// Send limits the time of each request itself, and returns soon after ctx ends.
	Send(ctx context.Context, batch []*Item) error
	Close()
}

// A Divider is a Sink that divides a batch into requests, and limits their size
// itself. It is given larger batches, so that it needs fewer requests.
type Divider interface {
	Sink
	// BatchBytes returns the size of a batch that fills its requests, and takes well under a second to send.
	BatchBytes() int
	// GroupOf tells apart the events of one kind and level that it would not send in one request. The queue packs them apart.
	GroupOf(item *Item) int64
}

// A Selector is a Sink that has a form for only some events.
type Selector interface {
	Sink
	// Takes reports whether Send would not skip an event.
	Takes(item *Item) bool
}

// Settle gives the items that are still pending one outcome.
func Settle(batch []*Item, outcome Outcome, reason string) {
	for _, item := range batch {
		if item.Outcome == Pending {
			item.Outcome = outcome
			item.Reason = reason
		}
	}
}
