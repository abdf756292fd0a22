package report

import (
	"cmp"
	"slices"
	"time"
)

// A shortlist keeps items until they exceed its budget. From then on it keeps the
// longest of each group, and as many of each, so that rare trouble survives a flood.
type shortlist[Item any] struct {
	budget, spent int
	listed        []listed[Item]
}

type listed[Item any] struct {
	item   Item
	group  string
	length time.Duration
	cost   int
	place  int // in its group
}

func (s *shortlist[Item]) add(item Item, group string, length time.Duration, cost int) {
	s.listed = append(s.listed, listed[Item]{item: item, group: group, length: length, cost: cost})
	s.spent += cost
	// Going over by an eighth makes the sorting rare.
	if s.spent > s.budget+s.budget/8 {
		s.cut()
	}
}

func (s *shortlist[Item]) cut() {
	s.sortByLength()
	counted := map[string]int{}
	for i := range s.listed {
		s.listed[i].place = counted[s.listed[i].group]
		counted[s.listed[i].group]++
	}
	slices.SortStableFunc(s.listed, func(a, b listed[Item]) int { return cmp.Compare(a.place, b.place) })
	kept := len(s.listed)
	for s.spent > s.budget {
		kept--
		s.spent -= s.listed[kept].cost
	}
	s.listed = slices.Delete(s.listed, kept, len(s.listed))
}

func (s *shortlist[Item]) sortByLength() {
	slices.SortStableFunc(s.listed, func(a, b listed[Item]) int { return cmp.Compare(b.length, a.length) })
}

// longestFirst returns the items that fit the budget.
func (s *shortlist[Item]) longestFirst() []Item {
	if s.spent > s.budget {
		s.cut()
	}
	s.sortByLength()
	items := make([]Item, len(s.listed))
	for i := range items {
		items[i] = s.listed[i].item
	}
	return items
}
