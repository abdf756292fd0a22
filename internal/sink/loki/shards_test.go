package loki

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

func TestBusyKindsAreSpreadAndTheirRepeatsMerge(t *testing.T) {
	loki := new(testloki.Loki)
	s := openLoki(t, loki, "stream_rate", "", "total_rate", "", "late_after", "0")
	testlog.Expect(t, "trouble", s.Try(sinktest.Cluster()), "")
	for inOtherBatches := range slices.Chunk(sinktest.Cluster(), 50) {
		testlog.Expect(t, "trouble", s.Try(inOtherBatches), "")
	}
	testlog.Expect(t, "entries", len(loki.Entries()), len(sinktest.Cluster()))
	shards := make(map[string]bool)
	for _, e := range loki.Entries() {
		if shard := e.Labels["shard"]; shard != "" {
			shards[e.Labels["kind"]+"/"+e.Labels["level"]+"/"+shard] = true
		}
	}
	testlog.Expect(t, "streams with a shard", strings.Join(slices.Sorted(maps.Keys(shards)), " "),
		"log/info/0 log/info/1 log/info/2 log/info/3 trace/info/0 trace/info/1 trace/info/2 trace/info/3")
}

func TestShardsFollowFromTheRates(t *testing.T) {
	for options, want := range map[string]int{
		"stream_rate 0 total_rate 4M": 1, "stream_rate 1M total_rate 0": 8, "stream_rate 1M total_rate 1K": 1, "stream_rate 1M total_rate 4M": 4,
		"stream_rate 1M total_rate 1G": 32, "stream_rate 1M total_rate 4M labels shard=mine": 1,
	} {
		testlog.Expect(t, options, openLoki(t, new(testloki.Loki), strings.Fields(options)...).Sink.(*lokiSink).labeller.shards, want)
	}
}

func TestAnEventThatIsTooNewWaitsAndHoldsUpNoOtherStream(t *testing.T) {
	loki, batch := &testloki.Loki{Newest: time.Now().Add(10 * time.Minute)}, aged(-time.Hour, 0, time.Hour, 2*time.Hour)
	s := openLoki(t, loki)
	sinktest.ExpectKind(t, s.Send(t.Context(), batch), sink.ErrEventsAtFault)
	testlog.Expect(t, "outcomes", batch.Outcomes(), "PAAA")
}

func TestAPanicInAPushReachesTheCallerWithItsPlace(t *testing.T) {
	defer func() { testlog.ExpectContains(t, fmt.Sprint(recover()), "boom", "shards_test.go") }()
	inParallel(make([]*stream, 9), func(*stream) error { panic("boom") })
}
