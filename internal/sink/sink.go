// Package sink pushes events to their target. A sink only pushes: holding
// events and trying again is the job of package deliver.
package sink

import (
	"context"
	"errors"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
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
}

// A Selector is a Sink that has a form for only some events.
type Selector interface {
	Sink
	// Takes reports whether Send would not skip an event.
	Takes(item *Item) bool
}

// The error of a Send wraps one of these where it applies.
var (
	// ErrTooLarge says that the batch might pass in smaller parts.
	ErrTooLarge = errors.New("request too large")
	// ErrBusy says that the target asks every sender to slow down, as with a 429.
	ErrBusy = errors.New("the target is busy")
	// ErrUnreachable says that the target gave no answer, so that no event can be at fault.
	ErrUnreachable = errors.New("the target does not answer")
	// ErrEventsAtFault says that the target works, and cannot take the events that are still pending until later.
	ErrEventsAtFault = errors.New("the target takes other events, but fails on these")
	// ErrClosed says that nothing can be sent ever again, as after a broken pipe.
	ErrClosed = errors.New("the target is closed")
)

// Settle gives the items that are still pending one outcome.
func Settle(batch []*Item, outcome Outcome, reason string) {
	for _, item := range batch {
		if item.Outcome == Pending {
			item.Outcome = outcome
			item.Reason = reason
		}
	}
}
