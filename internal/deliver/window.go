package deliver

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/sink"
)

// A window is the oldest records of a spool, while they are being sent.
type window struct {
	spool   *spool
	records []*record
	// hasAll says that the last fill returned every pending event of the spool.
	hasAll  bool
	pending []*sink.Item // its memory is used again
}

// fill reads records until their pending items have a size, and returns those.
// The slice is valid until the next fill.
func (w *window) fill(size int) (_ []*sink.Item, err error) {
	w.pending = w.pending[:0]
	w.hasAll = false
	for i, pendingBytes := 0, 0; pendingBytes < size; i++ {
		if i == len(w.records) {
			var r *record
			if r, err = w.spool.next(); r == nil {
				w.hasAll = true
				break
			}
			w.records = append(w.records, r)
		}
		before := len(w.pending)
		w.pending = AppendPending(w.pending, w.records[i].items)
		for _, item := range w.pending[before:] {
			pendingBytes += len(item.Line)
		}
	}
	// One record may be far larger than a slow target should get at once.
	batch, _ := firstBatch(w.pending, 3*size)
	return batch, err
}

// sweep lets go of the records that have no pending item left. Their refused and parked events go to leftovers.
func (w *window) sweep(leftovers *leftovers) {
	w.records = slices.DeleteFunc(w.records, func(r *record) bool {
		if slices.ContainsFunc(r.items, func(item sink.Item) bool { return item.Outcome == sink.Pending }) {
			return false
		}
		leftovers.take(w.spool, r)
		r.release()
		return true
	})
	clear(w.pending)
}
