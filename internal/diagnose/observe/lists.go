package observe

import (
	"slices"
	"time"
)

// GroupBy divides items by a key, and keeps their order.
func GroupBy[Key comparable, Item any](items []Item, keyOf func(Item) Key) map[Key][]Item {
	groups := make(map[Key][]Item)
	for _, item := range items {
		key := keyOf(item)
		groups[key] = append(groups[key], item)
	}
	return groups
}

// Groups is GroupBy without the keys. The groups are in the order of their first items.
func Groups[Key comparable, Item any](items []Item, keyOf func(Item) Key) (groups [][]Item) {
	if len(items) == 0 {
		return nil
	}
	places := make(map[Key]int)
	for _, item := range items {
		key := keyOf(item)
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// Only returns the items that pass a test.
func Only[Item any](items []Item, passes func(Item) bool) (passed []Item) {
	for _, item := range items {
		if passes(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

// Between returns the items whose time is in a span. They must be in order of that time.
func Between[Item any](items []Item, s Span, timeOf func(Item) time.Time) []Item {
	compare := func(item Item, at time.Time) int { return timeOf(item).Compare(at) }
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
	byStart := func(a, b Item) int { return a.When().Start.Compare(b.When().Start) }
	if !slices.IsSortedFunc(items, byStart) {
		items = slices.Clone(items)
		slices.SortStableFunc(items, byStart)
	}
	first := 0
	for i, item := range items {
		if i == 0 || item.When().Start.Sub(runs[len(runs)-1].End) > gap {
			runs = append(runs, Run[Item]{})
			first = i
		}
		run := &runs[len(runs)-1]
		run.Span = run.Join(item.When())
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
