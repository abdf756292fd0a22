package loki

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

func TestPushesWaitForTheirStreamAndForAllOthers(t *testing.T) {
	p, now := newPace(&config.Loki{StreamRate: 1000, TotalRate: 4000}), time.Now()
	testlog.Expect(t, "bytes of a push", p.pushBytes(now), 375)
	var starts []string
	for _, stream := range []string{"a", "b", "a", "c", "d"} {
		starts = append(starts, p.reserve(stream, 1000, now).Sub(now).String())
	}
	testlog.Expect(t, "starts", strings.Join(starts, " "), "0s 0s 1s 250ms 500ms")
	later := now.Add(time.Minute)
	testlog.Expect(t, "after a quiet minute", p.reserve("a", 1000, later), later)
	testlog.Expect(t, "streams remembered", len(p.streamFreeAt), 1)
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	batch := aged(0, 0)
	err := openLoki(t, new(testloki.Loki), "total_rate", "1").Send(ctx, batch)
	sinktest.ExpectKind(t, err, sink.ErrBusy)
	testlog.Expect(t, "outcomes", batch.Outcomes(), "AP")
}

func TestPushesShrinkToTheTenantsBurst(t *testing.T) {
	loki, batch := &testloki.Loki{Burst: 10_000}, sinktest.Cluster()
	s := openLoki(t, loki)
	for tries := 0; len(batch.Pending()) > 0 && tries < 6; tries++ {
		if err := s.Send(t.Context(), batch.Pending()); err != nil {
			sinktest.ExpectKind(t, err, sink.ErrBusy)
		}
	}
	testlog.Expect(t, "stored", len(loki.Entries()), len(batch))
	p := s.Sink.(*lokiSink).pace
	testlog.Expect(t, "bytes of a push later on", p.pushBytes(time.Now().Add(5*time.Minute)), largestPush)
}

func TestPushesShrinkToABurstThatIsBelowTheRate(t *testing.T) {
	batch, s := sinktest.Cluster(), openLoki(t, &testloki.Loki{Burst: 10_000, Rate: 30_000})
	for tries := 0; len(batch.Pending()) > 0 && tries < 6; tries++ {
		s.Try(batch)
	}
	testlog.Expect(t, "events left", len(batch.Pending()), 0)
}

func TestAnEventOverTheBurstDoesNotMakeOthersWait(t *testing.T) {
	err := openLoki(t, &testloki.Loki{Burst: 10}).Send(t.Context(), aged(0))
	sinktest.ExpectOtherKind(t, err, sink.ErrBusy)
}
