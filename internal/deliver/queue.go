package deliver

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// spoolNames are the directories of the lanes. State format 2 has only one lane, which is read as the last.
var spoolNames = map[sink.Lane]string{sink.Trouble: "trouble", sink.Requests: "requests", sink.Routine: "queue"}

// A queue is the events in state_dir that are yet to be sent.
type queue struct {
	Env
	limit int64
	// lanes have the waiting events. Those that the target fails on, while it takes others, move to parked.
	lanes  []*lane
	parked *spool
	// rejectedBytes is the size of the files of refused events, as of a second ago at most.
	rejectedBytes atomic.Int64

	// wake tells the sender that there is something to do.
	wake chan struct{}
	// usageWhenFull is the usage at which the last put has found no room, or nil.
	usageWhenFull atomic.Pointer[usage]

	putMu  sync.Mutex // keeps puts side by side from passing the limit together
	packer packer
}

// A lane is the waiting events of one [sink.Lane].
type lane struct {
	name sink.Lane
	*spool
	// newest is a copy of an event of the last put, and oldest is when the first waiting one came.
	newest atomic.Pointer[sink.Item]
	oldest atomic.Pointer[time.Time]

	// incoming is the lane's part of the put that is under way.
	incoming []*sink.Item

	// The sender's own.
	inFlight  inFlight
	hasFailed bool // in its last attempt
}

func openQueue(env Env, limit int64) (*queue, error) {
	// Space comes back a segment at a time, so a small queue needs small ones.
	const largestSegment = 2 << 20
	segmentBytes := min(limit/8, largestSegment)
	q := &queue{Env: env, limit: limit, wake: make(chan struct{}, 1)}
	q.packer.divider, _ = env.Sink.(sink.Divider)
	for name := sink.Trouble; name <= sink.Routine; name++ {
		waiting, err := openSpool(env, spoolNames[name], segmentBytes)
		if err != nil {
			return nil, err
		}
		q.lanes = append(q.lanes, &lane{name: name, spool: waiting, inFlight: inFlight{spool: waiting}})
	}
	var err error
	if q.parked, err = openSpool(env, "parked", segmentBytes); err != nil {
		return nil, err
	}
	q.measureRejected()
	return q, nil
}

func (q *queue) spools() (all []*spool) {
	for _, l := range q.lanes {
		all = append(all, l.spool)
	}
	return append(all, q.parked)
}

// A usage is the disk space that a queue takes.
type usage struct {
	events                    int // waiting or parked
	waiting, parked, rejected int64
}

func (u usage) total() int64 { return u.waiting + u.parked + u.rejected }

func (q *queue) usage() (u usage) {
	for _, l := range q.lanes {
		events, bytes := l.size()
		u.events += events
		u.waiting += bytes
	}
	events, bytes := q.parked.size()
	u.events += events
	u.parked = bytes
	u.rejected = q.rejectedBytes.Load()
	return u
}

// hasRoom keeps a sixteenth of the limit for each earlier lane, so that trouble still finds room behind a backlog.
// While no event is waiting, one record may pass the limit, or a large one would never fit.
func (q *queue) hasRoom(l *lane, size int) bool {
	limit := q.limit - q.limit/16*int64(l.name-sink.Trouble)
	u := q.usage()
	return u.total()+int64(size) <= limit || u.waiting == 0 && u.total() < limit
}

// put appends items for as long as there is room, those of the first lane first.
func (q *queue) put(items []*sink.Item) error {
	q.putMu.Lock()
	defer q.putMu.Unlock()
	defer q.wakeSender()
	defer q.forgetIncoming()
	for _, item := range items {
		if item.Outcome == sink.Pending {
			l := q.lanes[laneOf(item)-sink.Trouble]
			l.incoming = append(l.incoming, item)
		}
	}
	for _, l := range q.lanes {
		if err := q.putInLane(l, l.incoming); err != nil {
			return err
		}
	}
	return nil
}

func (q *queue) forgetIncoming() {
	for _, l := range q.lanes {
		clear(l.incoming)
		l.incoming = l.incoming[:0]
	}
}

// laneOf decodes an event that has only been kept as JSON, which is rare.
func laneOf(item *sink.Item) sink.Lane {
	if item.Lane == 0 {
		item.Lane = sink.Trouble
		if ev, err := event.Decode(string(item.JSON())); err == nil {
			item.Lane = sink.LaneOf(ev)
		}
	}
	return item.Lane
}

func (q *queue) putInLane(l *lane, items []*sink.Item) error {
	for len(items) > 0 {
		batch, size := firstBatch(items, recordBytes)
		err := q.appendRecord(l, q.packer.encode(batch, size), batch)
		switch {
		case err == nil:
			items = items[len(batch):]
		case isFull(err) && q.makeRoom():
		case errors.Is(err, errNoRoom):
			return fmt.Errorf("%w of %d bytes", err, q.limit)
		default:
			return fmt.Errorf("cannot write to state_dir: %w", err)
		}
	}
	return nil
}

// appendRecord appends the record of some items, and marks them as accepted if it succeeds.
func (q *queue) appendRecord(l *lane, r *record, items []*sink.Item) error {
	if !q.hasRoom(l, len(r.frame)) {
		r.release()
		return errNoRoom
	}
	if err := l.append(r.frame, r); err != nil {
		return err
	}
	sink.Settle(items, sink.Accepted, "")
	l.oldest.CompareAndSwap(nil, new(items[0].Since))
	const largestProbe = 64 << 10
	if last := items[len(items)-1]; len(last.Line) <= largestProbe {
		l.newest.Store(copyOf(last))
	}
	return nil
}

// makeRoom is for when a new event has found none. It drops the oldest refused events, and reports whether it has.
// While waiting events take most of the space it leaves that to the sender, as sending those loses nothing.
func (q *queue) makeRoom() bool {
	u := q.usage()
	if u.parked+u.rejected > u.waiting && q.dropRejected() {
		return true
	}
	q.usageWhenFull.Store(&u)
	q.wakeSender()
	return false
}

func (q *queue) dropRejected() bool {
	defer q.measureRejected()
	return q.dropOldestRejected()
}

// appendRejected may pass the limit by the events of one record.
func (q *queue) appendRejected(lines []byte) error {
	if q.usage().total() >= q.limit {
		return errNoRoom
	}
	defer q.measureRejected()
	return q.Dir.AppendRejected(lines, rejectedFileBytes(q.limit))
}

func (q *queue) measureRejected() { q.rejectedBytes.Store(q.Dir.RejectedBytes()) }

func (q *queue) wakeSender() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// adopt moves the events of another directory to this queue, and returns how many are to be sent.
func (q *queue) adopt(orphan *statedir.Dir) (events int, err error) {
	env := q.Env
	env.Dir = orphan
	other, err := openQueue(env, q.limit)
	if err != nil {
		return 0, err
	}
	defer other.close()
	defer q.wakeSender()
	events = other.usage().events
	for i, theirs := range other.spools() {
		if err := q.spools()[i].takeAll(theirs); err != nil {
			return 0, err
		}
	}
	return events, q.Dir.TakeRejected(orphan)
}

// age returns how long the oldest waiting event of the lane has been in the queue.
func (l *lane) age() time.Duration {
	if oldest := l.oldest.Load(); oldest != nil {
		return max(l.Now().Sub(*oldest), 0)
	}
	return 0
}

func (q *queue) measure() {
	q.measureRejected()
	var oldest time.Duration
	for _, l := range q.lanes {
		oldest = max(oldest, l.age())
		q.Metrics.Set(metrics.LaneAge, int(l.age().Seconds()), l.name.String())
	}
	u := q.usage()
	parked, _ := q.parked.size()
	q.Metrics.Set(metrics.QueueEvents, u.events)
	q.Metrics.Set(metrics.QueueBytes, int(u.total()))
	q.Metrics.Set(metrics.QueueAge, int(oldest.Seconds()))
	q.Metrics.Set(metrics.ParkedEvents, parked)
	q.Metrics.Set(metrics.RejectedBytes, int(u.rejected))
}

func (q *queue) close() {
	for _, s := range q.spools() {
		s.close()
	}
}
