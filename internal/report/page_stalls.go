package report

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/parser"
)

// A stallIndex has the listed stalls of each server, in order of their starts.
type stallIndex map[string][]numberedStall

type numberedStall struct {
	*Stall
	number int
}

func newStallIndex(stalls []*Stall) stallIndex {
	index := stallIndex{}
	for i, s := range stalls {
		index[s.Server] = append(index[s.Server], numberedStall{s, i + 1})
	}
	for _, own := range index {
		slices.SortFunc(own, func(a, b numberedStall) int { return a.Start.Compare(b.Start) })
	}
	return index
}

// numberOf returns the stall that held up a request, counted from 1, or 0.
func (x stallIndex) numberOf(r *diagnose.Request) int {
	for _, s := range entriesOf(r) {
		if s.Kind != parser.KindTrace || s.Cause.Class != parser.ClassEtcd && s.Cause.Class != parser.ClassStorage {
			continue
		}
		stalls := x[s.Server]
		later, _ := slices.BinarySearchFunc(stalls, s.Start.Add(1), func(stall numberedStall, at time.Time) int { return stall.Start.Compare(at) })
		// Lasting trouble is cut into stalls, of which two in a row may overlap.
		for _, stall := range stalls[max(later-2, 0):later] {
			if !s.End.After(stall.Start.Add(time.Duration(stall.Duration))) {
				return stall.number
			}
		}
	}
	return 0
}
