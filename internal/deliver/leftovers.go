package deliver

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/sink"
)

// mostLeftoverBytes bounds the leftovers in memory.
const mostLeftoverBytes = 16 << 20

// leftovers are refused and parked events on their way from a record to their own files. Mostly they are
// written at once. While there is no room they wait here, and sending goes on, since that makes room.
// Their record stays on disk meanwhile, so a kill loses none.
type leftovers struct {
	queue *queue
	list  []*leftover // oldest first
	bytes int
}

// A leftover is what is left of one record.
type leftover struct {
	from   *spool
	record place
	// isReleased says that the record is gone from the disk.
	isReleased bool
	events     int
	parked     []byte // a frame
	rejected   []byte // lines
}

func (l *leftover) size() int { return len(l.parked) + len(l.rejected) }

// take finishes a record that has no pending item, now or when its leftover has been written.
func (ls *leftovers) take(from *spool, r *record) {
	var parked, refused []*sink.Item
	for i := range r.items {
		switch item := &r.items[i]; item.Outcome {
		case sink.Parked:
			parked = append(parked, item)
		case sink.Skipped: // what the sink in force skips is never queued
			item.Reason = "the event was queued for another sink, and this one has no form for it"
			refused = append(refused, item)
		case sink.Refused:
			refused = append(refused, item)
		}
	}
	if parked == nil && refused == nil {
		from.finish(r.place)
		return
	}
	l := &leftover{from: from, record: r.place, events: len(parked) + len(refused), rejected: rejectionsOf(refused)}
	if refused != nil {
		ls.queue.reportRefused(refused)
	}
	if parked != nil {
		l.parked = slices.Clone(new(packer).encode(parked, 0).frame) // without the room for the worst case
	}
	ls.list = append(ls.list, l)
	ls.bytes += l.size()
	ls.write()
}

// write saves the leftovers, oldest first, for as long as there is room.
func (ls *leftovers) write() {
	for len(ls.list) > 0 {
		if err := ls.writeOldest(); err != nil {
			ls.queue.Log.Warn("refused or parked events stay in the queue until there is room to set them aside", "error", err)
			return
		}
		ls.removeOldest()
	}
}

func (ls *leftovers) writeOldest() error {
	l := ls.list[0]
	if l.parked != nil {
		// They are in the queue already, so the limit does not apply.
		if err := ls.queue.parked.append(l.parked, nil); err != nil {
			return err
		}
		ls.bytes -= len(l.parked)
		l.parked = nil
	}
	if l.rejected == nil {
		return nil
	}
	return ls.queue.appendRejected(l.rejected)
}

func (ls *leftovers) removeOldest() {
	l := ls.list[0]
	if l.isReleased {
		l.from.countInMemory(-l.events)
	} else {
		l.from.finish(l.record)
	}
	ls.bytes -= l.size()
	ls.list = slices.Delete(ls.list, 0, 1)
}

// force is for when only the leftovers' own records can make room. It frees those, and writes what then fits.
// Past the bound on memory, the oldest refused events are dropped.
func (ls *leftovers) force() {
	ls.queue.putMu.Lock() // so that no put takes the room first
	defer ls.queue.putMu.Unlock()
	for _, l := range ls.list {
		if !l.isReleased {
			l.isReleased = true
			l.from.countInMemory(l.events)
			l.from.finish(l.record)
		}
	}
	for ls.write(); ls.bytes > mostLeftoverBytes; ls.write() {
		if !ls.queue.dropRejected() {
			ls.dropOldest()
		}
	}
}

func (ls *leftovers) dropOldest() {
	ls.queue.reportDropped(ls.list[0].events)
	ls.removeOldest()
}

// close drops what is only in memory, unless older refused events can give way. The next start reads the others again.
func (ls *leftovers) close() {
	for ls.write(); len(ls.list) > 0 && ls.list[0].isReleased; ls.write() {
		if !ls.queue.dropRejected() {
			ls.dropOldest()
		}
	}
}
