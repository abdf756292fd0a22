package deliver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestAnEventThatAlwaysFailsDelaysNoOtherByFifteenSeconds(t *testing.T) {
	for _, others := range []int{1, 2, 5000} {
		for _, alone := range []time.Duration{0, time.Hour} {
			synctest.Test(t, func(t *testing.T) {
				r := startRig(t)
				r.setGate(sinktest.FailOn("poison"))
				r.put("poison")
				time.Sleep(alone)
				r.put(numbered("m", others)...)
				time.Sleep(15 * time.Second)
				testlog.Expect(t, "stored", r.count(), others)
				testlog.ExpectContains(t, r.said(), "klogtrace_parked_events 1\n", "events are parked", "(events=1)", "403 Forbidden")

				r.stop()
				r.start()
				r.put("after the restart")
				time.Sleep(time.Hour)
				r.setGate(nil)
				time.Sleep(time.Minute)
				testlog.Expect(t, "all, once", r.count(), others+2)
				testlog.ExpectContains(t, r.said(), "klogtrace_queue_events 0\n")
			})
		}
	}
}

func TestManyFailingEventsAmongOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(sinktest.FailOn("poison"))
		messages := numbered("m", 4000)
		for i := 0; i < len(messages); i += 20 {
			messages[i] = "poison " + messages[i]
		}
		r.put(messages...)
		time.Sleep(15 * time.Second)
		testlog.Expect(t, "stored", r.count(), 3800)
	})
}

func TestABlockedIndexHoldsUpNoOtherAndIsNotHammered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.store.Decide = func(item *sink.Item) (sink.Outcome, bool) {
			if bytes.Contains(item.Line, []byte("yesterday")) {
				return sink.Pending, false
			}
			return sink.Accepted, true
		}
		r.start()
		r.put(numbered("yesterday", 10_000)...)
		r.put("today 1", "today 2")
		time.Sleep(15 * time.Second)
		r.stop()
		testlog.ExpectContains(t, r.stored(), "today 1", "today 2")
		testlog.ExpectBetween(t, "requests", r.store.Requests, 1, 500)
		r.store.Decide = nil
		before := r.count()
		r.start()
		time.Sleep(time.Second)
		r.stop()
		testlog.Expect(t, "once it is mended", r.count()-before, 10_000)
	})
}

func TestAFaultOfTheTargetParksNothing(t *testing.T) {
	for _, err := range []error{errors.New("400 from a proxy"), sink.ErrUnreachable, sink.ErrBusy, sink.ErrTooLarge} {
		synctest.Test(t, func(t *testing.T) {
			r := startRig(t)
			r.setGate(failWith(err))
			r.put(numbered("m", 5000)...)
			time.Sleep(10 * time.Minute)
			testlog.ExpectContains(t, r.said(), "klogtrace_parked_events 0\n", "klogtrace_refused_events_total 0\n")
			var largest int
			r.setGate(func(_ context.Context, batch []*sink.Item) error {
				largest = max(largest, len(batch))
				time.Sleep(10 * time.Millisecond)
				return nil
			})
			time.Sleep(12 * time.Second)
			r.stop()
			testlog.Expect(t, "stored", r.count(), 5000)
			testlog.ExpectBetween(t, "the largest batch", largest, 700, 5000)
		})
	}
}

func TestABatchShrinksToWhatTheTargetTakes(t *testing.T) {
	for _, err := range []error{sink.ErrTooLarge, sink.ErrBusy} {
		synctest.Test(t, func(t *testing.T) {
			r := startRig(t)
			r.setGate(func(_ context.Context, batch []*sink.Item) error {
				if len(batch) > 100 {
					return err
				}
				return nil
			})
			messages := numbered("m", 5000)
			r.put(messages...)
			time.Sleep(time.Minute)
			expectMessages(t, r.stored(), messages)
		})
	}
}

type dividingStore struct{ *sinktest.Store }

func (dividingStore) BatchBytes() int { return 2 << 20 }

func (dividingStore) GroupOf(*sink.Item) int64 { return 0 }

func TestOnlyASinkThatDividesBatchesGetsLargeOnes(t *testing.T) {
	for divides, want := range map[bool]int{false: 3, true: 1} {
		r := newRig(t, "queue_limit", "0")
		if divides {
			r.env.Sink = dividingStore{&r.store}
		}
		r.start()
		large := strings.Repeat("x", largestBatch*2/3)
		r.put("a"+large, "b"+large, "c"+large)
		r.stop()
		testlog.Expect(t, "stored", r.count(), 3)
		testlog.Expect(t, "batches", r.store.Requests, want)
	}
}

func TestATargetThatAsksForAPauseGetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(failWith(&sink.BusyError{Wait: time.Minute}))
		r.put("a")
		synctest.Wait()
		r.setGate(nil)
		r.put("b")
		time.Sleep(59 * time.Second)
		testlog.Expect(t, "during the pause", r.stored(), "")
		time.Sleep(2 * time.Second)
		testlog.Expect(t, "after it", r.stored(), "a b")
	})
}

func TestDirectDeliveryFailsAtOnceAfterTwoTimeouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, "queue_limit", "0")
		r.setGate(sinktest.Silent)
		var took []time.Duration
		for range 4 {
			began := time.Now()
			if err := r.Put(t.Context(), itemsOf("a"), false); !errors.Is(err, sink.ErrUnreachable) {
				t.Errorf("got %v, want %v", err, sink.ErrUnreachable)
			}
			took = append(took, time.Since(began))
		}
		testlog.Expect(t, "waits", fmt.Sprint(took), "[10s 10s 0s 0s]")
		r.setGate(nil)
		time.Sleep(30 * time.Second)
		r.put("a")
		testlog.Expect(t, "stored", r.stored(), "a")
	})
}
