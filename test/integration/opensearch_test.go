//go:build integration

package integration

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

func TestOpenSearch(t *testing.T) {
	// Small enough for real 413s and 429s.
	s := startOpenSearch(t, "http.max_content_length=600kb", "thread_pool.write.size=1", "thread_pool.write.queue_size=4")
	for _, c := range []struct {
		name string
		test func(*testing.T, openSearch)
	}{
		{"every sample is stored once", testSamples}, {"awkward events are stored", testAwkwardEvents}, {"targets", testTargets},
		{"blocks are retried", testBlocks}, {"a blocked day", testBlockedDay}, {"overlapping prefixes", testOverlappingPrefixes},
		{"refused events", testRefusals}, {"overload", testOverload},
		{"search", testSearch}, {"other writers", testOtherWriters}, {"inherited settings", testInheritedSettings}, {"shard limit", testShardLimit},
		{"queries of the docs and the dashboard", testQueries}, {"upgrade", testUpgrade},
		{"incidents", testIncidentsFromOpenSearch}, {"shipped configs", testShippedConfigs}, {"Kubernetes overlay", testElasticsearchOverlay},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, s.in(t)) })
	}
}

func (s openSearch) options(index string, more ...string) []string {
	return append([]string{"sink", "elasticsearch", "url", s.url, "index", index, "timeout", "2m", "year", "2026"}, more...)
}

func testSamples(t *testing.T, s openSearch) {
	for i, name := range testlog.Names("logs/*/*.log") {
		index, lines := fmt.Sprint("sample", i), testlog.Lines(name)
		for _, compress := range []string{"none", "gzip"} {
			host.Send(t, lines, 500, s.options(index, "compress", compress)...)
		}
		testlog.ExpectSame(t, s.events(index), host.Send(t, lines, 500))
	}
}

const header = "I0512 07:00:01.000000       1 a.go:1] "

func testAwkwardEvents(t *testing.T, s openSearch) {
	long := strings.Repeat("é", 20_000)
	lines := []string{
		header + `"m" app="a" app.kubernetes.io/name="b" .="c" a..b="d" app="e" _id="f"`, header + `"m" app.x="` + long + `"`, header + "\xff\x00",
		header + `"HTTP" verb="GET" URI="/` + long + `" srcIP="" resp=99999999999`,
		header + `Trace[1]: "` + long + `" :x (12-May-2026 07:00:00.000) (total time: 1ms):`, `Trace[1]: ---"" 1ms (07:00:00.001)`,
	}
	host.Send(t, lines, len(lines), s.options("awkward")...)
	testlog.ExpectSame(t, s.events("awkward"), host.Send(t, lines, len(lines)))
}

func testTargets(t *testing.T, s openSearch) {
	s.call("PUT", "/_index_template/theirs", `{"index_patterns":["stream-*"],"data_stream":{}}`)
	for _, stream := range []string{"logs-klogtrace-default", "stream-api"} {
		host.Send(t, clusterB, 100, s.options(stream)...)
		testlog.ExpectContains(t, s.call("GET", "/_data_stream/"+stream, "")+s.call("GET", "/"+stream+"/_mapping", ""), ".ds-"+stream, "date_nanos")
		testlog.Expect(t, stream, s.count(stream), 193)
	}
	s.call("PUT", "/_ingest/pipeline/mark", `{"processors":[{"set":{"field":"cluster","value":"prod"}}]}`)
	host.Send(t, clusterB, 100, s.options("unused", "logstash_format", "on", "logstash_prefix", "daily", "pipeline", "mark")...)
	testlog.Expect(t, "daily, through the pipeline", len(testlog.Where(s.events("daily-2026.03.30"), "cluster", "prod")), 197)
	testlog.ExpectContains(t, s.call("GET", "/daily-2026.03.30/_mapping", ""), "date_nanos")
}

func testBlocks(t *testing.T, s openSearch) {
	setting := func(name string, on bool) [3]string {
		return [3]string{"PUT", "/_settings", fmt.Sprintf(`{"index.blocks.%s":%t}`, name, on)}
	}
	for i, c := range []struct {
		block, lift [3]string
		says        string
	}{
		{setting("read_only_allow_delete", true), setting("read_only_allow_delete", false), "answered 429"},
		{setting("write", true), setting("write", false), "lift the index's write block"},
		{[3]string{"POST", "/_close"}, [3]string{"POST", "/_open"}, "open the index"},
	} {
		var log strings.Builder
		h, err := host.Start(nil, &log)
		testlog.Must(t, err)
		index, chunks := fmt.Sprint("blocked", i), testlog.Chunks(clusterB, 200)
		in, _ := h.Init(s.options(index)...)
		codes := []host.Code{in.Flush("klog", chunks[0])}
		for _, request := range [][3]string{c.block, c.lift} {
			s.call(request[0], "/"+index+request[1], request[2])
			codes = append(codes, in.Flush("klog", chunks[1]))
		}
		codes = append(codes, in.Exit())
		testlog.Must(t, h.Close())
		testlog.Expect(t, c.says, fmt.Sprint(codes), fmt.Sprint([]host.Code{host.OK, host.Retry, host.OK, host.OK}))
		testlog.Expect(t, "entries", s.count(index), 193)
		testlog.ExpectContains(t, log.String(), c.says)
	}
}

func testBlockedDay(t *testing.T, s openSearch) { waitBehindABlockedDay(t, s, 10_000) }

// waitBehindABlockedDay queues a backlog for yesterday's index, which takes no writes, and then 20 events for today's.
func waitBehindABlockedDay(t *testing.T, s openSearch, backlog int) time.Duration {
	now := time.Now().UTC()
	yesterday, today := now.AddDate(0, 0, -1), "days-"+now.Format("2006.01.02")
	s.call("PUT", "/days-"+yesterday.Format("2006.01.02"), `{"settings":{"index.blocks.write":true}}`)
	s.call("PUT", "/"+today, "{}")
	var lines []string
	for i := range backlog + 20 {
		day := yesterday
		if i >= backlog {
			day = now
		}
		lines = append(lines, fmt.Sprint(day.Format("I0102 15:04:05.000000"), "       1 a.go:1] line ", i))
	}
	options := []string{"sink", "elasticsearch", "logstash_format", "on", "logstash_prefix", "days", "manage_template", "off", "state_dir", t.TempDir(), "url"}
	host.Send(t, lines, 5000, append(options, "http://"+testlog.FreeAddress(t))...)

	h, err := host.Start(nil, io.Discard)
	testlog.Must(t, err)
	began := time.Now()
	in, _ := h.Init(append(options, s.url)...)
	s.Await("today's events", func() bool { return s.count(today) == 20 })
	wait := time.Since(began)
	t.Logf("today's events were stored after %v", wait)
	testlog.Expect(t, "exit", in.Exit(), host.OK)
	testlog.Must(t, h.Close())
	return wait
}

func testOverlappingPrefixes(t *testing.T, s openSearch) {
	for _, prefix := range []string{"klogtrace-both-audit", "klogtrace-both"} {
		host.Send(t, clusterB, 100, s.options("unused", "logstash_format", "on", "logstash_prefix", prefix)...)
		testlog.ExpectContains(t, s.call("GET", "/_index_template/"+prefix+"-daily", ""), prefix+"-*")
		testlog.ExpectContains(t, s.call("GET", "/"+prefix+"-2026.03.30/_mapping", ""), "date_nanos")
	}
}

func testRefusals(t *testing.T, s openSearch) {
	s.call("PUT", "/strict", `{"mappings":{"properties":{"fields":{"properties":{"n":{"type":"long"}}}}}}`)
	state, lines := t.TempDir(), []string{header + `"good" n=1`, header + `"bad" n="text"`, header + strings.Repeat("x", 700_000), header + "last"}
	host.Send(t, lines, 10, s.options("strict", "manage_template", "off", "state_dir", state)...)
	testlog.Expect(t, "stored", testlog.Column(s.events("strict"), "message"), "good last")
	rejected := testlog.Events(t, testlog.ReadFile(t, filepath.Join(state, "rejected.jsonl")))
	testlog.Expect(t, "rejected", len(rejected), 1)
	testlog.ExpectContains(t, testlog.Column(rejected, "reason"), "mapper_parsing_exception")
	var received atomic.Int64
	// An operator can raise the limit behind a 413, so that event is kept for a target that takes it.
	later := sinktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		received.Add(size)
		_, _ = io.WriteString(w, `{"errors":false}`)
	})
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	in, _ := h.Init("sink", "elasticsearch", "url", later, "manage_template", "off", "state_dir", state)
	testlog.Eventually(t, "the long event", time.Minute, func() bool { return received.Load() > 700_000 })
	testlog.Expect(t, "exit", in.Exit(), host.OK)
	testlog.Must(t, h.Close())
}

// With more shards than the write queue holds, one reply mixes 201s and 429s.
func testOverload(t *testing.T, s openSearch) {
	s.call("PUT", "/overloaded", `{"settings":{"number_of_shards":8},"mappings":{"dynamic":false,"properties":{"kind":{"type":"keyword"}}}}`)
	var senders sync.WaitGroup
	entries, logs := 0, make([][]byte, 2)
	for i := range logs {
		g := testlog.NewGenerator(uint64(i), false)
		log := testlog.WriteFile(t, "log", testlog.Join(g.Lines(5000)))
		entries += g.Entries
		senders.Go(func() {
			// Without ids, an event sent twice would be stored twice.
			logs[i], _ = exec.Command(host.Command, "send", "--sink", "elasticsearch", "--url", s.url, "--index", "overloaded", "--generate-id=off",
				"--manage-template=off", "--timeout", "2m", "--retries", "20", log).CombinedOutput()
		})
	}
	senders.Wait()
	testlog.ExpectContains(t, fmt.Sprintf("%s", logs), "answered 429", "0 refused, 0 not sent")
	testlog.Expect(t, "entries", s.count("overloaded"), entries)
}

func testShippedConfigs(t *testing.T, s openSearch) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		s := s.in(t)
		for _, config := range []string{"conf/elasticsearch.conf", "conf/elasticsearch.yaml"} {
			s.call("DELETE", "/klogtrace?ignore_unavailable=true", "")
			expectShipped(t, binary, config, s.url, func() int { return s.count("klogtrace") }, func() []testlog.Event { return s.events("klogtrace") })
		}
	})
}

func (s openSearch) backfill(arguments ...string) {
	process.Output(s.t, exec.Command(host.Command, append([]string{"send", "--sink", "elasticsearch", "--url", s.url, "--timeout", "2m"}, arguments...)...))
	s.call("POST", "/klogtrace/_refresh", "")
}
