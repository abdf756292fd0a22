package deliver

import (
	"context"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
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
	c, err := newCourier(cfg, env)
	if err != nil {
		return nil, err
	}
	o := &Outlet{direct: direct{courier: c, timeout: cfg.Timeout}}
	if env.Dir == nil {
		return o, nil
	}
	if o.queue, err = openQueue(c.Env, cfg.QueueLimit); err != nil {
		c.Sink.Close()
		return nil, &config.Error{Option: "state_dir", Err: err}
	}
	o.sender = newSender(c, o.queue, cfg.ExitTimeout)
	o.queuing = cfg.QueueLimit > 0 && cfg.Sink != "file" && cfg.Sink != "stdout"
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
		return o.queue.put(items)
	}
	return o.direct.put(ctx, items, again)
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

// Measure brings the queue's gauges up to date.
func (o *Outlet) Measure() {
	if o.queue != nil {
		o.queue.measure()
	}
}

// Close goes on sending from the queue for as long as that works, and then closes it and the sink.
func (o *Outlet) Close() {
	if o.sender != nil {
		o.sender.stop()
		o.queue.close()
	}
	o.direct.Sink.Close()
}
