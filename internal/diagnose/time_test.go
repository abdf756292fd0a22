package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// threeMachines is a recorded run of a whole control plane.
const threeMachines = "logs/control-planes/v1.34/cp-*/*"

func (l events) span() (all diagnose.Span) {
	for _, ev := range l {
		all = all.Join(observe.SpanOf(ev))
	}
	return all
}

func TestFilesAndTimeGiveTheSameIncidents(t *testing.T) { expectSameInAnyOrder(t, threeMachines, 1) }

func expectSameInAnyOrder(t *testing.T, run string, seeds uint64) {
	all := read(t, run)
	want := all.diagnose(t, diagnose.Options{}).Incidents
	testlog.ExpectBetween(t, run+": incidents", len(want), 5, 50)

	engine := diagnose.New(diagnose.Options{})
	all.follow(engine, all.span().Start.UTC(), all.span().End.Add(time.Second).UTC())
	expectSameIncidents(t, run+", a second at a time", finish(t, engine).Incidents, want)

	files := observe.Groups(all, func(ev *event.Event) string { return ev.Origin.Tag })
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		shuffled := events(slices.Concat(files...))
		expectSameIncidents(t, fmt.Sprint(run, ", files in the order of seed ", seed), shuffled.diagnose(t, diagnose.Options{}).Incidents, want)
		expectSameIncidents(t, fmt.Sprint(run, ", chunks of seed ", seed), inChunks(t, shuffled, random), want)
	}
}

// inChunks advances an engine by random amounts. Each log's events arrive together, as they do in an agent.
func inChunks(t *testing.T, all events, random *rand.Rand) []*diagnose.Incident {
	engine := diagnose.New(diagnose.Options{})
	for now := all.span().Start; len(all) > 0; {
		now = now.Add(time.Duration(random.Int64N(int64(20 * time.Second))))
		all = slices.DeleteFunc(all, func(ev *event.Event) bool {
			isDue := observe.SpanOf(ev).End.Before(now)
			if isDue {
				engine.Observe(ev)
			}
			return isDue
		})
		if len(all) > 0 {
			engine.Advance(now.UTC())
		}
	}
	return finish(t, engine).Incidents
}

func TestNarrowingChangesNoCause(t *testing.T) {
	var c cluster
	c.write("cp-1"+server, `time="2026-05-12T05:00:00Z" level=info msg="Kine available at unix://kine.sock"`)
	c.stall("cp-1", 0, 3)
	c.stall("cp-2", 600, 3)
	c.trace("cp-2", call{start: 601, seconds: 2, verb: "get", client: "moss", step: `"About to write a response"`})
	c.etcd("cp-3", 603, "slow fdatasync", "took", "3s")
	for want, asked := range map[string]func(diagnose.Span, string, *parser.Request) bool{
		"datastore notice [cp-1] 4/0": func(s diagnose.Span, _ string, _ *parser.Request) bool {
			return s.Touches(observe.FromTo(at(-60), at(60)))
		},
		"etcd_disk notice cp-3 [cp-3] 1/0": func(_ diagnose.Span, _ string, r *parser.Request) bool { return r != nil && r.Component == "moss" },
		"":                                 func(diagnose.Span, string, *parser.Request) bool { return false },
	} {
		testlog.Expect(t, "incidents", brief(c.events().diagnose(t, diagnose.Options{Asked: asked}).Incidents...), want)
	}
}

func TestALogInAnotherZoneIsDoubted(t *testing.T) {
	var traced, untraced cluster
	r := traced.trace("cp-1", call{start: 3600, seconds: 2})
	r.start = 0
	traced.audit("cp-1", r)
	untraced.error("cp-1"+server, 3600, etcdTimedOut)
	untraced.audit("cp-1", call{status: 500, message: "etcdserver: request timed out"})
	for _, c := range []*cluster{&traced, &untraced} {
		testlog.ExpectContains(t, fmt.Sprint(c.diagnose(t).ClockDoubts), "do not line up", "--timezone")
	}
}

func TestAFloodIsCountedOnceInEachOfItsLogs(t *testing.T) {
	for _, audited := range []bool{false, true} {
		var c cluster
		for i := range 300 {
			r := c.trace("cp-1", call{start: float64(i) / 100, seconds: 5})
			if i < 250 {
				r.status = 504
				c.error("cp-1"+server, r.start+r.seconds, fmt.Sprintf(`"Post-timeout activity" timeElapsed="1ms" method="PUT" path=%q result=null`, r.path))
			}
			if audited {
				c.audit("cp-1", r)
			}
		}
		// An agent keeps fewer requests of a step than the command does.
		var slow, failed int
		for _, inc := range c.events().diagnose(t, diagnose.Options{Live: true}).Incidents {
			slow += inc.Requests.Slow
			failed += inc.Requests.Failed
		}
		testlog.Expect(t, fmt.Sprint("slow and failed, with an audit log: ", audited), fmt.Sprint(slow, failed), "300 250")
	}
}

func TestAThinnedAuditLogGivesNoShare(t *testing.T) {
	for steady, want := range map[float64]string{0: "0 true", 20: "23 false"} {
		var c cluster
		c.steadyTraffic("cp-1", 0, steady)
		c.audits(1, 0, 3, call{seconds: 2, verb: "get", spentOn: "etcd"})
		c.etcd("cp-1", 120*(1-steady/20), "compacted")
		result := c.diagnose(t)
		testlog.Expect(t, "all requests, and thinned", fmt.Sprint(result.Incidents[0].Requests.All, result.Seen.AuditThinned), want)
	}
}
