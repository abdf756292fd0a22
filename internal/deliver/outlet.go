package deliver

import (
	"context"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// An Outlet is where the plugin puts its events: the queue if there is one, and
// else the sink. It is safe for concurrent use.
type Outlet struct {
	direct direct
	// The queue and its sender are nil without state_dir. A queue that has been turned off is still drained.
	queue   *queue
	sender  *sender
	queuing bool
}

// Open opens the sink and the queue. Nothing is sent from the queue before Start or Step.
func Open(cfg *config.Delivery, env Env) (*Outlet, error) {
	d, err := newDispatcher(cfg, env)
	if err != nil {
		return nil, err
	}
	o := &Outlet{direct: direct{dispatcher: d, timeout: cfg.Timeout}}
	if env.Dir == nil {
		return o, nil
	}
	env.Metrics.Add(metrics.Lost, 0, string(damaged))
	env.Metrics.Add(metrics.Lost, 0, string(noRoom))
	env.Metrics.Set(metrics.QueueLimit, int(cfg.QueueLimit))
	if o.queue, err = openQueue(d.Env, d.diskLimit); err != nil {
		d.Sink.Close()
		return nil, &config.Error{Option: "state_dir", Err: err}
	}
	if events := o.queue.usage().events; events > 0 {
		env.Log.Info("events from before the start are in the queue", "events", events)
	}
	o.sender = newSender(d, o.queue, cfg.ExitTimeout)
	o.queuing = cfg.WantsQueue()
	return o, nil
}

// Queuing reports whether Put never waits for the network.
func (o *Outlet) Queuing() bool { return o.queuing }

// Put hands over pending items, and fails if any is still pending afterwards. An
// item that is in the queue counts as accepted. Again says that the items have failed before.
func (o *Outlet) Put(ctx context.Context, items []*sink.Item, again bool) error {
	switch {
	case len(items) == 0:
		return nil
	case o.queuing:
		o.skipUnwanted(items)
		return o.queue.put(items)
	}
	return o.direct.put(ctx, items, again)
}

// skipUnwanted keeps the events that the sink has no form for out of the queue.
func (o *Outlet) skipUnwanted(items []*sink.Item) {
	if selector, selects := o.queue.Sink.(sink.Selector); selects {
		for _, item := range items {
			if !selector.Takes(item) {
				item.Outcome = sink.Skipped
			}
		}
		o.queue.Metrics.Add(metrics.Skipped, countOutcomes(items)[sink.Skipped])
	}
}

// MakeRoom takes the error of another write to state_dir. If the disk is full, the queue does what it would for an event.
func (o *Outlet) MakeRoom(err error) {
	if o.queue != nil && isFull(err) {
		o.queue.makeRoom()
	}
}

// Adopt moves the queued and refused events of an orphan to this outlet, and removes it. After an error the caller closes it.
func (o *Outlet) Adopt(orphan *statedir.Dir) error {
	events, err := o.queue.adopt(orphan)
	if err != nil {
		return err
	}
	o.queue.Log.Info("this output takes over a directory that has lost its own", "path", orphan.Path(""), "events", events)
	return orphan.Remove()
}

// Start starts the goroutine that sends from the queue.
func (o *Outlet) Start() {
	if o.sender != nil {
		o.sender.start()
	}
}

// Step does what that goroutine would do next, and returns how long it would then wait.
// It is for a caller with a clock of its own, in place of Start.
func (o *Outlet) Step(ctx context.Context) time.Duration {
	if o.sender == nil {
		return untilWoken
	}
	return o.sender.step(ctx)
}

// Measure brings the queue's gauges up to date, and logs it if the sender is behind.
func (o *Outlet) Measure() {
	if o.queue != nil {
		o.queue.measure()
		o.sender.reportLag()
	}
}

// Close goes on sending from the queue for as long as that works, and then closes it and the sink.
func (o *Outlet) Close() {
	if o.sender != nil {
		o.sender.stop()
		o.sender.leftovers.close()
		if events := o.queue.usage().events; events > 0 {
			o.queue.Log.Warn("events wait in state_dir, and the next start sends them", "events", events)
		}
		o.queue.close()
	}
	o.direct.Sink.Close()
}
