package deliver

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// A queue is the events in state_dir that are yet to be sent.
type queue struct {
	Env
	limit int64
	// waiting has them in the order they came. Those that the target fails on, while it takes others, move to parked.
	waiting, parked *spool

	// wake tells the sender that there is something to do.
	wake chan struct{}
	// crowded says that an event has found no room.
	crowded atomic.Bool
	// newest is a copy of an event of the last put, and oldest is when the first waiting one came.
	newest atomic.Pointer[sink.Item]
	oldest atomic.Pointer[time.Time]

	putMu sync.Mutex // keeps puts side by side from passing the limit together
}

func openQueue(env Env, limit int64) (*queue, error) {
	// Space comes back a segment at a time, so a small queue needs small ones.
	const largestSegment = 2 << 20
	segmentBytes := min(limit/8, largestSegment)
	q := &queue{Env: env, limit: limit, wake: make(chan struct{}, 1)}
	var err error
	if q.waiting, err = openSpool(env.Dir.Path("queue"), segmentBytes, env.Log); err != nil {
		return nil, err
	}
	if q.parked, err = openSpool(env.Dir.Path("parked"), segmentBytes, env.Log); err != nil {
		return nil, err
	}
	if events, _ := q.size(); events > 0 {
		env.Log.Info("events from before the start are in the queue", "events", events)
	}
	return q, nil
}

func (q *queue) size() (events int, bytes int64) {
	waitingEvents, waitingBytes := q.waiting.size()
	parkedEvents, parkedBytes := q.parked.size()
	return waitingEvents + parkedEvents, waitingBytes + parkedBytes
}

// room returns how many more bytes may be written. While no event is waiting,
// one record may pass the limit, or a large one would never fit.
func (q *queue) room() int64 {
	_, waiting := q.waiting.size()
	_, parked := q.parked.size()
	if waiting == 0 && parked < q.limit {
		return math.MaxInt64
	}
	return q.limit - waiting - parked
}

// put appends items for as long as there is room.
func (q *queue) put(items []*sink.Item) error {
	q.putMu.Lock()
	defer q.putMu.Unlock()
	defer q.wakeSender()
	for len(items) > 0 {
		batch, _ := firstBatch(items, largestBatch)
		switch err := q.waiting.append(batch, q.room()); {
		case errors.Is(err, errNoRoom):
			q.crowded.Store(true)
			return fmt.Errorf("the queue has reached its queue_limit of %d bytes", q.limit)
		case err != nil:
			return fmt.Errorf("cannot write to state_dir: %w", err)
		}
		q.noteNewest(batch[len(batch)-1])
		items = items[len(batch):]
	}
	return nil
}

func (q *queue) noteNewest(item *sink.Item) {
	const largestProbe = 64 << 10
	if len(item.Line) <= largestProbe {
		q.newest.Store(copyOf(item))
	}
}

func (q *queue) wakeSender() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// park appends items to the parked ones. They are in the queue already, so the limit does not apply.
func (q *queue) park(items []*sink.Item) error {
	for len(items) > 0 {
		batch, _ := firstBatch(items, largestBatch)
		if err := q.parked.append(batch, math.MaxInt64); err != nil {
			return fmt.Errorf("cannot park events in state_dir: %w", err)
		}
		items = items[len(batch):]
	}
	return nil
}

func (q *queue) measure() {
	events, bytes := q.size()
	parked, _ := q.parked.size()
	var age time.Duration
	if oldest := q.oldest.Load(); oldest != nil {
		age = max(q.Now().Sub(*oldest), 0)
	}
	q.Metrics.Set(metrics.QueueEvents, events)
	q.Metrics.Set(metrics.QueueBytes, int(bytes))
	q.Metrics.Set(metrics.QueueLimit, int(q.limit))
	q.Metrics.Set(metrics.QueueAge, int(age.Seconds()))
	q.Metrics.Set(metrics.ParkedEvents, parked)
}

func (q *queue) close() {
	if events, _ := q.size(); events > 0 {
		q.Log.Warn("events wait in state_dir, and the next start sends them", "events", events)
	}
	q.waiting.close()
	q.parked.close()
}
