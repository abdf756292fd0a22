package deliver

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func (r *rig) segments() []string {
	paths, err := filepath.Glob(filepath.Join(r.cfg.StateDir, "*", "0*"))
	testlog.Must(r.t, err)
	return paths
}

func TestAPutNeverWaitsForTheTarget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(silent)
		began := time.Now()
		messages := numbered("m", 9000)
		r.put(messages[:1]...)
		synctest.Wait()
		r.put(messages[1:]...)
		testlog.Expect(t, "waited", time.Since(began), 0)

		time.Sleep(10 * time.Minute)
		testlog.ExpectContains(t, r.said(), "klogtrace_queue_events 9000\n", "klogtrace_queue_oldest_event_age_seconds 600\n", "klogtrace_parked_events 0\n")
		r.setGate(nil)
		time.Sleep(20 * time.Second)
		expectMessages(t, r.stored(), messages)
		testlog.Expect(t, "files left", len(r.segments()), 0)
		testlog.ExpectContains(t, r.said(), "delivery works again", "klogtrace_queue_bytes 0\n", "klogtrace_queue_oldest_event_age_seconds 0\n")
		testlog.Expect(t, "times that retries are 0", strings.Count(r.said(), "klogtrace_retries_total 0\n"), 0)
	})
}

func TestAFullQueueRefusesAndDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, "queue_limit", "8K")
		r.setGate(failWith(sinktest.ErrDown))
		taken := 0
		var err error
		for _, message := range numbered("m", 1000) {
			if err = r.Put(t.Context(), itemsOf(message), false); err != nil {
				break
			}
			taken++
		}
		testlog.ExpectContains(t, err.Error(), "queue_limit")
		testlog.ExpectBetween(t, "bytes of routine events", r.queue.usage().total(), 6<<10, 7<<10)
		time.Sleep(time.Minute)
		r.setGate(nil)
		time.Sleep(10 * time.Second)
		r.put(numbered("larger than the limit", 500)...)
		time.Sleep(time.Second)
		testlog.Expect(t, "stored", r.count(), taken+500)
	})
}

func TestWhatIsSentIsNotRepeatedAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(failWith(sinktest.ErrDown))
		r.put(numbered("a", 1500)...)
		r.put(numbered("b", 1500)...)
		r.stop()
		r.setGate(func(_ context.Context, batch []*sink.Item) error {
			if bytes.Contains(batch[0].Line, []byte(`"message":"b`)) {
				return sink.ErrBusy
			}
			return nil
		})
		r.start()
		r.stop()
		testlog.ExpectContains(t, r.said(), "events wait in state_dir", "(events=3000)", "events from before the start")
		r.setGate(nil)
		r.cfg.QueueLimit = 0 // a queue that is turned off is still drained
		r.start()
		r.stop()
		testlog.Expect(t, "stored", r.count(), 3000)
	})
}

func TestAQueueCutAtAnyByteGivesItsWholeRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(failWith(sink.ErrBusy))
		r.put("a", "b")
		firstEnd := len(testlog.ReadFile(t, r.segments()[0]))
		r.put("c")
		path := r.segments()[0]
		whole := testlog.ReadFile(t, path)
		r.stop()
		r.setGate(nil)
		testlog.Must(t, os.Remove(r.env.Dir.Path("queue.count"))) // a kill inside a write comes before its count
		for size := range len(whole) + 1 {
			testlog.Must(t, os.WriteFile(path, []byte(whole[:size]), 0o600))
			before := r.count()
			r.start()
			r.put("new")
			r.stop()
			want := 1 + 2*min(size/firstEnd, 1) + size/len(whole)
			testlog.Expect(t, "events and files", [2]int{r.count() - before, len(r.segments())}, [2]int{want, 0})
		}
		testlog.Expect(t, "lost", r.lost(damaged), 0)
	})
}

func TestDamageInTheQueueIsReportedAndCostsOneRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(failWith(sink.ErrBusy))
		r.put("first")
		r.put("second")
		r.put("third")
		path := r.segments()[0]
		r.stop()
		testlog.Must(t, os.WriteFile(path, []byte(strings.Replace(testlog.ReadFile(t, path), "second", "sec0nd", 1)), 0o600))
		r.setGate(nil)
		r.start()
		r.stop()
		testlog.Expect(t, "stored", r.stored(), "first third")
		testlog.ExpectContains(t, r.said(), "are lost", "(events=1 ", "is damaged", path)
	})
}

func TestExit(t *testing.T) {
	slow := func(ctx context.Context, _ []*sink.Item) error {
		select {
		case <-time.After(3 * time.Second):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for name, c := range map[string]struct {
		gate        func(context.Context, []*sink.Item) error
		before      time.Duration
		events      int
		least, most time.Duration
		allStored   bool
	}{
		"a slow target":           {slow, 0, 2500, 6 * time.Second, 10 * time.Second, true},
		"more than the time":      {slow, 0, 10_000, 14 * time.Second, 15 * time.Second, false},
		"a refused connection":    {failWith(sink.ErrUnreachable), 0, 1, 0, 2100 * time.Millisecond, false},
		"silent for a minute":     {silent, time.Minute, 1, 0, 2 * time.Second, false},
		"silent from the exit on": {silent, 0, 1, 0, 10100 * time.Millisecond, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := startRig(t, "exit_timeout", "14s")
			r.setGate(c.gate)
			r.put(numbered("m", c.events)...)
			time.Sleep(c.before)
			began := time.Now()
			r.stop()
			if took := time.Since(began); took < c.least || took > c.most {
				t.Errorf("%s: the exit took %v", name, took)
			}
			if (r.count() == c.events) != c.allStored {
				t.Errorf("%s: %d of %d are stored at the exit", name, r.count(), c.events)
			}
			r.setGate(nil)
			r.start()
			r.stop()
			testlog.ExpectBetween(t, name+": after the next start", r.count(), c.events, c.events+2000)
		})
	}
}

func TestAPanicInTheSinkDoesNotEndTheSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(func(context.Context, []*sink.Item) error { panic("boom") })
		r.put("a")
		synctest.Wait()
		r.setGate(nil)
		time.Sleep(time.Second)
		testlog.Expect(t, "stored", r.stored(), "a")
		testlog.ExpectContains(t, r.said(), "boom", "klogtrace_internal_errors_total 1\n")
	})
}
