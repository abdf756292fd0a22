package deliver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// mostParkedInMemory bounds the events that a Backfill parks.
const mostParkedInMemory = 16 << 20

// A Backfill delivers the events of the command, with nothing on disk. Reading waits while it sends.
type Backfill struct {
	// Outcomes counts the events so far. Pending are those that it gave up on.
	Outcomes Outcomes
	// Oldest is the earliest time of any event.
	Oldest time.Time

	dispatcher *dispatcher
	retries    int
	batch      Batch
	err        error // once it has given up

	parked      []*sink.Item
	parkedBytes int
}

// NewBackfill opens the sink. The Backfill gives up when a send has failed, and
// then so many retries in a row have delivered nothing.
func NewBackfill(cfg *config.Delivery, env Env, retries int) (*Backfill, error) {
	d, err := newDispatcher(cfg, env)
	if err != nil {
		return nil, err
	}
	return &Backfill{dispatcher: d, retries: retries}, nil
}

// Consume takes an event, and sends when it has enough of them.
func (b *Backfill) Consume(ev *event.Event) {
	if b.Oldest.IsZero() || ev.Time.Before(b.Oldest) {
		b.Oldest = ev.Time
	}
	b.batch.Add(ev, time.Time{})
	if b.batch.Bytes >= 2*largestBatch {
		b.sendBatch()
	}
}

// Sync sends what it has if no more events are to come for now. It returns an error once it has given up.
func (b *Backfill) Sync(now bool) error {
	if now {
		b.sendBatch()
	}
	return b.err
}

func (b *Backfill) sendBatch() {
	defer b.batch.Reset()
	items := AppendPending(nil, b.batch.Items)
	now := b.dispatcher.Now()
	for _, item := range items {
		item.Since = now
	}
	if b.err == nil {
		b.err = b.retry(items)
	}
	if errors.Is(b.err, ErrEventsAtFault) && b.parkedBytes < mostParkedInMemory {
		items = b.park(items)
		b.err = nil
	}
	b.count(items)
}

// park keeps the pending items for the end, and returns the others.
func (b *Backfill) park(items []*sink.Item) (settled []*sink.Item) {
	for _, item := range items {
		if item.Outcome == sink.Pending {
			b.parked = append(b.parked, copyOf(item))
			b.parkedBytes += len(item.Line)
		} else {
			settled = append(settled, item)
		}
	}
	return settled
}

// retry sends items until none is pending, some are found to be at fault, or the retries are used up.
func (b *Backfill) retry(items []*sink.Item) error {
	ctx := context.Background()
	backoff := Backoff{First: 500 * time.Millisecond, Longest: 30 * time.Second}
	err := b.dispatcher.send(ctx, items)
	err = cmp.Or(b.dispatcher.keepRefused(items), err)
	for err != nil && !errors.Is(err, sink.ErrClosed) && !errors.Is(err, ErrEventsAtFault) {
		pending := stillPending(items)
		if len(pending) < len(items) {
			backoff.Reset()
		}
		if backoff.Failures >= b.retries {
			break
		}
		b.dispatcher.Log.Warn("trying again", "error", err)
		backoff.Fail(err, b.dispatcher.Now())
		time.Sleep(backoff.Wait(b.dispatcher.Now()))
		items = pending
		err = b.dispatcher.sendAgain(ctx, items, nil)
		err = cmp.Or(b.dispatcher.keepRefused(items), err)
	}
	return err
}

func (b *Backfill) count(items []*sink.Item) {
	for outcome, n := range countOutcomes(items) {
		b.Outcomes[outcome] += n
	}
}

// Finish tries the parked events again, and closes the sink. It returns why any of them was not sent.
func (b *Backfill) Finish() error {
	defer b.dispatcher.Sink.Close()
	defer b.count(b.parked)
	if b.err != nil {
		return nil // Sync has returned it
	}
	return b.retry(b.parked)
}
