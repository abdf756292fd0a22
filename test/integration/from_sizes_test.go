//go:build integration

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// runCommand runs klogtrace, whatever its exit code.
func runCommand(t *testing.T, env []string, args ...string) (stdout, stderr string, code int) {
	var out, said strings.Builder
	cmd := exec.Command(host.Command, args...)
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout = &out
	cmd.Stderr = &said
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), said.String(), cmd.ProcessState.ExitCode()
}

func sendToLoki(t *testing.T, s *loki.Server, files ...string) {
	process.Output(t, exec.Command(host.Command, append([]string{"send", "--sink", "loki", "--url", s.URL}, files...)...))
}

func TestRealSizesFromLoki(t *testing.T) { testRealSizesFromLoki(t, 4000) }

// testRealSizesFromLoki stores so many traces, and as many audit records. A page of 5,000 of them is over Loki's 4 MiB.
func testRealSizesFromLoki(t *testing.T, each int) {
	s := loki.Start(t)
	start := time.Now().UTC().Add(-25 * time.Minute)
	traces, audit := testlog.NewGenerator(1, true), testlog.NewAuditGenerator(1)
	traces.Now, traces.Spacing, audit.Now = start, 10*time.Millisecond, start
	var log []string
	for range each {
		log = append(log, traces.Next()...)
	}
	files := []string{testlog.WriteFile(t, "cp-1.log", testlog.Join(log)), testlog.WriteFile(t, "audit.log", testlog.Join(audit.Lines(each)))}
	sendToLoki(t, s, files...)
	ofFiles, _, _ := runCommand(t, nil, append([]string{"report", "--json"}, files...)...)
	want := findingsOf(t, []byte(ofFiles))
	testlog.Expect(t, "entries in the files", want.entries, 2*each)

	for _, where := range []string{"memory", "chunks"} {
		began, cmd := time.Now(), exec.Command(host.Command, "report", "--json", "--from", "loki", "--url", s.URL)
		var said strings.Builder
		cmd.Stderr = &said
		output, err := cmd.Output()
		t.Logf("from Loki's %s: %v, and %v of our own CPU time; it said %q", where, time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), &said)
		testlog.Must(t, err)
		got := findingsOf(t, output)
		testlog.Expect(t, "entries and traces", [2]int{got.entries, got.traces}, [2]int{want.entries, want.traces})
		s.Flush()
		s.Await("the chunks have left its memory", func() bool { return s.Metric("loki_ingester_memory_chunks") == 0 })
	}
}

func TestLimitsOfQueriesFromLoki(t *testing.T) {
	s := loki.Start(t, "-querier.max-query-lookback=25m", "-store.max-query-length=7m")
	start := time.Now().UTC().Add(-20 * time.Minute)
	var log strings.Builder
	for i := range 4000 { // the lines grow at once, so that a page passes 4 MiB
		at := start.Add(time.Duration(i) * 100 * time.Millisecond)
		fmt.Fprintf(&log, "W%s       1 a.go:1] %d %s\n", at.Format("0102 15:04:05.000000"), i, strings.Repeat("x", i/3600*30_000))
	}
	sendToLoki(t, s, testlog.WriteFile(t, "cp-1.log", log.String()))
	for since, wantCode := range map[string]int{"22m": 0, "2h": 3} {
		stdout, stderr, code := runCommand(t, nil, "report", "--json", "--fail-on", "unreadable", "--from", "loki", "--url", s.URL, "--since", since)
		t.Log(stderr)
		testlog.Expect(t, "entries since "+since, findingsOf(t, []byte(stdout)).entries, 4000)
		testlog.Expect(t, "exit code since "+since, code, wantCode)
		if wantCode != 0 {
			testlog.ExpectContains(t, stdout, "max_query_lookback is 25m")
		}
	}
}

// testFiveShards has a stock agent's lines, which tie within a millisecond, come from several shards.
func testFiveShards(t *testing.T, s openSearch) {
	dir := redatedRun(t, time.Now().UTC().Add(-32*time.Minute).Truncate(time.Minute))
	want, _, _ := runCommand(t, nil, "parse", "--kinds", "trace", dir)
	target, err := url.Parse(s.url)
	testlog.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	withoutScroll := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Size int }
		if r.URL.Query().Has("scroll") {
			http.NotFound(w, r)
		} else if content, _ := io.ReadAll(r.Body); json.Unmarshal(content, &body) == nil && body.Size > 50 {
			http.Error(w, "too large", http.StatusRequestEntityTooLarge) // so that pages end inside ties
		} else {
			r.Body = io.NopCloser(bytes.NewReader(content))
			proxy.ServeHTTP(w, r)
		}
	}))
	defer withoutScroll.Close()
	store := readableStore{count: s.count}
	for index, ownIDs := range map[string]string{"ids-of-the-store": "off", "ids-of-the-agent": "on"} {
		s.call("PUT", "/"+index, `{"settings":{"number_of_shards":5}}`)
		store.ship(t, dir, index, linesOfRun(),
			fluentbit.Output("es", append(hostAndPort(t, s.url), "index", index, "suppress_type_name", "on", "buffer_size", "off", "generate_id", ownIDs)...))
		for way, url := range map[string]string{"a scroll": s.url, "a point in time": withoutScroll.URL} {
			t.Run(index+" through "+way, func(t *testing.T) {
				got, stderr, code := runCommand(t, nil, "parse", "--from", "elasticsearch", "--url", url, "--index", index)
				testlog.Expect(t, "exit code; stderr is "+stderr, code, 0)
				testlog.Expect(t, "entries", len(testlog.Entries(testlog.Events(t, got))), reportOnFiles(t, dir).entries)
				traces := testlog.Where(testlog.Events(t, got), "kind", "trace")
				t.Logf("%d of %d traces are whole", len(testlog.Where(traces, "problem", "")), len(traces))
				testlog.ExpectSame(t, traces, testlog.Events(t, want), "id", "tag", "server")
			})
		}
	}
	testlog.ExpectContains(t, s.call("GET", "/_nodes/stats/indices/search", ""), `"point_in_time_current":0`)
}
