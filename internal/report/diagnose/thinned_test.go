package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// refusals audits a quick 429 every 50 ms.
func (c *cluster) refusals(client string, from, to float64) {
	for start := from; start < to; start += 0.05 {
		c.audit("a", call{start: start, seconds: 0.001, status: 429, client: client})
	}
}

func TestThinnedAuditLogIsNotTakenForAllRequests(t *testing.T) {
	slowReads := func(c *cluster, log string, start float64, n int) {
		for i := range n {
			c.audit(log, call{start: start + float64(i)/10, seconds: 2, verb: "get", spentOn: "etcd"})
		}
	}
	for _, test := range []struct {
		name    string
		thinned bool
		all     string // of each incident
		logs    func(*cluster)
	}{
		{"no healthy request", true, "[0]", func(c *cluster) { slowReads(c, "a", 0, 3) }},
		{"nor is a 404 or a watch one", true, "[0]", func(c *cluster) {
			slowReads(c, "a", 0, 3)
			c.audit("a", call{status: 404})
			c.audit("a", call{seconds: 1, verb: "watch"})
		}},
		{"one server of two", true, "[0]", func(c *cluster) {
			c.steadyTraffic("a", 0, 5)
			slowReads(c, "b", 0, 3)
		}},
		{"the option was set later", true, "[0 33]", func(c *cluster) {
			c.steadyTraffic("a", 0, 5)
			slowReads(c, "a", 0, 3)
			slowReads(c, "a", 600, 20)
		}},
		{"an outage between healthy requests", false, "[20]", func(c *cluster) {
			c.steadyTraffic("a", 0, 1)
			slowReads(c, "a", 600, 20)
			c.steadyTraffic("a", 1200, 1201)
		}},
		{"a few lone requests under a strict policy", false, "[0]", func(c *cluster) {
			c.steadyTraffic("a", 0, 1)
			slowReads(c, "a", 600, 3)
		}},
	} {
		var c cluster
		test.logs(&c)
		d := c.events(t).diagnose(Options{})
		var all []int
		for _, inc := range d.Incidents {
			all = append(all, inc.Impact.All)
		}
		testlog.Expect(t, test.name+": all requests", fmt.Sprint(all), test.all)
		testlog.Expect(t, test.name+": traffic is withheld", d.Traffic == nil && d.Calls == nil, test.thinned)
		testlog.Expect(t, test.name+": it says so", strings.Contains(fmt.Sprint(d.BlindSpots), "audit_keep"), test.thinned)
	}
}

func TestNarrowingToASlowClientThinsNothing(t *testing.T) {
	var c cluster
	c.steadyTraffic("a", 0, 5)
	c.audit("a", call{start: 1, seconds: 2})
	testlog.Expect(t, "thinned", c.events(t).diagnose(Options{Scope: Scope{Client: "fern"}}).Thinned, false)
}

func TestPauseBetweenRefusalsIsNoFreeze(t *testing.T) {
	var c cluster
	c.refusals("flood", 0, 10)
	c.refusals("flood", 13, 20)
	c.audit("a", c.trace("a", call{start: 9.99, seconds: 3.02}))
	c.audit("a", c.trace("a", call{start: 10, seconds: 3.01}))
	testlog.Expect(t, "incidents", brief(c.events(t).diagnose(Options{}).Incidents...), "queue shown 0/340; etcd likely 2/0")
}

func TestThinningBlamesNothingNewAndStretchesNothing(t *testing.T) {
	for _, run := range []string{"v1.29-v0", "v1.33-v2", "v1.34-v2"} {
		events := read(t, logsOfRun(run, "*")...)
		whole := groupBy(events.diagnose(Options{}).Incidents, func(inc *Incident) Cause { return inc.Cause })
		for _, inc := range events.thinned().diagnose(Options{}).Incidents {
			if inc.Cause == Unknown || inc.Cause == LargeList { // a list may be named only here: it slows the quick requests that would prove the server running
				continue
			}
			within := only(whole[inc.Cause], func(other *Incident) bool {
				return other.widened(episodeGap).Join(inc.Span) == other.widened(episodeGap)
			})
			testlog.Expect(t, run+": the whole log has "+brief(inc), within != nil, true)
		}
	}
}
