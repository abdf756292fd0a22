//go:build integration

package diagnose_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

const kib, mib = 1 << 10, 1 << 20

// heapWith returns the bytes that are in use while an engine is alive.
func heapWith(engine *diagnose.Engine) int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	runtime.KeepAlive(engine)
	return int(stats.HeapAlloc)
}

// repeat makes an event tell of another request, which ends at a time.
func repeat(ev *event.Event, number int, end time.Time) *event.Event {
	ev.Time = end
	ev.Request.AuditID = strconv.Itoa(number)
	if ev.Trace != nil {
		ev.Trace.Start = end.Add(-ev.Trace.Duration)
	}
	return ev
}

func TestSixtyThousandRequestsAreCountedExactly(t *testing.T) {
	const count = 60_000
	var c cluster
	c.audit("cp-1", c.trace("cp-1", call{seconds: 7, step: txnTimedOut, status: 504, message: "Timeout: request did not complete within requested timeout"}))
	both := c.events()
	engine := diagnose.New(diagnose.Options{})
	for _, ev := range both {
		for i := range count {
			engine.Observe(repeat(ev, i, at(float64(i)/10_000)))
		}
	}
	incidents := finish(t, engine).Incidents
	testlog.Expect(t, "incidents", brief(incidents...), "etcd degraded [cp-1] 60000/60000")
	testlog.Expect(t, "their time", incidents[0].Requests.Time(), count*7*time.Second)
}

func TestEvidenceThatDoesNotFitIsSortedInAFile(t *testing.T) {
	const count = 30_000
	var c cluster
	c.audit("cp-1", c.trace("cp-1", call{seconds: 0.6}))
	observeAll := func() *diagnose.Engine {
		engine := diagnose.New(diagnose.Options{})
		for _, ev := range c.events() {
			for i := range count {
				engine.Observe(repeat(ev, i, at(float64(count-i)/200)))
			}
		}
		return engine
	}
	testlog.Expect(t, "incidents", brief(finish(t, observeAll()).Incidents...), "etcd degraded [cp-1] 30000/0")

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	_, err := observeAll().Finish()
	testlog.ExpectError(t, "without a folder", err, "set TMPDIR")
}

func TestMemoryIsFlatInAFlood(t *testing.T) {
	const perSecond, seconds = 10_000, 360
	var c cluster
	c.audit("cp-1", call{status: 429})
	ev := c.events()[0]
	engine := diagnose.New(diagnose.Options{Live: true})
	empty := heapWith(engine)
	var batch diagnose.Batch
	var peaks [seconds / 60]int // postponed requests make the heap rise and fall within each minute
	for second := range seconds {
		for i := range perSecond {
			ev.Request.Component = "client-" + strconv.Itoa(i)
			batch.Add(repeat(ev, second*perSecond+i, at(float64(second)).Add(time.Duration(i)*time.Second/perSecond)))
		}
		engine.ObserveBatch(&batch)
		engine.Advance(at(float64(second)))
		if second%5 == 0 {
			peaks[second/60] = max(peaks[second/60], (heapWith(engine)-empty)/kib)
		}
	}
	t.Logf("KiB in use in each minute: %d", peaks)
	windowFull, last := peaks[3], peaks[len(peaks)-1]
	testlog.ExpectBetween(t, "KiB in use", max(windowFull, last), 0, 8*mib/kib)
	testlog.ExpectBetween(t, "KiB more at the end", last-windowFull, -mib/kib, mib/kib)
	engine.Advance(at(seconds + 20))
	testlog.Expect(t, "failed", engine.Open()[0].Requests.Failed, perSecond*seconds)
}

func TestMemoryIsFlatOverAMonth(t *testing.T) {
	for _, live := range []bool{true, false} {
		engine := diagnose.New(diagnose.Options{Live: live})
		noise := mildNoise("cp-1")
		var afterTenDays int
		for hour := range 30 * 24 {
			since := time.Duration(hour) * time.Hour
			for _, ev := range noise {
				ev = moved(ev, since)
				if ev.Request != nil {
					ev.Request.Component = fmt.Sprint("job-", hour)
				}
				engine.Observe(ev)
			}
			engine.Advance(epoch.Add(since + time.Hour))
			if hour == 10*24 {
				afterTenDays = heapWith(engine)
			}
		}
		testlog.ExpectBetween(t, fmt.Sprint("KiB more than after ten days, live: ", live), (heapWith(engine)-afterTenDays)/kib, -1024, 256)
	}
}

func TestManySubjectsBecomeOneIncident(t *testing.T) {
	var c cluster
	for i := range 300 {
		c.audit("cp-1", call{start: float64(i), verb: "list", path: fmt.Sprintf("/apis/g%d.example.com/v1/things", i), status: 503})
	}
	result := c.diagnose(t)
	testlog.Expect(t, "incidents", len(result.Incidents)+result.Omitted["aggregated_api"], 201)
	testlog.Expect(t, "the worst", result.Incidents[0].Requests.Failed, 100)
}

// BenchmarkLive is the engine's cost for each event of a recorded run with a fault in every phase.
func BenchmarkLive(b *testing.B) {
	run := read(b, longRun).inOrder()
	for b.Loop() {
		run.follow(diagnose.New(diagnose.Options{Live: true}), run.span().Start.UTC(), run.span().End.UTC())
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(run)), "ns/event")
}
