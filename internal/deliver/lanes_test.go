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
	"github.com/klogtrace/klogtrace/parser"
)

func auditRecord(verb string, status int, took string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","requestURI":"/api/v1/pods","verb":%q,`+
		`"responseStatus":{"code":%d},"requestReceivedTimestamp":"2026-05-12T07:00:00.000000Z","stageTimestamp":"2026-05-12T07:00:%s00000Z"}`, verb, status, took)
}

func TestTheLaneOfAnEvent(t *testing.T) {
	const header = "0512 07:00:01.000000       1 a.go:1] "
	for log, want := range map[string]sink.Lane{
		"I" + header + "plain": sink.Routine, "W" + header + "plain": sink.Trouble, "E" + header + "plain": sink.Trouble, "no header": sink.Trouble,
		"I" + header + `Trace[1]: "x" (12-May-2026 07:00:00.000) (total time: 1000ms):` + "\nTrace[1]: [1s] [1s] END": sink.Requests,
		auditRecord("get", 200, "00.1"): sink.Routine, auditRecord("get", 404, "00.1"): sink.Routine, auditRecord("watch", 200, "30.0"): sink.Routine,
		auditRecord("get", 200, "00.6"): sink.Requests, auditRecord("get", 429, "00.1"): sink.Requests,
	} {
		testlog.Expect(t, log, laneOf(sinktest.Parse(log)[0]), want)
	}
	incident := eventOf("m")
	incident.Kind = "incident"
	testlog.Expect(t, "an incident", sink.LaneOf(incident), sink.Trouble)
}

// atRate is a gate that takes a megabyte a second.
func atRate(_ context.Context, batch []*sink.Item) error {
	_, size := firstBatch(batch, 1<<30)
	time.Sleep(time.Duration(size) * time.Microsecond)
	return nil
}

func TestTroublePassesABacklogThatHasFilledTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t, "queue_limit", "400K")
		r.setGate(func(ctx context.Context, batch []*sink.Item) error {
			time.Sleep(5 * time.Second)
			return atRate(ctx, batch)
		})
		var backlog []string
		for i := 0; ; i++ {
			messages := numbered(fmt.Sprint(i, "-"), 100)
			if r.Put(t.Context(), itemsOf(messages...), false) != nil {
				break
			}
			backlog = append(backlog, messages...)
		}
		testlog.Must(t, r.Put(t.Context(), itemsAt(parser.LevelError, numbered("error", 200)...), false))
		time.Sleep(15 * time.Second)
		testlog.Expect(t, "errors stored", strings.Count(r.store.Lines(), `"level":"error"`), 200)

		time.Sleep(15 * time.Second)
		testlog.ExpectContains(t, r.said(), "delivery is behind", "lane=routine behind=30s",
			`klogtrace_queue_lane_age_seconds{lane="routine"} 30`, `klogtrace_queue_lane_age_seconds{lane="trouble"} 0`)
		time.Sleep(10 * time.Minute)
		routine := testlog.Where(testlog.Events(t, r.store.Lines()), "level", "info")
		expectMessages(t, testlog.Column(routine, "message"), backlog)
	})
}

func TestAShortBacklogAfterAnOutageIsNotCalledBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(failWith(sink.ErrUnreachable))
		r.put(numbered("m", 3000)...)
		for second := range 120 {
			if second == 60 {
				r.setGate(atRate)
			}
			time.Sleep(time.Second)
			r.Measure()
		}
		testlog.Expect(t, "stored", r.count(), 3000)
		testlog.ExpectLacks(t, r.said(), "delivery is behind")
	})
}

func TestAFailingEventHoldsUpNoOtherLaneAfterARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRig(t)
		r.setGate(failWith(sink.ErrBusy))
		testlog.Must(t, r.Put(t.Context(), itemsAt(parser.LevelError, "poison"), false))
		r.put("routine")
		r.stop()
		r.setGate(sinktest.FailOn("poison"))
		r.start()
		time.Sleep(time.Second)
		testlog.Expect(t, "stored", r.stored(), "routine")
	})
}

// A blockingStore takes no event of yesterday, and says so.
type blockingStore struct{ *sinktest.Store }

func (s blockingStore) Send(ctx context.Context, batch []*sink.Item) error {
	var others []*sink.Item
	for _, item := range batch {
		if !bytes.Contains(item.Line, []byte("yesterday")) {
			others = append(others, item)
		}
	}
	time.Sleep(400 * time.Millisecond)
	return errors.Join(s.Store.Send(ctx, others), sink.ErrEventsAtFault)
}

func TestABlockedBacklogOfAnyLengthHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.env.Sink = blockingStore{&r.store}
		r.open()
		for _, l := range r.queue.lanes {
			l.segmentBytes = 16 << 10
		}
		for _, level := range []string{parser.LevelError, parser.LevelInfo} {
			backlog := itemsAt(level, numbered("yesterday", 1000)...)
			for range 30 {
				for _, item := range backlog {
					item.Outcome = sink.Pending
				}
				testlog.Must(t, r.Put(t.Context(), backlog, false))
			}
			testlog.Must(t, r.Put(t.Context(), itemsAt(level, "today-"+level), false))
		}
		r.Start()
		defer r.stop()
		time.Sleep(15 * time.Second)
		testlog.Expect(t, "stored", r.stored(), "today-error today-info")
	})
}

func TestADividerGetsWhatCameInTwoSecondsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.env.Sink = dividingStore{&r.store}
		r.start()
		for _, message := range []string{"a", "b", "c"} {
			r.put(message)
			time.Sleep(700 * time.Millisecond)
		}
		testlog.Expect(t, "stored", r.stored(), "a b c")
		r.put("at the exit")
		began := time.Now()
		r.stop()
		testlog.Expect(t, "requests", r.store.Requests, 2)
		testlog.Expect(t, "the exit took", time.Since(began), 0)
	})
}
