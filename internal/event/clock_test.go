package event

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestClockWritesAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var c clock
	for _, at := range []time.Time{{}, time.Unix(-90, 0), time.Date(2026, 12, 31, 23, 58, 0, 0, time.FixedZone("", 5*3600+17))} {
		for range 2000 {
			if got, want := string(c.append(nil, at)), at.UTC().Format(time.RFC3339Nano); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			unit := []time.Duration{time.Nanosecond, time.Microsecond, 10 * time.Millisecond, time.Second}[random.IntN(4)]
			at = at.Add(time.Duration(random.Int64N(int64(5*time.Second))) - 2*time.Second).Round(unit)
		}
	}
}
