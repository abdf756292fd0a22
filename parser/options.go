package parser

import "time"

// Options configure an [Assembler] and a [Parser]. The zero value is usable.
type Options struct {
	// Location is the zone of klog's clock for lines that come without the
	// runtime's own time. Nil means UTC.
	Location *time.Location
	// ZoneOf takes the place of Location for logs that are in different zones. It is
	// given a line's Source and Time, and the clock that the line shows, held as UTC.
	ZoneOf func(source string, readAt, clock time.Time) *time.Location
	// Year is the year of entries that show none. Zero infers it.
	Year int
	// Now is asked when nothing in the log gives a date. Without it, such
	// entries fall in 1970.
	Now func() time.Time
	// Split says which lines are taken for a log that lost its newlines.
	Split Split
	// LeaseDeadline is the renew deadline of leader election. Zero means 10s.
	LeaseDeadline time.Duration
	// KeepBodies leaves the request and response bodies of audit records in
	// [Entry.Raw]. They hold Secrets. No [Event] has them either way.
	KeepBodies bool
}

// Split says when one line is split at the klog headers inside it.
type Split int

const (
	// SplitAuto splits a line whose own header has lost the padding of its
	// pid. klog never prints that, so quoted text cannot forge an entry.
	SplitAuto Split = iota
	// SplitOn splits every line.
	SplitOn
	// SplitOff splits none.
	SplitOff
)
