package deliver

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
)

const (
	timeoutsBeforeResting = 2
	// timeoutsOfRest is the length of a rest, in timeouts.
	timeoutsOfRest = 3
)

// A direct delivery sends the events of each flush, and waits for the answer.
// A silent target would make every flush take the whole timeout, and Fluent Bit
// would stop reading. So after two timeouts in a row, it fails at once for a while.
type direct struct {
	*dispatcher
	timeout time.Duration

	mu        sync.Mutex
	timeouts  int // in a row
	restUntil time.Time
}

func (d *direct) put(ctx context.Context, items []*sink.Item, again bool) error {
	if rest := d.restLeft(); rest > 0 {
		return fmt.Errorf("%w, so it is not tried for another %v", sink.ErrUnreachable, rest.Round(time.Second))
	}
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	var err error
	if again {
		err = d.sendAgain(ctx, items, nil)
	} else {
		err = d.send(ctx, items)
	}
	nonePassed := countOutcomes(items)[sink.Pending] == len(items)
	d.noteResult(nonePassed && ctx.Err() != nil)
	return cmp.Or(d.keepRefused(items), err)
}

func (d *direct) restLeft() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.restUntil.Sub(d.Now())
}

func (d *direct) noteResult(timedOut bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !timedOut {
		d.timeouts = 0
		return
	}
	d.timeouts++
	if d.timeouts >= timeoutsBeforeResting {
		d.restUntil = d.Now().Add(timeoutsOfRest * d.timeout)
	}
}
