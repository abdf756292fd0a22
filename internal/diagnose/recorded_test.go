//go:build integration

package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// The other recorded runs: a long one of three machines, and one server with traces.
const longRun, oneServer = "logs/control-planes/v1.33/cp-*/*", "logs/incidents/v1.33-v2/*.log.gz"

// moved returns a copy of an event that happened some time later.
func moved(ev *event.Event, by time.Duration) *event.Event {
	copied := *ev
	copied.Event = ev.Clone()
	copied.Time = ev.Time.Add(by)
	if copied.Trace != nil {
		copied.Trace.Start = copied.Trace.Start.Add(by)
	}
	return &copied
}

// mildNoise is an hour of a healthy server that is slow now and then.
func mildNoise(machine string) events {
	var c cluster
	c.trace(machine, call{start: 100, seconds: 0.7})
	c.stall(machine, 900, 0.9)
	c.audit(machine, call{start: 1500, seconds: 0.6, verb: "list", path: pods, spentOn: "serialize-response-object"})
	c.error(machine+server, 2000, dialFailed)
	c.error(machine+server, 2600, "the flux capacitor is empty")
	c.etcd(machine, 3000, "apply request took too long", "took", "180ms", "prefix", "read-only range ")
	return c.events()
}

func TestEveryRunGivesTheSameIncidentsInAnyOrder(t *testing.T) {
	expectSameInAnyOrder(t, longRun, 3)
	expectSameInAnyOrder(t, oneServer, 3)
}

func TestFourteenDaysOfNoiseChangeNoLaterIncident(t *testing.T) {
	const hours = 14 * 24
	run := read(t, threeMachines)
	start := run.span().Start
	var noisy events
	for _, ev := range mildNoise("cp-9") {
		for hour := range hours {
			noisy = append(noisy, moved(ev, start.Sub(observe.MomentOf(epoch))-time.Duration(hour+1)*time.Hour))
		}
	}
	got := append(noisy, run...).diagnose(t, diagnose.Options{}).Incidents
	got = observe.Only(got, func(inc *diagnose.Incident) bool { return inc.End.After(start) })
	expectSameIncidents(t, "after noise", got, run.diagnose(t, diagnose.Options{}).Incidents)
}

func TestEtcdsClockIsLinedUpOrDoubted(t *testing.T) {
	run := read(t, oneServer)
	plain := run.diagnose(t, diagnose.Options{})
	testlog.ExpectLacks(t, fmt.Sprint(plain.ClockDoubts), "line up")
	withClock := func(ahead time.Duration) *diagnose.Result {
		skewed := slices.Clone(run)
		for i, ev := range skewed {
			if strings.HasPrefix(ev.Server, "etcd") {
				skewed[i] = moved(ev, ahead)
			}
		}
		return skewed.diagnose(t, diagnose.Options{})
	}
	inAnyOrder := func(r *diagnose.Result) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(brief(r.Incidents...), "; ")), "\n")
	}
	for ahead, words := range map[time.Duration]string{3 * time.Second: "3s ahead of", -2 * time.Second: "2s behind"} {
		skewed := withClock(ahead)
		testlog.Expect(t, words, inAnyOrder(skewed), inAnyOrder(plain))
		testlog.ExpectContains(t, fmt.Sprint(skewed.ClockDoubts), "etcd1, etcd2, etcd3 is "+words)
	}
	testlog.ExpectContains(t, fmt.Sprint(withClock(30*time.Second).ClockDoubts), "30s ahead of", "too far")
}

// Under load an agent sends trouble first. A store then lacks the healthy records of its last minutes, of one machine or of all.
func TestHealthyRecordsThatLagAreNoOutage(t *testing.T) {
	run := read(t, threeMachines)
	whole := run.diagnose(t, diagnose.Options{}).Incidents
	for _, lagging := range []string{"cp-1", "cp-2", "cp"} {
		for _, lag := range []time.Duration{time.Minute, 2 * time.Minute} {
			since := run.span().End.Add(-lag)
			arrived := events(observe.Only(run, func(ev *event.Event) bool {
				isRoutine := ev.Audit != nil && !ev.Request.Slow() && !ev.Request.Failed() || ev.Kind == parser.KindLog && ev.Level == parser.LevelInfo
				return !isRoutine || ev.Time.Before(since.UTC()) || !strings.HasPrefix(ev.Server, lagging)
			}))
			for _, inc := range arrived.diagnose(t, diagnose.Options{}).Incidents {
				isTrue := slices.ContainsFunc(whole, func(other *diagnose.Incident) bool {
					return other.Cause == inc.Cause && other.Touches(inc.Span) && other.Severity.Rank() >= inc.Severity.Rank()
				})
				if !isTrue && inc.Severity != diagnose.Notice {
					t.Errorf("%s lags by %s: %s is not in %s", lagging, lag, brief(inc), brief(whole...))
				}
			}
		}
	}
}
