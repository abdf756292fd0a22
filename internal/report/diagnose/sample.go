package diagnose

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"time"
)

const (
	firstSlotBits  = 3 // a slot of time starts at 8 seconds
	lastSlotBits   = 40
	fewestPerGroup = 4
)

// A sample keeps every item until it has used its budget. From then on it
// thins the busiest slots of time, so that rare trouble survives a flood.
//
// A stratum is the items of one group in one slot. It keeps those of lowest
// rank, and the longest. A rank is a hash, so what is kept is a fair sample
// and does not depend on the order of arrival.
type sample[Item any] struct {
	budget, kept int
	perStratum   int
	slotBits     int
	strata       map[stratumKey]*stratum[Item]
}

type stratumKey struct {
	group uint64
	slot  int64
}

// A rank orders items at random. Its second half breaks ties.
type rank [2]uint64

func (r rank) compare(other rank) int {
	if r[0] != other[0] {
		return cmp.Compare(r[0], other[0])
	}
	return cmp.Compare(r[1], other[1])
}

type ranked[Item any] struct {
	rank     rank
	duration time.Duration
	item     *Item
}

func (r ranked[Item]) outlasts(other ranked[Item]) bool {
	return other.item == nil || cmp.Or(cmp.Compare(r.duration, other.duration), r.rank.compare(other.rank)) > 0
}

type stratum[Item any] struct {
	lowest  highestFirst[Item]
	longest ranked[Item]
	all     Weight
}

// A Weight is what a kept item stands for: itself, and its share of those that were left out.
type Weight struct {
	Count int
	Time  time.Duration
}

// Add adds another weight. The time stops at the greatest duration.
func (w *Weight) Add(other Weight) {
	w.Count += other.Count
	w.Time += min(max(other.Time, 0), math.MaxInt64-w.Time)
}

func newSample[Item any](budget int) *sample[Item] {
	return &sample[Item]{budget: budget, perStratum: budget, slotBits: firstSlotBits, strata: make(map[stratumKey]*stratum[Item])}
}

// add counts an item, and calls build only if it is kept.
func (s *sample[Item]) add(group uint64, at time.Time, r rank, duration time.Duration, build func() *Item) {
	key := stratumKey{group, at.Unix() >> s.slotBits}
	st := s.strata[key]
	if st == nil {
		st = new(stratum[Item])
		s.strata[key] = st
	}
	st.all.Add(Weight{1, duration})
	entry := ranked[Item]{rank: r, duration: duration}
	if entry.outlasts(st.longest) {
		entry.item = build()
		st.longest = entry
	}
	full := len(st.lowest) == s.perStratum
	if full && r.compare(st.lowest[0].rank) >= 0 {
		return
	}
	if entry.item == nil {
		entry.item = build()
	}
	if full {
		st.lowest[0] = entry
		heap.Fix(&st.lowest, 0)
		return
	}
	heap.Push(&st.lowest, entry)
	s.kept++
	for s.kept > s.budget && s.slotBits < lastSlotBits {
		s.thin()
	}
}

// thin halves what a stratum may keep or, once that is little, doubles the slots.
func (s *sample[Item]) thin() {
	if s.perStratum/2 >= fewestPerGroup {
		s.perStratum /= 2
	} else {
		s.widenSlots()
	}
	s.kept = 0
	for _, st := range s.strata {
		if len(st.lowest) > s.perStratum {
			slices.SortFunc(st.lowest, func(a, b ranked[Item]) int { return a.rank.compare(b.rank) })
			st.lowest = slices.Clone(st.lowest[:s.perStratum])
		}
		heap.Init(&st.lowest)
		s.kept += len(st.lowest)
	}
}

func (s *sample[Item]) widenSlots() {
	s.slotBits++
	wider := make(map[stratumKey]*stratum[Item])
	for key, st := range s.strata {
		key.slot >>= 1
		if other := wider[key]; other != nil {
			st.lowest = append(st.lowest, other.lowest...)
			st.all.Add(other.all)
			if other.longest.outlasts(st.longest) {
				st.longest = other.longest
			}
		}
		wider[key] = st
	}
	s.strata = wider
}

// each visits the kept items in no fixed order. The weights in a stratum add up to its true count and time.
func (s *sample[Item]) each(visit func(*Item, Weight)) {
	for _, st := range s.strata {
		visit(st.longest.item, Weight{1, st.longest.duration})
		others := slices.DeleteFunc(slices.Clone(st.lowest), func(r ranked[Item]) bool { return r.item == st.longest.item })
		slices.SortFunc(others, func(a, b ranked[Item]) int { return a.rank.compare(b.rank) })
		var kept Weight
		for _, other := range others {
			kept.Add(Weight{1, other.duration})
		}
		rest := Weight{st.all.Count - 1, st.all.Time - st.longest.duration}
		for i, other := range others {
			w := Weight{(rest.Count + i) / kept.Count, other.duration}
			if rest.Count > kept.Count && kept.Time > 0 {
				w.Time = time.Duration(float64(rest.Time) * (float64(other.duration) / float64(kept.Time)))
			}
			visit(other.item, w)
		}
	}
}

// highestFirst is a heap with the highest rank on top.
type highestFirst[Item any] []ranked[Item]

func (h highestFirst[Item]) Len() int           { return len(h) }
func (h highestFirst[Item]) Less(i, j int) bool { return h[i].rank.compare(h[j].rank) > 0 }
func (h highestFirst[Item]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *highestFirst[Item]) Push(entry any)    { *h = append(*h, entry.(ranked[Item])) }

func (h *highestFirst[Item]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
