package observe_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

func TestRunsOfTicksAreTheMarkedOnes(t *testing.T) {
	const step, start = 7, 7 * observe.TicksPerStep
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		var ticks observe.Ticks
		var got, want []int64
		first := start - 10 + random.Int64N(observe.TicksPerStep)
		last, density := first+random.Int64N(observe.TicksPerStep), 1.2*random.Float64()
		for tick := start; tick < start+observe.TicksPerStep; tick++ {
			if random.Float64() >= density {
				continue
			}
			ticks.Set(tick)
			if first <= tick && tick <= last {
				want = append(want, tick)
			}
		}
		for from, to := range ticks.Runs(step, first, last) {
			for tick := from; tick <= to; tick++ {
				got = append(got, tick)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("from %d to %d: got %v, want %v", first, last, got, want)
		}
	}
}
