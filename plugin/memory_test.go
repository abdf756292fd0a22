package main

import (
	"runtime/debug"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A limit below what is in use would keep the collector running all the time.
func TestTheMemoryLimitGrowsWithInstancesAndClusters(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	var node, aggregator allowance
	defer node.set(0)
	node.fit(1)
	aggregator.fit(100)
	testlog.Expect(t, "MiB for both", debug.SetMemoryLimit(-1)>>20, 80+10+80+1000)
	aggregator.set(0)
	testlog.Expect(t, "MiB for the node", debug.SetMemoryLimit(-1)>>20, 80+10)
}
