package parser

import (
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
)

// placeSteps turns the printed clocks into offsets. A step's clock is its end,
// and a span's is its start.
func placeSteps(t *Trace, clocks []time.Duration) {
	// Kubernetes 1.19 to 1.21 print 00 for the seconds.
	secondsLost := !slices.ContainsFunc(clocks, func(c time.Duration) bool { return c%time.Minute >= time.Second })
	startClock := t.Start.Sub(t.Start.Truncate(24 * time.Hour))
	var reached [assemble.MaxSpanDepth + 2]time.Duration // the latest clock at each depth
	for i := range t.Steps {
		step := &t.Steps[i]
		expected := reached[step.Depth] + step.Duration
		if step.Span {
			expected = t.Duration - step.Duration
		}
		at := clocks[i] - startClock
		if at < -time.Minute || at > t.Duration+time.Minute {
			at += (expected - at).Round(30 * time.Minute) // midnight, or summer time
		}
		if secondsLost {
			at += lostSeconds(at, expected, t.Duration)
		}
		reached[step.Depth], reached[step.Depth+1] = at, at
		step.Offset = at
		if !step.Span {
			step.Offset -= step.Duration
		}
	}
}

// lostSeconds returns the fewest seconds that bring a clock to where the
// printed durations put it. Short steps are left out, so it may well be later.
func lostSeconds(at, expected, total time.Duration) time.Duration {
	const slack = 50 * time.Millisecond // spans are measured while they are printed
	seconds := (expected - slack - at + time.Second - 1).Truncate(time.Second)
	if at+seconds > total+slack {
		seconds -= time.Second
	}
	return min(max(seconds, 0), 59*time.Second)
}

// End returns the offset at which Steps[i] ended. The printed duration of a
// span is no guide, as it runs to the end of the whole trace. A span ends with
// its last child; without one, when the next item outside it starts.
func (t *Trace) End(i int) time.Duration {
	step := &t.Steps[i]
	if !step.Span {
		return step.Offset + max(step.Duration, 0)
	}
	end, next := step.Offset, i+1
	for ; next < len(t.Steps) && t.Steps[next].Depth > step.Depth; next++ {
		if child := &t.Steps[next]; child.Depth == step.Depth+1 {
			end = max(end, t.End(next))
		}
	}
	switch {
	case t.timedByChildren(i):
		return end
	case next < len(t.Steps):
		return max(end, t.Steps[next].Offset)
	}
	return max(end, min(t.Duration, step.Offset+step.Duration))
}

// timedByChildren reports whether the items in a span cover its time. Those of
// the watch cache do not cover its wait.
func (t *Trace) timedByChildren(i int) bool {
	return t.hasChildren(i) && !isCacher(t.Steps[i].Name)
}

func (t *Trace) hasChildren(i int) bool {
	return i+1 < len(t.Steps) && t.Steps[i+1].Depth > t.Steps[i].Depth
}

func isCacher(name string) bool { return strings.HasPrefix(name, "cacher") }
