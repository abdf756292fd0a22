package deliver

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// usualLimit bounds refused events where queue_limit is 0.
const usualLimit = 256 << 20

// rejectedFileBytes is the size of a file of refused events, which is as many as are dropped at once.
func rejectedFileBytes(limit int64) int64 { return min(limit/8, 8<<20) }

// rejectionsOf returns the lines of rejected.jsonl for refused items.
func rejectionsOf(items []*sink.Item) (lines []byte) {
	for _, item := range items {
		lines = append(lines, `{"reason":`...)
		lines = rawjson.AppendString(lines, item.Reason)
		lines = append(lines, `,"event":`...)
		lines = append(lines, item.JSON()...)
		lines = append(lines, "}\n"...)
	}
	return lines
}

func (e *Env) reportRefused(items []*sink.Item) {
	e.Metrics.Add(metrics.Refused, len(items))
	if e.Dir == nil {
		e.Log.Error("events were refused for good; set state_dir to keep such events", "events", len(items), "error", items[0].Reason)
	} else {
		e.Log.Error("events were refused for good, and are kept in "+e.Dir.Path("rejected*"), "events", len(items), "error", items[0].Reason)
	}
}

// keepRefused saves the refused ones among items that are in no queue. If they cannot be saved, they are pending again.
func (d *dispatcher) keepRefused(items []*sink.Item) error {
	refused := withOutcome(items, sink.Refused)
	if refused == nil {
		return nil
	}
	if d.Dir != nil {
		if err := d.appendRejected(rejectionsOf(refused)); err != nil {
			for _, item := range refused {
				item.Outcome = sink.Pending
			}
			return fmt.Errorf("cannot keep refused events in state_dir: %w", err)
		}
	}
	d.reportRefused(refused)
	return nil
}

// appendRejected drops the oldest refused events for as long as there is no room.
func (d *dispatcher) appendRejected(lines []byte) error {
	for {
		err := errNoRoom
		if d.Dir.RejectedBytes() < d.diskLimit {
			err = d.Dir.AppendRejected(lines, rejectedFileBytes(d.diskLimit))
		}
		if !isFull(err) || !d.dropOldestRejected() {
			return err
		}
	}
}

var errNoRoom = errors.New("the queue has reached its queue_limit")

// isFull reports whether an error says that queue_limit or the disk has no room.
func isFull(err error) bool {
	return errors.Is(err, errNoRoom) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
