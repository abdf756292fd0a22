package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestHalfBlockExpires(t *testing.T) {
	r := newRig(t)
	first, _ := halvesOf("1")
	_, second := halvesOf("2")
	r.flush(Done, first, second)
	r.wait(4 * time.Second)
	r.expect("problem", "")
	r.wait(time.Second)
	r.expect("problem", "incomplete no_header")
	r.flush(Done, first)
	r.wait(time.Minute)
	r.expect("problem", "incomplete no_header")
}

func TestAgeingPausesWhileARetryIsAwaited(t *testing.T) {
	r := newRig(t)
	first, second := halvesOf("1")
	r.flush(Done, first)
	r.store.Down = true
	r.flush(Retry, testlog.Chunk(9, head+"x"))
	r.store.Down = false
	r.wait(50 * time.Minute)
	r.flush(Done, second)
	r.expect("trace.number", "1")
	r.expect("problem", "")

	first, _ = halvesOf("2")
	r.flush(Done, first)
	r.wait(9 * time.Minute)
	r.expect("trace.number", "1")
	r.wait(time.Minute) // the awaited chunk is given up
	r.wait(5 * time.Second)
	r.expect("trace.number", "1 2")
}

func TestFragmentExpiresAfterAnHourRegardless(t *testing.T) {
	r := newRig(t)
	first, _ := halvesOf("1")
	r.flush(Done, first)
	for range 6 {
		r.expect("problem", "")
		r.store.Down = true
		r.flush(Retry, testlog.Chunk(9, head+"x"))
		r.store.Down = false
		r.wait(10 * time.Minute)
	}
	r.expect("problem", "incomplete")
}

func TestClosedEntryStaysUntilAccepted(t *testing.T) {
	r := newRig(t)
	first, second := halvesOf("1")
	r.flush(Done, first)
	r.store.Down = true
	r.flush(Done, second) // it has no event of its own
	for range 600 {
		r.wait(time.Second)
	}
	r.store.Down = false
	r.wait(10 * time.Second)
	r.flush(Done, second)
	r.Close()
	r.expect("trace.number", "1")
	testlog.ExpectContains(t, r.log.String(), "the target is down", "more like it", "delivery works again")
	sinktest.ExpectWithin(t, "lines logged in ten minutes", strings.Count(r.log.String(), "\n"), 1, 12)
}

func TestPartlyAcceptedChunkResumes(t *testing.T) {
	r := newRig(t)
	lines := testlog.Lines(testlog.ClusterB)
	chunk, accepted := testlog.Chunk(0, lines...), 0
	r.store.Decide = func(*sink.Item) (sink.Outcome, bool) {
		if accepted++; accepted%3 == 0 {
			return sink.Accepted, true
		}
		return sink.Pending, false
	}
	retries := 0
	for ; r.Flush(t.Context(), "tag", chunk) == Retry; retries++ {
		continue
	}
	r.store.Decide = nil
	r.Close()
	testlog.ExpectSame(t, r.events(), throughPlugin(t, [][]byte{chunk}))
	testlog.ExpectContains(t, string(r.metrics.Text()), `klogtrace_events_total{kind="trace",level="info"} 23`, "klogtrace_stalls_total 4\n",
		"klogtrace_sent_events_total 197\n", fmt.Sprintf("klogtrace_retries_total %d\n", retries))
}

func TestDamagedChunk(t *testing.T) {
	r := newRig(t)
	chunk := testlog.Chunk(0, head+"a", head+"b")
	chunk = chunk[:len(chunk)-1]
	r.store.Down = true
	r.flush(Retry, chunk)
	r.store.Down = false
	r.flush(Damaged, chunk)
	r.expect("message", "a")
	testlog.ExpectContains(t, r.log.String()+string(r.metrics.Text()), "damaged at byte", "after 1 records", "klogtrace_damaged_chunks_total 1\n")
}

func TestRecordWithoutText(t *testing.T) {
	record := testlog.Record(testlog.ReadAt, testlog.Map{"cpu", 0.5})
	events := throughPlugin(t, [][]byte{slices.Concat(record, record, testlog.Chunk(0, "", " \t"))})
	testlog.Expect(t, "events", testlog.Column(events, "problem")+testlog.Column(events, "record.cpu"), "no_text no_text0.5 0.5")
	if id := events[0].Get("id"); id == events[1].Get("id") {
		t.Errorf("both have the id %s", id)
	}
}

func TestFiltersComeAfterMetricsAndStalls(t *testing.T) {
	for options, want := range map[string]int{
		"kinds stall": 4, "kinds trace,version": 24, "exclude_kinds stall,api_added": 135, "min_level warning": 40, "min_level error": 3,
		"kinds trace min_duration 1s": 3, "min_duration 1h": 174,
	} {
		r := newRig(t, strings.Fields(options)...)
		r.flush(Done, testlog.Chunks(testlog.Lines(testlog.ClusterB), 7)...)
		r.Close()
		testlog.Expect(t, options, [2]int{len(r.events()), len(throughStream(t, testlog.Read(testlog.ClusterB), strings.Fields(options)...))}, [2]int{want, want})
		testlog.ExpectContains(t, string(r.metrics.Text()), "klogtrace_stalls_total 4\n", fmt.Sprintf("klogtrace_filtered_events_total %d\n", 197-want))
	}
}

func TestConcurrentFlushes(t *testing.T) {
	lines := testlog.NewGenerator(1, false).Lines(3000)
	// No block is longer than a chunk, so none is cut twice.
	chunks := testlog.Chunks(lines, 20)
	r := newRig(t, "state_dir", t.TempDir())
	sends := 0
	r.store.Decide = func(*sink.Item) (sink.Outcome, bool) {
		if sends++; sends%50 == 0 {
			return sink.Pending, false
		}
		return sink.Accepted, true
	}
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for i := worker; i < len(chunks); i += 4 {
				for r.Flush(t.Context(), "tag", chunks[i]) == Retry {
					continue
				}
			}
		})
	}
	for range 100 {
		r.Tick(t.Context())
	}
	workers.Wait()
	r.store.Decide = nil
	r.Close()
	testlog.ExpectSame(t, testlog.Entries(r.events()), testlog.Entries(throughStream(t, testlog.Join(lines))), "id")
}

func TestExitWithoutStateDirSaysWhatIsLost(t *testing.T) {
	r := newRig(t)
	first, _ := halvesOf("1")
	r.flush(Done, first)
	r.store.Down = true
	r.Close()
	testlog.ExpectContains(t, r.log.String(), "held events are lost", "(events=1)")
}

func TestAFailingEventHoldsUpNoOtherInDirectDelivery(t *testing.T) {
	r := newRig(t)
	r.store.Gate = sinktest.FailOn("Trace[1]")
	r.cfg.KeepRaw = true
	block := blockOf("1")
	r.flush(Done, testlog.Chunk(0, head+"a", block[0], block[1]))
	cut := testlog.Chunk(3, block[2], block[3], head+"b")
	r.flush(Retry, cut)
	r.flush(Done, cut, testlog.Chunk(9, head+"c"))
	r.expect("message", "a b c")

	whole := testlog.Chunk(10, head+"d", head+"Trace[1] is named", head+"e")
	r.flush(Retry, whole, whole)
	testlog.Expect(t, "the others of its chunk", len(r.events()), 5)
	r.store.Gate = nil
	r.flush(Done, whole)
	r.wait(10 * time.Second)
	testlog.Expect(t, "all, once", len(r.events()), 7)
}

func TestAChunkThatAlwaysFailsDoesNotStopTheClock(t *testing.T) {
	r := newRig(t)
	r.store.Gate = sinktest.FailOn("poison")
	poison := testlog.Chunk(9, head+"poison")
	first, _ := halvesOf("1")
	r.flush(Retry, poison)
	r.flush(Done, first)
	r.flush(Retry, poison, poison)
	r.wait(5 * time.Second)
	r.expect("problem", "incomplete")
}

func TestAPanicOutsideTheStagesIsCountedAndLosesNothing(t *testing.T) {
	r := newRig(t)
	first, second := halvesOf("1")
	r.flush(Done, first)
	r.store.Gate = func(context.Context, []*sink.Item) error { panic("boom") }
	r.flush(Retry, second)
	r.store.Gate = nil
	r.flush(Done, second)
	r.wait(time.Second)
	r.expect("trace.number", "1")
	testlog.ExpectContains(t, r.log.String()+string(r.metrics.Text()), "internal error", "boom", "klogtrace_internal_errors_total 1\n")
}

func TestAPlanThatIsNotCommittedChangesNothing(t *testing.T) {
	r := newRig(t)
	value := testlog.Chunks([]string{head + `"m" k=<`, "\ta", " >", head + "after"}, 2)
	r.flush(Done, value[0])
	before := string(r.metrics.Text())
	sp := r.takeSplitter()
	sp.load(event.Hash("tag", value[1]), "tag", value[1])
	p := sp.split(r.sight(sp.id), 0)
	testlog.Expect(t, "metrics", string(r.metrics.Text()), before)

	r.flush(Done, value[1])
	_, err := r.commit(p)
	testlog.Expect(t, "the late commit", err, errOutdated)
	r.expect("message", "m after")
	r.expect("problem", " ")
}
