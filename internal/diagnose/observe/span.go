package observe

import (
	"slices"
	"sort"
	"time"
)

// A Span is a stretch of time. It may be an instant.
type Span struct {
	Start Moment `json:"start"`
	End   Moment `json:"end"`
}

// At returns the span of an instant.
func At(moment Moment) Span { return Span{moment, moment} }

// AtTime is At for a time.Time.
func AtTime(t time.Time) Span { return At(MomentOf(t)) }

// FromTo returns the span between two times.
func FromTo(start, end time.Time) Span { return Span{MomentOf(start), MomentOf(end)} }

// EndingAt returns the span of some length that ends at a time.
func EndingAt(end Moment, length time.Duration) Span { return Span{end.Add(-length), end} }

// Duration returns the span's length.
func (s Span) Duration() time.Duration { return s.End.Sub(s.Start) }

// Join returns the shortest span that holds both. The zero Span holds nothing.
func (s Span) Join(other Span) Span {
	if s.End.IsZero() {
		return other
	}
	if other.End.IsZero() {
		return s
	}
	return Span{min(s.Start, other.Start), max(s.End, other.End)}
}

// Widened returns the span with more time at both ends.
func (s Span) Widened(by time.Duration) Span { return s.Extended(by, by) }

// Extended returns the span with more time before and after it.
func (s Span) Extended(before, after time.Duration) Span {
	return Span{s.Start.Add(-before), s.End.Add(after)}
}

// Touches reports whether two spans have a moment in common.
func (s Span) Touches(other Span) bool { return !s.Start.After(other.End) && !other.Start.After(s.End) }

// Holds reports whether a moment is in the span.
func (s Span) Holds(moment Moment) bool { return !moment.Before(s.Start) && !moment.After(s.End) }

// CompareSpans orders spans by their starts, and then by their ends.
func CompareSpans(a, b Span) int {
	if order := a.Start.Compare(b.Start); order != 0 {
		return order
	}
	return a.End.Compare(b.End)
}

// A Cover is the time that any of some spans took up. A nil Cover is empty.
type Cover struct {
	spans  []Span          // apart, and in order
	before []time.Duration // the time covered before each span, and after the last
}

// NewCover returns the cover of some spans, which it sorts.
func NewCover(spans []Span) *Cover {
	if len(spans) == 0 {
		return nil
	}
	slices.SortFunc(spans, CompareSpans)
	c := &Cover{before: []time.Duration{0}}
	for _, s := range spans {
		if last := len(c.spans) - 1; last >= 0 && c.spans[last].Touches(s) {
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

// Covers makes one cover for each key.
func Covers[Key comparable](spans map[Key][]Span) map[Key]*Cover {
	made := make(map[Key]*Cover, len(spans))
	for key := range spans {
		made[key] = NewCover(spans[key])
	}
	return made
}

// Parts returns the unbroken parts of the cover, in order.
func (c *Cover) Parts() []Span {
	if c == nil {
		return nil
	}
	return c.spans
}

// FirstTouching returns the earliest unbroken part of the cover that touches a span.
func (c *Cover) FirstTouching(s Span) (Span, bool) {
	if c == nil {
		return Span{}, false
	}
	i := c.firstEndingFrom(s.Start)
	if i == len(c.spans) || !c.spans[i].Touches(s) {
		return Span{}, false
	}
	return c.spans[i], true
}

// Touches reports whether any of a span is covered.
func (c *Cover) Touches(s Span) bool {
	_, found := c.FirstTouching(s)
	return found
}

// Share returns how much of a span is covered, from 0 to 1.
func (c *Cover) Share(s Span) float64 {
	switch {
	case !c.Touches(s):
		return 0
	case s.Duration() <= 0:
		return 1
	}
	return float64(c.coveredBy(s.End)-c.coveredBy(s.Start)) / float64(s.Duration())
}

func (c *Cover) firstEndingFrom(at Moment) int {
	return sort.Search(len(c.spans), func(i int) bool { return !c.spans[i].End.Before(at) })
}

func (c *Cover) coveredBy(at Moment) time.Duration {
	i := c.firstEndingFrom(at)
	if i == len(c.spans) {
		return c.before[i]
	}
	return c.before[i] + max(at.Sub(c.spans[i].Start), 0)
}
