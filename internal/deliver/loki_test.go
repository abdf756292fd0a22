package deliver

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

func newLokiRig(t *testing.T, loki *testloki.Loki, options ...string) *rig {
	usual := []string{"url", sinktest.Serve(t, loki.ServeHTTP), "stream_rate", "1G", "total_rate", "4G"}
	r := newRig(t, append(usual, options...)...)
	r.env.Sink = nil
	return r
}

// disorderedItems returns events from 50 to 10 minutes ago, each up to a time out of its order.
func disorderedItems(count int, disorder time.Duration) []*sink.Item {
	var batch Batch
	random, start := rand.New(rand.NewPCG(1, 1)), time.Now().Add(-50*time.Minute)
	for i, message := range numbered("m", count) {
		ev := eventOf(message)
		ev.Time = start.Add(time.Duration(i)*40*time.Minute/time.Duration(count) + time.Duration(random.Int64N(int64(disorder)))).UTC()
		batch.Add(ev, time.Now())
	}
	return AppendPending(nil, batch.Items)
}

// The events are packed under the default options, and sent under others.
func TestPackedEventsGetTheLabelsInForceWhenTheyAreSent(t *testing.T) {
	for options, want := range map[string]string{
		"labels job=new":                          "new",
		"labels job=new,$id late_after 0":         "new",
		"labels job=new total_rate 3G":            "new",
		"structured_metadata note=a":              "klogtracea",
		"stream_rate 40M total_rate 0 labels a=b": "",
	} {
		loki, items := new(testloki.Loki), disorderedItems(200, time.Second)
		before := newLokiRig(t, loki)
		before.open()
		testlog.Must(t, before.Put(t.Context(), items, false))
		before.stop()
		r := newLokiRig(t, loki, strings.Fields(options)...)
		r.env.Dir = before.env.Dir
		r.start()
		r.stop()

		unsent := make(map[string]time.Time)
		for _, item := range items {
			unsent[string(item.JSON())] = item.Time
		}
		for _, e := range loki.Entries() {
			testlog.Expect(t, options+": time", e.Time.UTC(), unsent[e.Line])
			testlog.Expect(t, options+": job and note", e.Labels["job"]+e.Metadata["note"], want)
			delete(unsent, e.Line)
		}
		testlog.Expect(t, options+": stored and unsent", [2]int{len(loki.Entries()), len(unsent)}, [2]int{len(items), 0})
	}
}

func TestExactlyWhatLokiDropsOfAPackIsKeptAsRefused(t *testing.T) {
	for _, disorder := range []time.Duration{30 * time.Second, 10 * time.Minute} {
		loki, items := &testloki.Loki{Oldest: time.Now().Add(-25 * time.Minute)}, disorderedItems(600, disorder)
		r := newLokiRig(t, loki)
		r.start()
		testlog.Must(t, r.Put(t.Context(), items, false))
		r.stop()
		refused := make(map[string]bool)
		for _, ev := range testlog.Events(t, r.rejected()) {
			refused[ev.Get("event.id")] = true
		}
		for _, item := range items {
			testlog.Expect(t, fmt.Sprint("refused, at ", item.Time), refused[string(item.ID.AppendHex(nil))], item.Time.Before(loki.Oldest))
		}
		testlog.Expect(t, "stored", len(loki.Entries()), len(items)-len(refused))
	}
}
