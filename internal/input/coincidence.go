package input

import (
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A run follows one server's entries in a file. It tells a copy under another name from two servers that say the same at once.
type run struct {
	// place counts the entries so far.
	place uint32
	// nextPlace is where in the other file the next match would be, if that file is an excerpt of this one.
	nextPlace uint32
	// moments counts the different times among the latest entries in a row that another file has too.
	moments int
	last    time.Time
	// own are the hashes of the latest messages that no other file had.
	own     [8]uint64
	nextOwn int
}

// isCopy is given each entry, whether another file has the same text at the same time, and at which place.
func (r *run) isCopy(ev *event.Event, matches bool, otherPlace uint32) bool {
	startsFile := r.place == 0
	r.place++
	message := xxh3.HashString(ev.Message)
	if !matches {
		r.moments = 0
		r.last = time.Time{}
		r.own[r.nextOwn] = message
		r.nextOwn = (r.nextOwn + 1) % len(r.own)
		return false
	}
	// An overlap begins where one of the files does, and an excerpt matches entry after entry.
	fitsACopy := startsFile || otherPlace == 0 || otherPlace == r.nextPlace
	r.nextPlace = otherPlace + 1
	if !ev.Time.Equal(r.last) {
		r.moments++
		r.last = ev.Time
	}
	// The members of etcd often log the same lines in the same millisecond, and print no finer time.
	if ev.PID == 0 && ev.Time.Nanosecond()%int(time.Millisecond) == 0 {
		const longestCoincidence = 4
		return r.moments > longestCoincidence
	}
	// Servers meet in the same microsecond now and then, above all with an error that they repeat, but not twice in a row.
	return r.moments > 1 || fitsACopy && !slices.Contains(r.own[:], message)
}
