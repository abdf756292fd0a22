package cause

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// A wave is many refusals of one client, close together.
type wave struct {
	observe.Span
	count int
}

// wavesOf returns the runs that have enough refusals within a minute, over more than a moment.
func wavesOf[Item observe.Timed](items []Item, countOf func(Item) int, fewest int) (waves []wave) {
	for _, run := range observe.Runs(items, limit.RetryGap) {
		total, most, inWindow, first := 0, 0, 0, 0
		for _, item := range run.Items {
			total += countOf(item)
			inWindow += countOf(item)
			for ; item.When().Start.Sub(run.Items[first].When().Start) > limit.HarmWindow; first++ {
				inWindow -= countOf(run.Items[first])
			}
			most = max(most, inWindow)
		}
		if most >= fewest && run.Duration() >= limit.WaveTime {
			waves = append(waves, wave{run.Span, total})
		}
	}
	return waves
}

func requestWaves(requests []*Request, fewest int) []wave {
	return wavesOf(requests, func(r *Request) int { return r.Count }, fewest)
}

func lineWaves(lines []*Finding, fewest int) []wave { return wavesOf(lines, (*Finding).count, fewest) }

// waveAt returns the wave that a span is part of.
func waveAt(waves []wave, span observe.Span) (wave, bool) {
	if i := slices.IndexFunc(waves, func(w wave) bool { return w.Touches(span) }); i >= 0 {
		return waves[i], true
	}
	return wave{}, false
}
