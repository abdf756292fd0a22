package zone

import (
	"slices"
	"time"
)

// A live line is read no sooner and no later than this after its clock. klog writes to a file every 5 s.
const (
	leastDelay = -2 * time.Second
	mostDelay  = 7 * time.Second
)

// offsets are those of the world's zones, from west to east.
var offsets = func() (all []time.Duration) {
	hours := []float64{-9.5, -3.5, -2.5, 3.5, 4.5, 5.5, 5.75, 6.5, 8.75, 9.5, 10.5, 12.75, 13.75}
	for whole := -12; whole <= 14; whole++ {
		hours = append(hours, float64(whole))
	}
	slices.Sort(hours)
	for _, h := range hours {
		all = append(all, time.Duration(h*float64(time.Hour)))
	}
	return all
}()

// A line is the time of a record, and the clock that its text shows, held as UTC.
type line struct{ readAt, clock time.Time }

// delayIn returns how long the line waited to be read, if its log has an offset.
func (l line) delayIn(offset time.Duration) time.Duration {
	return l.readAt.Sub(l.clock.Add(-offset))
}

func (l line) isLiveIn(offset time.Duration) bool {
	delay := l.delayIn(offset)
	return leastDelay <= delay && delay <= mostDelay
}

// steadyOffset returns the zone in which two lines are both live, if there is one.
func steadyOffset(first, last line) (offset time.Duration, found bool) {
	for _, offset := range offsets {
		if !first.readAt.IsZero() && first.isLiveIn(offset) && last.isLiveIn(offset) {
			return offset, true
		}
	}
	return 0, false
}

// leastOffset returns the first offset, from the assumed one eastwards, in which the line was not read before it was written.
func (l line) leastOffset(assumed time.Duration) time.Duration {
	const skew = 5 * time.Minute // between the writer's clock and the reader's
	for _, offset := range offsets {
		if offset >= assumed && l.delayIn(offset) >= -skew {
			return offset
		}
	}
	return assumed
}
