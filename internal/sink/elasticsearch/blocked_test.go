package elasticsearch

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestOnlyABlockedIndexOfAnotherDayIsTheFaultOfItsEvents(t *testing.T) {
	const blocked = `{"errors":true,"items":[{"create":{"status":403,"error":{"type":"cluster_block_exception"}}}]}`
	rec, now := newRecorder(http.StatusOK, 0), time.Now().UTC()
	stores := rec.answers["POST"]
	rec.answers["POST"] = sinktest.Answer(http.StatusOK, blocked)
	s := rec.open(t, "", "logstash_format", "on")
	sinktest.ExpectOtherKind(t, s.Send(t.Context(), sinktest.Batch{}.At(now, "today")), sink.ErrEventsAtFault)
	sinktest.ExpectKind(t, s.Send(t.Context(), sinktest.Batch{}.At(now.AddDate(0, 0, -1), "first")), sink.ErrEventsAtFault)

	rec.mu.Lock()
	rec.answers["POST"] = stores
	rec.mu.Unlock()
	batch := sinktest.Batch{}.At(now.AddDate(0, 0, -1), "held back").At(now, "today")
	sinktest.ExpectKind(t, s.Send(t.Context(), batch), sink.ErrEventsAtFault)
	testlog.Expect(t, "outcomes", batch.Outcomes(), "PA")
	testlog.Expect(t, "times that it was sent", strings.Count(rec.requests, "held back"), 0)
}
