package diagnose

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/request"
	"github.com/klogtrace/klogtrace/parser"
)

// burstSpans returns the spans of three minutes of dense trouble, with a few long pauses.
func burstSpans(seed uint64, longest time.Duration) (spans []observe.Span) {
	random := rand.New(rand.NewPCG(seed, 0))
	at := observe.SpanOfStep(3000).Start
	for range 2000 {
		at = at.Add(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		if random.IntN(500) == 0 {
			at = at.Add(time.Duration(random.Int64N(int64(time.Minute))))
		}
		spans = append(spans, observe.Span{Start: at, End: at.Add(time.Duration(random.Int64N(int64(longest) + 1)))})
	}
	return spans
}

func expectThinned[Item observe.Timed](t *testing.T, before []observe.Span, after []Item, gap time.Duration, countOf func(Item) int) {
	t.Helper()
	count := 0
	for _, item := range after {
		count += countOf(item)
	}
	if count != len(before) || len(after) > len(before)/10 {
		t.Errorf("%d became %d that count for %d", len(before), len(after), count)
	}
	want, got := observe.Runs(before, gap), observe.Runs(after, gap)
	if !slices.EqualFunc(want, got, func(a observe.Run[observe.Span], b observe.Run[Item]) bool { return a.Span == b.Span }) {
		t.Errorf("%d runs from %v became %d from %v", len(want), want[0].Span, len(got), got[0].Span)
	}
}

func TestThinningKeepsCountsAndRuns(t *testing.T) {
	later := observe.SpanOfStep(6000)
	for seed := range uint64(20) {
		slow := seed%2 == 0
		var w window
		requests, lines := burstSpans(seed, map[bool]time.Duration{true: 3 * time.Second}[slow]), burstSpans(seed, 0)
		for i := range requests {
			w.judged = append(w.judged, &cause.Request{Request: &request.Request{Request: new(parser.Request), Span: requests[i], Count: 1, Slow: slow}, Judged: true})
			w.signs = append(w.signs, &observe.Sign{Signal: observe.Signal{Kind: parser.KindWebhookFailure}, Span: lines[i], Count: 1})
		}
		w.thin(later)
		w.thin(later)
		expectThinned(t, requests, w.judged, limit.StallGap, func(r *cause.Request) int { return r.Count })
		expectThinned(t, lines, w.signs, limit.Lasting, func(s *observe.Sign) int { return s.Count })
	}
}
