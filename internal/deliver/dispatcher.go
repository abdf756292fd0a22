// Package deliver takes encoded events to a sink, through every fault of the target.
//
// A dispatcher makes single attempts. Three things decide when to make the next:
// the queue on disk, Fluent Bit itself in direct delivery, and the command's Backfill.
package deliver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/metrics"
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

// A dispatcher hands events to the sink, and accounts for what came of it. It is safe for concurrent use.
type dispatcher struct {
	Env
	limit batchLimit
	// diskLimit bounds the events in state_dir.
	diskLimit int64
}

func newDispatcher(cfg *config.Delivery, env Env) (*dispatcher, error) {
	if env.Sink == nil {
		var err error
		if env.Sink, err = registry.New(cfg, env.Log); err != nil {
			return nil, err
		}
	}
	return &dispatcher{Env: env, limit: batchLimit{largest: largestBatchFor(env.Sink)}, diskLimit: cmp.Or(cfg.QueueLimit, usualLimit)}, nil
}

// send sends pending items in order, in batches of a size that the target takes. It stops at the
// first failure of the target, and leaves none pending unless it fails. The caller keeps those that are refused.
func (d *dispatcher) send(ctx context.Context, items []*sink.Item) (atFault error) {
	for len(items) > 0 {
		batch, size := firstBatch(items, d.limit.get())
		outcomes, err := d.sendBatch(ctx, batch)
		if outcomes[sink.Accepted] == 0 || !errors.Is(err, sink.ErrBusy) {
			d.limit.learn(err, size, len(batch), d.Now())
		}
		switch {
		case err == nil, errors.Is(err, ErrEventsAtFault):
			atFault = cmp.Or(atFault, err)
			items = items[len(batch):]
		case errors.Is(err, sink.ErrTooLarge) && len(batch) > 1:
			items = stillPending(items)
		default:
			return err
		}
	}
	return atFault
}

func (d *dispatcher) sendBatch(ctx context.Context, batch []*sink.Item) (Outcomes, error) {
	err := d.Sink.Send(ctx, batch)
	outcomes := countOutcomes(batch)
	d.Metrics.Add(metrics.Sends, 1)
	d.Metrics.Add(metrics.Sent, outcomes[sink.Accepted])
	d.Metrics.Add(metrics.Skipped, outcomes[sink.Skipped])
	if outcomes[sink.Pending] == 0 {
		return outcomes, nil
	}
	return outcomes, cmp.Or(err, errNoReason)
}

var errNoReason = errors.New("the sink left events unsent, and gave no reason")
