package summary

import (
	"cmp"
	"slices"
	"time"
)

// After a restart Fluent Bit may read some lines again. They come in a new chunk, so only their times
// show that they have been counted. Chunks come in any order, so the times are kept chunk by chunk.

// A stretch is a part of a log, in Unix microseconds.
type stretch struct{ First, Last int64 }

func stretchAt(at time.Time) stretch { return stretch{at.UnixMicro(), at.UnixMicro()} }

func (s stretch) join(other stretch) stretch {
	return stretch{min(s.First, other.First), max(s.Last, other.Last)}
}

// stretches are in order of their starts.
type stretches []stretch

func (all stretches) hold(at time.Time) bool {
	moment := at.UnixMicro()
	return slices.ContainsFunc(all, func(s stretch) bool { return moment <= s.Last && moment >= s.First })
}

// with adds a stretch, and forgets what ended an hour before it. Past a limit it joins two of the
// older half: those with the smallest gap, since a chunk that is yet to come leaves a wide one.
func (all stretches) with(added stretch) stretches {
	const most = 64
	all = slices.DeleteFunc(append(all, added), func(s stretch) bool { return s.Last < added.First-time.Hour.Microseconds() })
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Compare(a.First, b.First) })
	if len(all) <= most {
		return all
	}
	gapAfter := func(i int) int64 { return all[i+1].First - all[i].Last }
	nearest := 0
	for i := range most / 2 {
		if gapAfter(i) < gapAfter(nearest) {
			nearest = i
		}
	}
	return slices.Replace(all, nearest, nearest+2, all[nearest].join(all[nearest+1]))
}

// noteCounted adds a record to the stretch of its chunk.
func (l *auditLog) noteCounted(r *Record) {
	switch {
	case l.latest == stretch{}:
		l.latest = stretchAt(r.at)
	case l.latestChunk == r.origin.Chunk:
		l.latest = l.latest.join(stretchAt(r.at))
	default:
		l.counted = l.counted.with(l.latest)
		l.latest = stretchAt(r.at)
	}
	l.latestChunk = r.origin.Chunk
}
