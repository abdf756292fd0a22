package page

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/parser"
)

// A stallIndex has the listed stalls of each server, in order of their starts.
type stallIndex map[string][]numberedStall

type numberedStall struct {
	diagnose.Span
	number int
}

func spanOfStall(s *report.Stall) diagnose.Span {
	return observe.FromTo(s.Start, s.Start.Add(time.Duration(s.Duration)))
}

func newStallIndex(stalls []*report.Stall) stallIndex {
	index := stallIndex{}
	for i, s := range stalls {
		index[s.Server] = append(index[s.Server], numberedStall{spanOfStall(s), i + 1})
	}
	for _, own := range index {
		slices.SortFunc(own, func(a, b numberedStall) int { return a.Start.Compare(b.Start) })
	}
	return index
}

// numberOf returns the stall that held up a request, counted from 1, or 0.
func (x stallIndex) numberOf(r *report.Request) int {
	stalls := x[r.Server]
	for _, d := range r.Details {
		if d.Number == "" || d.Cause.Class != parser.ClassEtcd && d.Cause.Class != parser.ClassStorage {
			continue
		}
		later, _ := slices.BinarySearchFunc(stalls, d.Span.Start.Add(1), func(stall numberedStall, at observe.Moment) int { return stall.Start.Compare(at) })
		// Lasting trouble is cut into stalls, of which two in a row may overlap.
		for _, stall := range stalls[max(later-2, 0):later] {
			if !d.Span.End.After(stall.End) {
				return stall.number
			}
		}
	}
	return 0
}
