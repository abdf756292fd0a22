package diagnose

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A Span is a stretch of time. It may be an instant.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Duration returns the span's length.
func (s Span) Duration() time.Duration { return s.End.Sub(s.Start) }

// Join returns the shortest span that holds both. The zero Span holds nothing.
func (s Span) Join(other Span) Span {
	if s.End.IsZero() {
		return other
	}
	if other.Start.Before(s.Start) {
		s.Start = other.Start
	}
	if other.End.After(s.End) {
		s.End = other.End
	}
	return s
}

func endingAt(end time.Time, length time.Duration) Span { return Span{end.Add(-length), end} }

func (s Span) widened(by time.Duration) Span { return Span{s.Start.Add(-by), s.End.Add(by)} }

func (s Span) touches(other Span) bool { return !s.Start.After(other.End) && !other.Start.After(s.End) }

func (s Span) compare(other Span) int {
	return cmp.Or(s.Start.Compare(other.Start), s.End.Compare(other.End))
}

// A cover is the time that any of some spans took up. A nil cover is empty.
type cover struct {
	spans  []Span          // apart, and in order
	before []time.Duration // the time covered before each span, and after the last
}

func newCover(spans []Span) *cover {
	slices.SortFunc(spans, Span.compare)
	c := &cover{before: []time.Duration{0}}
	for _, s := range spans {
		if last := len(c.spans) - 1; last >= 0 && c.spans[last].touches(s) {
			c.spans[last] = c.spans[last].Join(s)
		} else {
			c.spans = append(c.spans, s)
		}
	}
	for i, s := range c.spans {
		c.before = append(c.before, c.before[i]+s.Duration())
	}
	return c
}

// parts returns the unbroken parts of the cover, in order.
func (c *cover) parts() []Span {
	if c == nil {
		return nil
	}
	return c.spans
}

// firstTouching returns the earliest unbroken part of the cover that touches a span.
func (c *cover) firstTouching(s Span) (Span, bool) {
	if c == nil {
		return Span{}, false
	}
	i := c.firstEndingFrom(s.Start)
	if i == len(c.spans) || !c.spans[i].touches(s) {
		return Span{}, false
	}
	return c.spans[i], true
}

func (c *cover) touches(s Span) bool {
	_, found := c.firstTouching(s)
	return found
}

// share returns how much of a span is covered, from 0 to 1.
func (c *cover) share(s Span) float64 {
	switch {
	case !c.touches(s):
		return 0
	case s.Duration() <= 0:
		return 1
	}
	return float64(c.coveredBy(s.End)-c.coveredBy(s.Start)) / float64(s.Duration())
}

func (c *cover) firstEndingFrom(at time.Time) int {
	return sort.Search(len(c.spans), func(i int) bool { return !c.spans[i].End.Before(at) })
}

func (c *cover) coveredBy(at time.Time) time.Duration {
	i := c.firstEndingFrom(at)
	if i == len(c.spans) {
		return c.before[i]
	}
	return c.before[i] + max(at.Sub(c.spans[i].Start), 0)
}

// covers makes one cover for each key.
func covers[Key comparable](spans map[Key][]Span) map[Key]*cover {
	made := make(map[Key]*cover, len(spans))
	for key := range spans {
		made[key] = newCover(spans[key])
	}
	return made
}
