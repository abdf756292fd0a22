//go:build integration

package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/registry"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
	"github.com/klogtrace/klogtrace/test/loki"
)

func openLokiSink(t *testing.T, url string, options ...string) *sinktest.Sink {
	return sinktest.Open(t, registry.New, append([]string{"sink", "loki", "url", url, "timeout", "2m"}, options...)...)
}

func TestLoki(t *testing.T) {
	s := loki.Start(t)
	t.Run("a shuffled backlog", func(t *testing.T) { testShuffledBacklog(t, s) })
	t.Run("a fast stream", func(t *testing.T) { testFastStream(t, s) })
	t.Run("awkward labels", func(t *testing.T) { testAwkwardLabels(t, s) })
	t.Run("queries of the docs", func(t *testing.T) { testLogQL(t, s) })
	testlog.Expect(t, "discarded so far", s.Discarded(), 0)
	t.Run("refusals", func(t *testing.T) { testExactRefusals(t, s) })
	t.Run("the fake", func(t *testing.T) { testFakeAgrees(t, s) })
}

// awaitRows flushes Loki, which hides old entries until then.
func awaitRows(s *loki.Server, query string, count int) (rows []loki.Row) {
	s.Flush()
	s.Await(fmt.Sprint(count, " rows for ", query), func() bool {
		rows = s.Query(query)
		return len(rows) >= count
	})
	return rows
}

func testShuffledBacklog(t *testing.T, s *loki.Server) {
	var batch sinktest.Batch
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(4320) {
		batch = batch.At(time.Now().Add(-time.Duration(i)*5*time.Second), "x")
	}
	target := openLokiSink(t, s.URL, "labels", "job=shuffled")
	for part := range slices.Chunk(batch, 500) {
		testlog.Expect(t, "trouble", target.Try(part), "")
	}
	testlog.Expect(t, "stored", len(awaitRows(s, `{job="shuffled"}`, len(batch))), len(batch))
}

func testFastStream(t *testing.T, s *loki.Server) {
	var batch sinktest.Batch
	for range 4000 {
		batch = batch.At(time.Now(), strings.Repeat("x", 2000))
	}
	target := openLokiSink(t, s.URL, "labels", "job=fast")
	for part := range slices.Chunk(batch, 500) {
		testlog.Expect(t, "trouble", target.Try(part), "")
	}
	series := s.Get(`/loki/api/v1/series?match[]={job="fast"}`)
	testlog.Expect(t, "streams in "+series, strings.Count(series, `"job":"fast"`), 4)
	testlog.ExpectLacks(t, series, "__stream_shard__")
}

func testAwkwardLabels(t *testing.T, s *loki.Server) {
	for _, compress := range []string{"none", "gzip"} {
		var batch sinktest.Batch
		for _, message := range []string{"a\xffb\ufffd", "\"\\\n\x00\u2028😀'}", strings.Repeat("é", 5000), strings.Repeat("x", 300_000)} {
			batch = batch.At(time.Now(), message)
		}
		target := openLokiSink(t, s.URL, "compress", compress, "labels", "job=awkward-"+compress+",$message", "structured_metadata", "m=$message")
		testlog.Expect(t, "trouble", target.Try(batch), "")
		testlog.Expect(t, "stored", len(s.Query(`{job="awkward-`+compress+`"}`)), len(batch))
	}
}

func testExactRefusals(t *testing.T, s *loki.Server) {
	const week = 7 * 24 * time.Hour
	for lateAfter, want := range map[string]string{"0": "A" + strings.Repeat("RRRAAP", 12), "30m": "A" + strings.Repeat("RAAAAP", 12)} {
		now, job := time.Now(), "refusals-"+lateAfter
		batch := sinktest.Batch{}.At(now, "newest")
		for i := range 12 { // Loki lists only ten
			for _, age := range []time.Duration{week + time.Minute, 2 * time.Hour, 61 * time.Minute, 59 * time.Minute, -9 * time.Minute, -15 * time.Minute} {
				batch = batch.At(now.Add(-(age + time.Duration(i)*time.Second)), "x")
			}
		}
		target := openLokiSink(t, s.URL, "labels", "job="+job, "late_after", lateAfter, "stream_rate", "0") // one stream
		testlog.ExpectContains(t, target.Try(batch[:1])+target.Try(batch[1:]), "reject_old_samples_max_age", "creation_grace_period")
		testlog.Expect(t, job, batch.Outcomes(), want)
		testlog.Expect(t, "stored", len(s.Query(`{job="`+job+`"}`)), strings.Count(want, "A"))
	}
}

func TestLokiWithTightLimits(t *testing.T) {
	s := loki.Start(t, "-distributor.ingestion-burst-size-mb=0.02", "-distributor.ingestion-rate-limit-mb=0.05",
		"-distributor.max-line-size=1000", "-validation.allow-structured-metadata=false", "-ingester.max-chunk-age=20m")
	var batch sinktest.Batch
	for i := range 200 {
		batch = batch.At(time.Now(), strings.Repeat("x", 300+i%100/99*1000))
	}
	testlog.ExpectContains(t, openLokiSink(t, s.URL, "structured_metadata", "$kind").Try(batch[:10]), "unset structured_metadata")
	testlog.Expect(t, "what an operator can mend waits", len(batch.Pending()), len(batch))

	target := openLokiSink(t, s.URL, "stream_rate", "0") // one stream
	s.Await("the pushes fit the burst", func() bool {
		err := target.Send(t.Context(), batch.Pending())
		if err != nil {
			sinktest.ExpectKind(t, err, sink.ErrBusy)
		}
		return err == nil
	})
	testlog.Expect(t, "only the long lines are refused", batch.Outcomes(), strings.Repeat(strings.Repeat("A", 99)+"R", 2))

	behind := batch.At(time.Now().Add(-20*time.Minute), "outside a window of ten minutes")
	s.Await("the event goes to a late stream", func() bool { return target.Send(t.Context(), behind.Pending()) == nil })
	testlog.Expect(t, "stored", len(s.Query(`{job="klogtrace"}`)), 199)
}

// A rawStream is one of a push that the sink would never make. Each age gives an entry.
type rawStream struct {
	name string
	ages []time.Duration
	size int
}

func rawPush(t *testing.T, url string, streams []rawStream) (status int) {
	var encoded []map[string]any
	for _, stream := range streams {
		var values [][]string
		for _, age := range stream.ages {
			values = append(values, []string{fmt.Sprint(time.Now().Add(-age).UnixNano()), strings.Repeat("x", max(stream.size, 1))})
		}
		encoded = append(encoded, map[string]any{"stream": map[string]string{"job": "raw", "name": stream.name}, "values": values})
	}
	var body bytes.Buffer
	packer := gzip.NewWriter(&body)
	testlog.Must(t, errors.Join(json.NewEncoder(packer).Encode(map[string]any{"streams": encoded}), packer.Close()))
	request, err := http.NewRequest(http.MethodPost, url+"/loki/api/v1/push", &body)
	testlog.Must(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
	response, err := http.DefaultClient.Do(request)
	testlog.Must(t, err)
	testlog.Must(t, response.Body.Close())
	return response.StatusCode
}

func testFakeAgrees(t *testing.T, s *loki.Server) {
	fake := &testloki.Loki{Oldest: time.Now().Add(-7 * 24 * time.Hour), Newest: time.Now().Add(10 * time.Minute)}
	fakeURL := sinktest.Serve(t, fake.ServeHTTP)
	good, behind := rawStream{name: "good", ages: []time.Duration{0}}, rawStream{name: "behind", ages: []time.Duration{0, 2 * time.Hour}}
	for _, c := range []struct {
		name    string
		streams []rawStream
		status  int
	}{
		{"behind in the last stream", []rawStream{good, behind}, 400},
		{"behind in an earlier stream", []rawStream{behind, good}, 204},
		{"too old and too new", []rawStream{{name: "dates", ages: []time.Duration{200 * time.Hour, 0, -time.Hour}}, good}, 400},
		{"the longest line", []rawStream{{"long", good.ages, 262_144}}, 204},
		{"too long", []rawStream{{"long", good.ages, 262_145}, good}, 400},
		{"U+FFFD in a label", []rawStream{good, {name: "\ufffd", ages: good.ages}}, 400},
	} {
		testlog.Expect(t, c.name, [2]int{rawPush(t, s.URL, c.streams), rawPush(t, fakeURL, c.streams)}, [2]int{c.status, c.status})
		testlog.Expect(t, c.name+": stored", len(fake.Entries()), len(s.Query(`{job="raw"}`)))
	}
}
