package deliver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
)

// ErrEventsAtFault says that the target takes other events, but not those that are still pending.
var ErrEventsAtFault = sink.ErrEventsAtFault

// sendAgain sends items that have failed before. If they fail again, it finds
// out whether the target or some of the events are at fault, and delivers the
// others. A later event, which may be nil, helps to tell.
func (d *dispatcher) sendAgain(ctx context.Context, items []*sink.Item, later *sink.Item) error {
	err := d.send(ctx, items)
	if err == nil || errors.Is(err, ErrEventsAtFault) || concernsEveryEvent(ctx, err) {
		return err
	}
	pending := stillPending(items)
	someHavePassed := len(pending) < len(items) && !errors.Is(err, sink.ErrUnreachable)
	if !someHavePassed && !d.probe(ctx, pending, later) {
		return err
	}
	b := bisection{dispatcher: d, deadline: d.Now().Add(bisectionTime), lastErr: err}
	if err := b.halve(ctx, stillPending(pending)); err != nil {
		return err
	}
	if stillPending(pending) == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrEventsAtFault, b.lastErr)
}

// concernsEveryEvent reports whether sending fewer events could not help.
func concernsEveryEvent(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, sink.ErrBusy) || errors.Is(err, sink.ErrClosed)
}

// probe reports whether the target takes any of a few single events.
func (d *dispatcher) probe(ctx context.Context, pending []*sink.Item, later *sink.Item) bool {
	var probes []*sink.Item
	if last := len(pending) - 1; last > 0 {
		probes = append(probes, pending[last], pending[randomAt(d.Now()).IntN(last)])
	}
	// The later event comes last, as it may have served as a probe before and would then be a repeat.
	if later != nil {
		probes = append(probes, later)
	}
	for _, item := range probes {
		err := d.send(ctx, []*sink.Item{item})
		if err == nil {
			return true
		}
		// Each further probe of a silent target would take a whole timeout.
		if concernsEveryEvent(ctx, err) || errors.Is(err, sink.ErrUnreachable) {
			break
		}
	}
	return false
}

// A bisection stops halving when it has taken this long, or when so many requests
// in a row have failed that most events must be at fault, as with a blocked index.
// Finding one event among thousands fails about 12 times in a row at worst.
const (
	bisectionTime      = 5 * time.Second
	mostFailuresInARow = 24
)

// A bisection halves a batch that fails, until the events at fault are alone.
type bisection struct {
	*dispatcher
	deadline       time.Time
	failuresInARow int
	lastErr        error
}

// halve sends each half of items. It returns an error only if the target fails on every event.
func (b *bisection) halve(ctx context.Context, items []*sink.Item) error {
	middle := len(items) / 2
	for _, half := range [][]*sink.Item{items[:middle], items[middle:]} {
		if len(half) == 0 {
			continue
		}
		err := b.send(ctx, half)
		if err == nil {
			b.failuresInARow = 0
			continue
		}
		if concernsEveryEvent(ctx, err) {
			return err
		}
		b.lastErr = err
		b.failuresInARow++
		if len(half) == 1 || errors.Is(err, ErrEventsAtFault) || b.failuresInARow >= mostFailuresInARow || b.Now().After(b.deadline) {
			continue
		}
		if err := b.halve(ctx, stillPending(half)); err != nil {
			return err
		}
	}
	return nil
}
