package deliver

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/sink"
)

// An inFlight is the oldest records of a spool, while they are being sent.
type inFlight struct {
	spool   *spool
	records []*record
	// hasAll says that the last fill returned every pending event of the spool.
	hasAll  bool
	pending []*sink.Item // its memory is used again
}

// fill reads records until their pending items have a size, and returns those.
// The slice is valid until the next fill.
func (f *inFlight) fill(size int) (_ []*sink.Item, err error) {
	f.pending = f.pending[:0]
	f.hasAll = false
	for i, pendingBytes := 0, 0; pendingBytes < size; i++ {
		if i == len(f.records) {
			var r *record
			if r, err = f.spool.next(); r == nil {
				f.hasAll = true
				break
			}
			f.records = append(f.records, r)
		}
		before := len(f.pending)
		f.pending = AppendPending(f.pending, f.records[i].items)
		for _, item := range f.pending[before:] {
			pendingBytes += len(item.Line)
		}
	}
	// One record may be far larger than a slow target should get at once.
	batch, _ := firstBatch(f.pending, 3*size)
	return batch, err
}

// sweep lets go of the records that have no pending item left. Their refused and parked events go to leftovers.
func (f *inFlight) sweep(leftovers *leftovers) {
	f.records = slices.DeleteFunc(f.records, func(r *record) bool {
		if slices.ContainsFunc(r.items, func(item sink.Item) bool { return item.Outcome == sink.Pending }) {
			return false
		}
		leftovers.take(f.spool, r)
		r.release()
		return true
	})
	clear(f.pending)
}
