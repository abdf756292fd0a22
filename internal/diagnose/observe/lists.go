package observe

import (
	"slices"
	"time"
)

// GroupBy divides items by a key, and keeps their order. If all have one key, the group shares their memory.
func GroupBy[Key comparable, Item any](items []Item, keyOf func(Item) Key) map[Key][]Item {
	groups := Groups(items, keyOf)
	byKey := make(map[Key][]Item, len(groups))
	for _, group := range groups {
		byKey[keyOf(group[0])] = group
	}
	return byKey
}

// Groups is GroupBy without the keys. The groups are in the order of their first items.
func Groups[Key comparable, Item any](items []Item, keyOf func(Item) Key) [][]Item {
	if len(items) == 0 {
		return nil
	}
	var keys numbering[Key]
	var sizes []int
	numbers := make([]int32, len(items))
	for i, item := range items {
		number := keys.numberOf(keyOf(item))
		if number == len(sizes) {
			sizes = append(sizes, 0)
		}
		sizes[number]++
		numbers[i] = int32(number)
	}
	if len(sizes) == 1 {
		return [][]Item{slices.Clip(items)}
	}
	groups, room := make([][]Item, len(sizes)), make([]Item, len(items))
	for number, size := range sizes {
		groups[number], room = room[:0:size], room[size:]
	}
	for i, item := range items {
		groups[numbers[i]] = append(groups[numbers[i]], item)
	}
	return groups
}

// A numbering numbers keys from 0, in the order in which they first come. There are mostly few, and comparing is then quicker than hashing.
type numbering[Key comparable] struct {
	first [8]Key
	later map[Key]int
	count int
}

func (n *numbering[Key]) numberOf(key Key) int {
	for number := range min(n.count, len(n.first)) {
		if n.first[number] == key {
			return number
		}
	}
	if number, known := n.later[key]; known {
		return number
	}
	switch {
	case n.count < len(n.first):
		n.first[n.count] = key
	case n.later == nil:
		n.later = map[Key]int{key: n.count}
	default:
		n.later[key] = n.count
	}
	n.count++
	return n.count - 1
}

// Merge returns the items of two ordered lists in one. Of equal items, those of the first list come first.
func Merge[Item any](a, b []Item, compare func(Item, Item) int) []Item {
	all := make([]Item, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if compare(a[0], b[0]) <= 0 {
			all, a = append(all, a[0]), a[1:]
		} else {
			all, b = append(all, b[0]), b[1:]
		}
	}
	return append(append(all, a...), b...)
}

// Only returns the items that pass a test.
func Only[Item any](items []Item, passes func(Item) bool) (passed []Item) {
	for i, item := range items {
		if !passes(item) {
			continue
		}
		if passed == nil {
			passed = make([]Item, 0, len(items)/(i+1)) // the later the first passes, the fewer are likely to
		}
		passed = append(passed, item)
	}
	return passed
}

// Between returns the items whose time is in a span. They must be in order of that time.
func Between[Item any](items []Item, s Span, timeOf func(Item) Moment) []Item {
	compare := func(item Item, at Moment) int { return timeOf(item).Compare(at) }
	from, _ := slices.BinarySearchFunc(items, s.Start, compare)
	to, _ := slices.BinarySearchFunc(items, s.End.Add(time.Nanosecond), compare)
	return items[from:max(from, to)]
}

// Timed is anything that embeds a Span.
type Timed interface{ When() Span }

// When returns the span, which makes whatever embeds it Timed.
func (s Span) When() Span { return s }

// A Run is items that follow each other closely.
type Run[Item Timed] struct {
	Span
	Items []Item
}

// Runs puts items in order of their starts, and cuts them wherever there is a gap.
func Runs[Item Timed](items []Item, gap time.Duration) (runs []Run[Item]) {
	var first int
	var latestStart, reach Moment
	for i, item := range items {
		span := item.When()
		if i > 0 && span.Start.Before(latestStart) {
			items = slices.Clone(items)
			slices.SortStableFunc(items, func(a, b Item) int { return a.When().Start.Compare(b.When().Start) })
			return Runs(items, gap)
		}
		latestStart = span.Start
		if i == 0 || span.Start.After(reach) {
			runs = append(runs, Run[Item]{Span: span})
			first = i
		}
		run := &runs[len(runs)-1]
		if i == first || span.End.After(run.End) {
			run.End = span.End
			reach = span.End.Add(gap)
		}
		run.Items = items[first : i+1 : i+1]
	}
	return runs
}

// RunsBy divides items by a key, and each group into runs.
func RunsBy[Key comparable, Item Timed](items []Item, gap time.Duration, keyOf func(Item) Key) (runs []Run[Item]) {
	for _, group := range Groups(items, keyOf) {
		runs = append(runs, Runs(group, gap)...)
	}
	return runs
}

// CoverOf returns the time that some items took up.
func CoverOf[Item Timed](items []Item) *Cover {
	spans := make([]Span, len(items))
	for i, item := range items {
		spans[i] = item.When()
	}
	return NewCover(spans)
}

// CoversBy divides items by a key, and returns the time that each group took up.
func CoversBy[Key comparable, Item Timed](items []Item, keyOf func(Item) Key) map[Key]*Cover {
	covers := make(map[Key]*Cover)
	for key, group := range GroupBy(items, keyOf) {
		covers[key] = CoverOf(group)
	}
	return covers
}
