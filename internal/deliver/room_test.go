package deliver

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func refuseBad(item *sink.Item) (sink.Outcome, bool) {
	if bytes.Contains(item.Line, []byte(`"message":"bad`)) {
		return sink.Refused, false
	}
	return sink.Accepted, true
}

// rejected returns the lines of the files of refused events, oldest first.
func (r *rig) rejected() (lines string) {
	paths, err := filepath.Glob(r.env.Dir.Path("rejected*"))
	testlog.Must(r.t, err)
	for _, path := range paths {
		lines += testlog.ReadFile(r.t, path)
	}
	return lines
}

func (r *rig) lost(reason lossReason) (events int) {
	_, after, _ := strings.Cut(r.said(), fmt.Sprintf("klogtrace_lost_events_total{reason=%q} ", reason))
	_, err := fmt.Sscan(after, &events)
	testlog.Must(r.t, err)
	return events
}

func TestRefusedEventsAreAllKeptWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "queue_limit", "4M")
		r.store.Decide = refuseBad
		r.start()
		defer r.stop()
		messages := numbered("bad", 4000)
		r.put(messages...)
		time.Sleep(time.Second)
		expectMessages(t, testlog.Column(testlog.Events(t, r.rejected()), "event.message"), messages)
		testlog.ExpectContains(t, r.said(), "klogtrace_refused_events_total 4000\n", fmt.Sprintf("klogtrace_queue_bytes %d\n", len(r.rejected())))
		testlog.Expect(t, "lost", r.lost(noRoom), 0)
	})
}

func TestTheOldestRefusedEventsGiveWayAndAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "queue_limit", "64K")
		r.store.Decide = refuseBad
		r.start()
		defer r.stop()
		bad := numbered("bad", 300)
		for i := range bad {
			r.put(bad[i], fmt.Sprint("good", i))
			time.Sleep(time.Second)
		}
		testlog.Expect(t, "stored", r.count(), 300)
		expectMessages(t, testlog.Column(testlog.Events(t, r.rejected()), "event.message"), bad[r.lost(noRoom):])
		if kept := len(r.rejected()); kept < 44<<10 || kept > 64<<10 {
			t.Errorf("%d bytes of refused events are kept under a limit of 64K", kept)
		}
		testlog.ExpectContains(t, r.said(), "the oldest refused or parked events are dropped")
	})
}

func TestWithoutAQueueRefusedEventsAreBoundedToo(t *testing.T) {
	r := newRig(t, "queue_limit", "0")
	r.store.Decide = refuseBad
	r.open()
	defer r.stop()
	r.direct.diskLimit = 16 << 10
	bad := numbered("bad", 100)
	for _, message := range bad {
		r.put(message)
	}
	expectMessages(t, testlog.Column(testlog.Events(t, r.rejected()), "event.message"), bad[r.lost(noRoom):])
	testlog.ExpectBetween(t, "bytes kept", len(r.rejected()), 13<<10, 17<<10)
}

// fillDisk puts events with the target down until the disk is full, and returns how many it took.
func (r *rig) fillDisk(messages []string) (taken int) {
	r.env.Dir.Allow = testlog.DiskOf(r.t, r.cfg.StateDir, 128<<10)
	r.setGate(failWith(sink.ErrBusy))
	for batch := range slices.Chunk(messages, 20) {
		if err := r.Put(r.t.Context(), itemsOf(batch...), false); err != nil {
			testlog.ExpectContains(r.t, err.Error(), "no space left")
			return taken
		}
		taken += len(batch)
	}
	r.t.Fatalf("%d events did not fill the disk", taken)
	return 0
}

func TestAFullDiskDrainsAndKeepsItsRefusals(t *testing.T) {
	for name, isBad := range map[string]func(i int) bool{
		"the oldest":           func(i int) bool { return i < 100 },
		"some in each segment": func(i int) bool { return i%20 == 0 },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.store.Decide = refuseBad
			r.open()
			r.queue.lanes[2].segmentBytes = 16 << 10
			r.Start()
			defer r.stop()
			messages := numbered("m", 5000)
			for i := range messages {
				if isBad(i) {
					messages[i] = "bad " + messages[i]
				}
			}
			taken := r.fillDisk(messages)
			r.setGate(nil)
			time.Sleep(time.Second)
			for r.Put(t.Context(), itemsOf(numbered("new", 20)...), false) != nil {
				time.Sleep(time.Second)
			}
			time.Sleep(time.Second)
			testlog.Expect(t, name+": stored or kept", r.count()+strings.Count(r.rejected(), "\n"), taken+20)
			testlog.Expect(t, name+": files left", len(r.segments()), 0)
		})
	}
}

func TestADiskFullOfRefusalsTakesNewEventsAndAccountsForTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.store.Decide = refuseBad
		r.start()
		taken := r.fillDisk(numbered("bad", 5000))
		r.setGate(nil)
		time.Sleep(time.Second)
		for r.Put(t.Context(), itemsOf(numbered("new", 40)...), false) != nil {
			time.Sleep(time.Second)
		}
		time.Sleep(time.Second)
		r.stop()
		testlog.Expect(t, "stored", r.count(), 40)
		testlog.Expect(t, "kept or counted", strings.Count(r.rejected(), "\n")+r.lost(noRoom), taken)
	})
}

func TestParkedEventsAreDroppedOnlyWhenTheQueueIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, "queue_limit", "8K")
		r.setGate(sinktest.FailOn("poison"))
		good := numbered("good", 100)
		for i, poison := range numbered("poison", 100) {
			for r.Put(t.Context(), itemsOf(poison, good[i]), false) != nil {
				time.Sleep(time.Second)
			}
			time.Sleep(10 * time.Second)
			if i == 20 {
				testlog.Expect(t, "dropped while there is room", r.lost(noRoom), 0)
			}
		}
		testlog.Expect(t, "the others", r.count(), 100)
		r.setGate(nil)
		time.Sleep(2 * time.Minute)
		testlog.Expect(t, "stored or counted", r.count()+r.lost(noRoom), 200)
	})
}

func TestALossBetweenTwoRunsIsCountedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(path string, firstEnd int64) error
		lost   int
	}{
		"cut inside a record": {func(path string, firstEnd int64) error { return os.Truncate(path, firstEnd+20) }, 3},
		"cut between records": {os.Truncate, 3},
		"emptied":             {func(path string, _ int64) error { return os.Truncate(path, 0) }, 5},
		"removed":             {func(path string, _ int64) error { return os.Remove(path) }, 5},
		"its directory":       {func(path string, _ int64) error { return os.RemoveAll(filepath.Dir(path)) }, 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.open()
			r.put("a", "b")
			path := r.segments()[0]
			firstEnd := len(testlog.ReadFile(t, path))
			r.put("c", "d", "e")
			r.stop()
			testlog.Must(t, c.damage(path, int64(firstEnd)))
			for range 2 {
				r.start()
				r.stop()
			}
			testlog.Expect(t, name+": stored and lost", [2]int{r.count(), r.lost(damaged)}, [2]int{5 - c.lost, c.lost})
			testlog.ExpectContains(t, r.said(), fmt.Sprintf("queued events are lost, as their file was cut, damaged or removed (events=%d ", c.lost))
		})
	}
}

func TestALossWhileRunningIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.open()
		r.put("a", "b")
		r.stop()
		r.open()
		testlog.Must(t, os.Remove(r.segments()[0]))
		r.Start()
		r.stop()
		testlog.Expect(t, "lost", r.lost(damaged), 2)
	})
}

// A choosyStore has a form only for messages that start with "trace".
type choosyStore struct{ *sinktest.Store }

func (choosyStore) Takes(item *sink.Item) bool { return bytes.Contains(item.Line, []byte(`"trace`)) }

func TestWhatANewSinkHasNoFormForIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.open()
		r.put("trace 1", "queued for the old sink")
		r.stop()
		r.env.Sink = choosyStore{&r.store}
		r.store.Decide = func(item *sink.Item) (sink.Outcome, bool) {
			if (choosyStore{}).Takes(item) {
				return sink.Accepted, true
			}
			return sink.Skipped, false
		}
		r.start()
		r.put("trace 2", "never wanted")
		r.stop()
		testlog.Expect(t, "stored", r.stored(), "trace 1 trace 2")
		testlog.Expect(t, "kept", testlog.Column(testlog.Events(t, r.rejected()), "event.message"), "queued for the old sink")
		testlog.ExpectContains(t, r.said(), "queued for another sink", "klogtrace_skipped_events_total 2\n", "klogtrace_refused_events_total 1\n")
	})
}

func TestAnAdoptedDirectoryGivesAllItsEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := newRig(t)
		old.store.Decide = refuseBad
		old.start()
		old.put("bad")
		time.Sleep(time.Second)
		old.setGate(failWith(sink.ErrBusy))
		old.put("routine")
		testlog.Must(t, old.Put(t.Context(), itemsAt("error", "trouble"), false))
		old.stop()

		r := newRig(t)
		r.open()
		r.put("own")
		testlog.Must(t, r.Adopt(old.env.Dir))
		r.stop()
		r.start()
		r.stop()
		testlog.Expect(t, "stored", r.stored(), "trouble own routine")
		testlog.Expect(t, "kept", testlog.Column(testlog.Events(t, r.rejected()), "event.message"), "bad")
		testlog.Expect(t, "lost", r.lost(damaged), 0)
	})
}
