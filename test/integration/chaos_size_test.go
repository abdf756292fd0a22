//go:build integration && chaos

package integration

import (
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// longestWait is how long trouble may wait behind other events.
const longestWait = 15 * time.Second

// The other tests wait for these, as they would take the CPU that Loki needs.
func TestChaosThroughput(t *testing.T) {
	t.Run("within the tenant's rate", func(t *testing.T) {
		delay, log := runThroughput(t, 3000, 300)
		testlog.ExpectBetween(t, "the longest delay of an error", delay, 0, longestWait)
		testlog.ExpectLacks(t, log, "delivery is behind")
	})
	t.Run("over it", func(t *testing.T) {
		delay, log := runThroughput(t, 10_000, 100)
		testlog.ExpectBetween(t, "the longest delay of an error", delay, 0, longestWait)
		testlog.ExpectContains(t, log, "delivery is behind", "lane=routine")
	})
}

func TestChaosBlockedDay(t *testing.T) {
	testlog.ExpectBetween(t, "the wait of today's events", waitBehindABlockedDay(t, startOpenSearch(t), 250_000), 0, longestWait)
}
