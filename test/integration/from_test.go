//go:build integration

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// A readableStore is a real server, with what it takes to write a named set of logs to it and to read that back.
type readableStore struct {
	*process.Process
	from, url string
	// The options of our output, the arguments of Fluent Bit's own, and the flags that select the set.
	ours, stock, selects func(set string) []string
	// count returns how many entries of a set can be read, without our stalls and incidents.
	count func(set string) int
	// search returns a reply with all of a small set, newest first.
	search func(set string) string
}

func TestReportFromLoki(t *testing.T) {
	skipWithoutAgent(t)
	s := loki.Start(t)
	t.Run("a page ends where a flushed chunk does", func(t *testing.T) { testEndOfAFlushedChunk(t, s) })
	testReportFrom(t, readableStore{
		Process: s.Process, from: "loki", url: s.URL,
		ours: func(set string) []string { return []string{"labels", "job=klogtrace,$kind,$level,cluster=" + set} },
		stock: func(set string) []string {
			return fluentbit.Output("loki", append(hostAndPort(t, s.URL), "labels", "job=klogtrace,cluster="+set)...)
		},
		selects: func(set string) []string { return []string{"--selector", "cluster=" + set} },
		count:   func(set string) int { return countInLoki(s, `{cluster="`+set+`",kind!~"stall|incident"}`) },
		search: func(set string) string {
			return s.Get("/loki/api/v1/query_range?limit=5000&since=1h&query=" + url.QueryEscape(`{cluster="`+set+`"}`))
		},
	})
}

func testEndOfAFlushedChunk(t *testing.T, s *loki.Server) {
	const lines = 5200 // the first page ends among the last 400, which tie on a whole second
	start := time.Now().UTC().Add(-time.Minute).Truncate(time.Second)
	var log strings.Builder
	for i := range lines {
		at := start.Add(time.Duration(i/400) * time.Second)
		fmt.Fprintf(&log, "I%s       1 a.go:1] line %d\n", at.Format("0102 15:04:05.000000"), i)
	}
	process.Output(t, exec.Command(host.Command, "send", "--sink", "loki", "--url", s.URL, "--labels", "job=flushed", testlog.WriteFile(t, "log", log.String())))
	s.Await("the chunk has left its memory", func() bool {
		s.Flush()
		return s.Metric("loki_ingester_memory_chunks") == 0
	})
	events := process.Output(t, exec.Command(host.Command, "parse", "--from", "loki", "--url", s.URL, "--selector", "job=flushed"))
	testlog.Expect(t, "events", strings.Count(events, "\n"), lines)
}

func countInLoki(s *loki.Server, selector string) int {
	reply := s.Get("/loki/api/v1/query?query=" + url.QueryEscape("sum(count_over_time("+selector+"[1h]))"))
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.Number }
		}
	}
	if json.Unmarshal([]byte(reply), &answer) != nil || len(answer.Data.Result) == 0 {
		return 0
	}
	count, _ := answer.Data.Result[0].Value[1].Int64() // the caller waits for more than 0
	return int(count)
}

func TestReportFromOpenSearch(t *testing.T) {
	skipWithoutAgent(t)
	s := startOpenSearch(t)
	t.Run("five shards", func(t *testing.T) { testFiveShards(t, s.in(t)) })
	testReportFrom(t, readableStore{
		Process: s.Process, from: "elasticsearch", url: s.url, count: s.count,
		ours: func(set string) []string { return []string{"index", set} },
		stock: func(set string) []string {
			return fluentbit.Output("es", append(hostAndPort(t, s.url), "index", set, "suppress_type_name", "on", "buffer_size", "off")...)
		},
		selects: func(set string) []string { return []string{"--index", set} },
		search: func(set string) string {
			return s.call("GET", "/"+set+"/_search?size=10000&sort=@timestamp:desc&pretty", "")
		},
	})
}

// skipWithoutAgent saves starting a store that nothing could fill.
func skipWithoutAgent(t *testing.T) {
	if fluentbit.All() == nil {
		t.Skip(fluentbit.Missing)
	}
}

func hostAndPort(t *testing.T, base string) []string {
	parsed, err := url.Parse(base)
	testlog.Must(t, err)
	return []string{"host", parsed.Hostname(), "port", parsed.Port()}
}

func testReportFrom(t *testing.T, s readableStore) {
	const busyLines = 24_000 // several pages of either store
	// The run lasts over three minutes, so only its first part is old enough for Loki's label "late".
	start := time.Now().UTC().Add(-32 * time.Minute).Truncate(time.Minute)
	small, large := redatedRun(t, start), redatedRun(t, start)
	testlog.Must(t, os.WriteFile(filepath.Join(large, "busy.log"), []byte(busyLog(start, busyLines)), 0o600))
	ours := func(set string) []string {
		return fluentbit.Output("klogtrace", append(s.ours(set), "sink", s.from, "url", s.url, "timeout", "2m", "state_dir", t.TempDir())...)
	}
	ofSmall, ofLarge := reportOnFiles(t, small), reportOnFiles(t, large)
	t.Run("our events", func(t *testing.T) {
		s.ship(t, small, "ours", ofSmall.entries, ours("ours"))
		s.expect(t, s.url, "ours", ofSmall)
	})
	t.Run("the lines of a stock agent", func(t *testing.T) {
		s.ship(t, small, "stock", linesOfRun(), s.stock("stock"))
		s.expect(t, s.url, "stock", ofSmall)
	})
	t.Run("saved replies", func(t *testing.T) {
		for _, set := range []string{"ours", "stock"} {
			reportOnFiles(t, testlog.WriteFile(t, "reply.json", s.search(set))).expect(t, ofSmall)
		}
	})
	t.Run("many ties, and some replies lost", func(t *testing.T) {
		s.ship(t, large, "large", ofLarge.entries, ours("large"))
		proxy := s.proxy(t, func(request int32) bool { return request%20 != 3 })
		s.expect(t, proxy, "large", ofLarge)
	})
	t.Run("the store dies in the middle", func(t *testing.T) {
		proxy := s.proxy(t, func(request int32) bool {
			if request == 4 {
				s.Kill()
			}
			return true
		})
		got, code, stderr := s.report(t, proxy, "large")
		testlog.Expect(t, "exit code", code, 1)
		testlog.ExpectContains(t, stderr, "the answer is cut short after")
		if !got.isCutShort || got.entries == 0 || got.entries >= ofLarge.entries {
			t.Errorf("the report has %d entries, and says that it is cut short: %v; want some of the entries, and true", got.entries, got.isCutShort)
		}
	})
}

const logsOfRun = "logs/incidents/v1.33-v2/*.log.gz"

func linesOfRun() (lines int) {
	for _, name := range testlog.Names(logsOfRun) {
		lines += len(testlog.Lines(name))
	}
	return lines
}

var timeInRun = regexp.MustCompile(`(\b[IWEF]1226 |26-Dec-2026 |2026-12-26[T ]|ms \()(10:\d\d)(:\d\d)`)

// redatedRun returns a folder with the logs of a run, moved by whole minutes.
func redatedRun(t *testing.T, start time.Time) string {
	dir, wasStart := filepath.Join(t.TempDir(), "cp-1"), time.Date(0, 1, 1, 10, 39, 0, 0, time.UTC)
	testlog.Must(t, os.Mkdir(dir, 0o700))
	for _, name := range testlog.Names(logsOfRun) {
		log := timeInRun.ReplaceAllStringFunc(testlog.Read(name), func(match string) string {
			found := timeInRun.FindStringSubmatch(match)
			clock, _ := time.Parse("15:04", found[2])
			at := start.Add(clock.Sub(wasStart))
			date := strings.NewReplacer("1226", at.Format("0102"), "26-Dec-2026", at.Format("02-Jan-2006"), "2026-12-26", at.Format("2006-01-02"))
			return date.Replace(found[1]) + at.Format("15:04") + found[3]
		})
		testlog.Must(t, os.WriteFile(filepath.Join(dir, strings.TrimSuffix(filepath.Base(name), ".gz")), []byte(log), 0o600))
	}
	return dir
}

// busyLog has healthy lines. They tie on time in runs of 700, and one run is longer than two pages.
func busyLog(start time.Time, lines int) string {
	var log strings.Builder
	for i := range lines {
		at := start.Add(time.Duration(max(i, 12_000)/700) * 500 * time.Millisecond)
		fmt.Fprintf(&log, "%c%s       1 busy.go:1] line %d\n", "IW"[i%2], at.Format("0102 15:04:05.000000"), i)
	}
	return log.String()
}

// ship runs Fluent Bit on a folder until the store has so many entries of the set.
func (s readableStore) ship(t *testing.T, dir, set string, entries int, output []string) {
	args := []string{"-e", host.Plugin, "-f", "1", "-i", "tail", "-t", "klog", "-p", "path=" + dir + "/*.log", "-p", "path_key=path",
		"-p", "read_from_head=on", "-p", "buffer_max_size=1M",
		"-p", "offset_key=offset"} // or the option generate_id would give equal lines one id
	agent := process.Start(t, exec.Command(string(fluentbit.All()[0]), append(args, output...)...))
	lastGrew := time.Now()
	for before, stored := 0, 0; stored < entries; before, stored = stored, s.count(set) {
		if stored > before {
			lastGrew = time.Now()
		}
		if agent.Ended() || time.Since(lastGrew) > 2*time.Minute {
			t.Fatalf("the store has %d of %d entries", stored, entries)
		}
		time.Sleep(2 * time.Second) // counting is work for the store
	}
	testlog.Expect(t, "the agent's exit code", agent.Stop(), 0)
	testlog.Expect(t, "entries in the store", s.count(set), entries)
}

func (s readableStore) expect(t *testing.T, url, set string, want findings) {
	got, code, stderr := s.report(t, url, set)
	testlog.Expect(t, "exit code; stderr is "+stderr, code, 0)
	got.expect(t, want)
}

// findings are what a report must say alike, wherever it has read the logs.
type findings struct {
	entries, traces int
	incidents       []map[string]any
	isCutShort      bool
}

func (got findings) expect(t *testing.T, want findings) {
	t.Helper()
	totals := func(f findings) string { return fmt.Sprint(f.entries, f.traces, len(f.incidents), f.isCutShort) }
	testlog.Expect(t, "entries, traces, incidents, and whether it is cut short", totals(got), totals(want))
	for i := range min(len(got.incidents), len(want.incidents)) {
		for key, value := range want.incidents[i] {
			// An id depends on the tag and the cluster's name, which a file and an agent do not share.
			if key != "id" && key != "caused_by" && key != "cluster" {
				testlog.Expect(t, fmt.Sprintf("%s of incident %d", key, i+1), fmt.Sprint(got.incidents[i][key]), fmt.Sprint(value))
			}
		}
		if t.Failed() {
			return
		}
	}
}

func findingsOf(t *testing.T, output []byte) findings {
	var report struct {
		Entries, Traces int
		Incidents       []map[string]any
	}
	if len(output) > 0 {
		testlog.Must(t, json.Unmarshal(eventID.ReplaceAll(output, []byte(`"id":""`)), &report))
	}
	return findings{report.Entries, report.Traces, report.Incidents, bytes.Contains(output, []byte("the answer is cut short"))}
}

var eventID = regexp.MustCompile(`"id": ?"[0-9a-f]{32}"`)

func reportOnFiles(t *testing.T, path string) findings {
	output, err := exec.Command(host.Command, "report", "--json", path).Output()
	testlog.Must(t, err)
	found := findingsOf(t, output)
	if len(found.incidents) <= 10 {
		t.Errorf("the files have %d incidents, want over 10", len(found.incidents))
	}
	return found
}

func (s readableStore) report(t *testing.T, url, set string) (found findings, code int, stderr string) {
	var said strings.Builder
	cmd := exec.Command(host.Command, slices.Concat([]string{"report", "--json", "--from", s.from, "--url", url, "--since", "1h"}, s.selects(set))...)
	cmd.Stderr = &said
	output, _ := cmd.Output() // the exit code tells
	return findingsOf(t, output), cmd.ProcessState.ExitCode(), said.String()
}

// proxy passes every request on, but answers 502 in place of the store where passes says no.
func (s readableStore) proxy(t *testing.T, passes func(request int32) bool) string {
	target, err := url.Parse(s.url)
	testlog.Must(t, err)
	var requests atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(*http.Response) error {
		if !passes(requests.Add(1)) {
			return http.ErrAbortHandler
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return server.URL
}
