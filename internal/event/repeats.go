package event

import (
	"math"
	"time"
)

// repeatWindow is how many entries back, at least, an identical one is noticed.
const repeatWindow = 1 << 15

// repeats counts identical entries. They have the same time, and a log is
// nearly in order, so a short look back usually settles it. A map of every
// entry would cost a twentieth of the plugin's time.
type repeats struct {
	entries []seenEntry
	index   map[uint64]uint32 // the latest number of each hash in entries[:indexed]
	indexed int
}

type seenEntry struct {
	hash   uint64
	latest int64 // the latest time up to this entry
	number uint32
}

// count returns how often a hash has come before.
func (r *repeats) count(hash uint64, at time.Time) uint32 {
	r.makeRoom()
	s := seenEntry{hash: hash, latest: at.UnixMicro()}
	s.number = r.numberOf(hash, s.latest)
	r.add(s)
	return s.number
}

// skip takes the place of an entry, so that the window ends where it would have.
func (r *repeats) skip() {
	r.makeRoom()
	r.add(seenEntry{latest: math.MinInt64})
}

func (r *repeats) makeRoom() {
	if len(r.entries) == 2*repeatWindow {
		recent := r.entries[repeatWindow:]
		r.reset()
		r.entries = append(r.entries, recent...)
	}
}

func (r *repeats) add(s seenEntry) {
	if n := len(r.entries); n > 0 {
		s.latest = max(s.latest, r.entries[n-1].latest)
	}
	r.entries = append(r.entries, s)
}

func (r *repeats) numberOf(hash uint64, at int64) uint32 {
	const longestLook = 16
	for i := len(r.entries) - 1; i >= len(r.entries)-longestLook; i-- {
		if i < 0 || r.entries[i].latest < at {
			return 0
		}
		if r.entries[i].hash == hash {
			return r.entries[i].number + 1
		}
	}
	if r.index == nil {
		r.index = make(map[uint64]uint32)
	}
	for ; r.indexed < len(r.entries); r.indexed++ {
		r.index[r.entries[r.indexed].hash] = r.entries[r.indexed].number
	}
	if number, ok := r.index[hash]; ok {
		return number + 1
	}
	return 0
}

func (r *repeats) reset() {
	clear(r.index)
	r.entries = r.entries[:0]
	r.indexed = 0
}
