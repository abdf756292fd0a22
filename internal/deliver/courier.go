// Package deliver takes encoded events to a sink, through every fault of the target.
//
// A courier makes single attempts. Three things decide when to make the next:
// the queue on disk, Fluent Bit itself in direct delivery, and the command's Backfill.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/registry"
)

// Env is what delivery needs from outside.
type Env struct {
	Log     *slog.Logger
	Now     func() time.Time
	Metrics *metrics.Set  // may be nil
	Dir     *statedir.Dir // nil without state_dir
	Sink    sink.Sink     // nil for the configured one
}

// A courier hands events to the sink, and accounts for what came of it. It is safe for concurrent use.
type courier struct {
	Env
	limit batchLimit
}

func newCourier(cfg *config.Delivery, env Env) (*courier, error) {
	if env.Sink == nil {
		var err error
		if env.Sink, err = registry.New(cfg, env.Log); err != nil {
			return nil, err
		}
	}
	return &courier{Env: env, limit: batchLimit{largest: largestBatchFor(env.Sink)}}, nil
}

// send sends pending items in order, in batches of a size that the target
// takes. It stops at the first failure, and leaves none pending unless it fails.
func (c *courier) send(ctx context.Context, items []*sink.Item) error {
	for len(items) > 0 {
		batch, size := firstBatch(items, c.limit.get())
		err := c.sendBatch(ctx, batch)
		c.limit.learn(err, size, len(batch), c.Now())
		switch {
		case err == nil:
			items = items[len(batch):]
		case errors.Is(err, sink.ErrTooLarge) && len(batch) > 1:
			items = stillPending(items)
		default:
			return err
		}
	}
	return nil
}

func (c *courier) sendBatch(ctx context.Context, batch []*sink.Item) error {
	sendErr := c.Sink.Send(ctx, batch)
	keepErr := c.keepRefused(batch)
	outcomes := countOutcomes(batch)
	c.Metrics.Add(metrics.Sends, 1)
	c.Metrics.Add(metrics.Sent, outcomes[sink.Accepted])
	c.Metrics.Add(metrics.Refused, outcomes[sink.Refused])
	c.Metrics.Add(metrics.Skipped, outcomes[sink.Skipped])
	if outcomes[sink.Pending] == 0 {
		return nil
	}
	if sendErr == nil && keepErr == nil {
		return errors.New("the sink left events unsent, and gave no reason")
	}
	return errors.Join(sendErr, keepErr)
}

// keepRefused logs and saves the refused ones among items. If they cannot be saved, they are pending again.
func (c *courier) keepRefused(items []*sink.Item) error {
	var refused []*sink.Item
	var lines []byte
	for _, item := range items {
		if item.Outcome == sink.Refused {
			refused = append(refused, item)
			lines = appendRejection(lines, item)
		}
	}
	if refused == nil {
		return nil
	}
	whereabouts := "set state_dir to keep such events"
	if c.Dir != nil {
		whereabouts = "they are in " + c.Dir.RejectedPath()
		if err := c.Dir.AppendRejected(lines); err != nil {
			for _, item := range refused {
				item.Outcome = sink.Pending
			}
			return fmt.Errorf("cannot keep refused events in state_dir: %w", err)
		}
	}
	c.Log.Error("events were refused for good; "+whereabouts, "events", len(refused), "error", refused[0].Reason)
	return nil
}

// reject gives up on pending items that the target has not refused itself.
func (c *courier) reject(items []*sink.Item, reason string) error {
	sink.Settle(items, sink.Refused, reason)
	if err := c.keepRefused(items); err != nil {
		return err
	}
	c.Metrics.Add(metrics.Refused, len(items))
	return nil
}

// appendRejection appends a line of rejected.jsonl.
func appendRejection(dst []byte, item *sink.Item) []byte {
	dst = append(dst, `{"reason":`...)
	dst = rawjson.AppendString(dst, item.Reason)
	dst = append(dst, `,"event":`...)
	dst = append(dst, item.JSON()...)
	return append(dst, "}\n"...)
}
