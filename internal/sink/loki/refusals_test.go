package loki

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

// Each round mixes every kind of refusal, so that Loki's replies hide some of them.
func TestExactlyWhatLokiDroppedIsRefused(t *testing.T) {
	start := time.Now().Add(-5 * time.Hour)
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		loki := &testloki.Loki{Oldest: start.Add(20 * time.Minute), Newest: start.Add(100 * time.Minute), MaxLine: 500}
		s := openLoki(t, loki, "late_after", []string{"0", "30m"}[seed%2])
		batch := sinktest.Batch{}.At(start.Add(90*time.Minute), "ahead")
		for range 80 {
			batch = batch.At(start.Add(time.Duration(random.IntN(7200))*time.Second), strings.Repeat("x", 1+random.IntN(350)))
		}
		testlog.Must(t, s.Send(t.Context(), batch[:1]))
		sinktest.ExpectKind(t, s.Send(t.Context(), batch[1:]), sink.ErrEventsAtFault)
		lines := loki.Lines()
		for i, item := range batch {
			want := map[bool]sink.Outcome{true: sink.Accepted, false: sink.Refused}[strings.Contains(lines, string(item.Line))]
			if item.Time.After(loki.Newest) {
				want = sink.Pending
			}
			testlog.Expect(t, fmt.Sprint("seed ", seed, ", event ", i), item.Outcome, want)
		}
	}
}

func TestRefusalsSayWhatToChange(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		loki                     *testloki.Loki
		options, outcomes, wants string
	}{
		{&testloki.Loki{Oldest: now.Add(-time.Hour)}, "", "AR", "reject_old_samples_max_age"},
		{&testloki.Loki{Newest: now.Add(-time.Hour)}, "", "PA", "check timezone and year"},
		{&testloki.Loki{MaxLine: 10}, "", "RR", "max_line_size"},
		{&testloki.Loki{}, "late_after 0", "AR", "max_chunk_age"},
		{&testloki.Loki{NoMetadata: true}, "structured_metadata $kind", "PP", "unset structured_metadata"},
		{&testloki.Loki{EnforcedLabel: "team"}, "", "PP", "add them to labels"},
		{&testloki.Loki{MultiTenant: true}, "", "PP", "tenant_id"},
	} {
		batch, s := aged(0, 2*time.Hour), openLoki(t, c.loki, strings.Fields(c.options)...)
		testlog.ExpectContains(t, s.Try(batch[:1])+s.Try(batch[1:]), c.wants)
		testlog.Expect(t, c.wants, batch.Outcomes(), c.outcomes)
	}
}

func TestALabelsValueCannotForgeARefusal(t *testing.T) {
	batch := sinktest.Batch{}.At(time.Now(), `"' entry for stream 'x' has timestamp too old`)
	openLoki(t, &testloki.Loki{NoMetadata: true}, "labels", "$message", "structured_metadata", "$kind").Try(batch)
	testlog.Expect(t, "outcome", batch.Outcomes(), "P")
	testlog.Expect(t, "refusal", readRefusal(`stream '{m="\"entry for stream 'x' has timestamp too old"}' is bad`), refusal{})
}

func TestBlockedIngestionIsRetried(t *testing.T) {
	s := sinktest.Open(t, construct, "sink", "loki", "url", sinktest.Serve(t, sinktest.Answer(statusBlocked, "")))
	sinktest.ExpectKind(t, s.Send(t.Context(), aged(0)), sink.ErrBusy)
}

func TestInvalidTextInALabelIsMended(t *testing.T) {
	for _, compress := range []string{"none", "gzip"} {
		loki := new(testloki.Loki)
		s := openLoki(t, loki, "labels", "$message,fixed=a\xffb", "compress", compress)
		testlog.Expect(t, "trouble", s.Try(sinktest.Batch{}.At(time.Now(), "a\xffb\ufffd")), "")
		testlog.Expect(t, "labels", fmt.Sprint(loki.Entries()[0].Labels), "map[fixed:a?b message:a?b? node:cp1]")
	}
}
