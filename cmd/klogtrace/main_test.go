package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

type result struct {
	code           int
	stdout, stderr string
}

func run(args ...string) result {
	var stdout, stderr strings.Builder
	code := (&console{stdout: &stdout, stderr: &stderr}).run(args)
	return result{code, stdout.String(), stderr.String()}
}

func (r result) expect(t *testing.T, code int, inStderr ...string) []testlog.Event {
	t.Helper()
	testlog.Expect(t, "exit code; stderr is "+r.stderr, r.code, code)
	testlog.ExpectContains(t, r.stderr, inStderr...)
	return testlog.Events(t, r.stdout)
}

var clusterB = testlog.Path(testlog.ClusterB)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := testlog.Read(testlog.ClusterB) + "\nI0330 18:00:00.000000       1 a.go:1] клиент 日本語 🚀"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf)
	want := run("parse", testlog.WriteFile(t, "clean", clean)).expect(t, 0)
	for name, content := range map[string]string{
		"crlf": crlf, "bom": "\ufeff" + clean, "utf16le": little, "utf16be": big, "log.gz": gzipped(clean), "utf16.gz": gzipped(little),
		"blank": "\n \n" + strings.ReplaceAll(clean, "\n", "\n\n"), "trailing": strings.ReplaceAll(clean, "\n", "  \n"),
		"coloured": "\x1b[1;32m" + strings.ReplaceAll(clean, "\n", "\x1b[0m\n\x1b[m"),
		"indented": "    " + strings.ReplaceAll(clean, "\n", "\n    "),
	} {
		t.Run(name, func(t *testing.T) {
			testlog.ExpectSame(t, run("parse", testlog.WriteFile(t, name, content)).expect(t, 0), want, "id", "tag")
		})
	}
}

func TestBadFilesAreNamedAndTheOthersRead(t *testing.T) {
	whole := gzipped(testlog.Read(testlog.ClusterA))
	for file, message := range map[string]string{
		filepath.Join(t.TempDir(), "missing"): "no such file", t.TempDir(): "holds no log",
		testlog.WriteFile(t, "binary", "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00"): "is binary",
		testlog.WriteFile(t, "mac", "one\rtwo\r"):                                 "has carriage returns in place of newlines",
		testlog.WriteFile(t, "nbsp", "one\u00a0two\u00a0three"):                   "has no-break spaces",
		testlog.WriteFile(t, "cut.gz", whole[:len(whole)/2]):                      "is cut off",
	} {
		events := run("parse", file, clusterB).expect(t, 1, file+": "+message)
		testlog.Expect(t, "events of the good file", len(testlog.Where(events, "tag", clusterB)), 197)
	}
	testlog.Expect(t, "an empty file", run("parse", testlog.WriteFile(t, "empty", "")), result{})
}

func TestArguments(t *testing.T) {
	run().expect(t, 2, "Usage:")
	run("prase").expect(t, 2, `no command "prase"`)
	run("parse", "--min-duration", "5").expect(t, 2, "--min-duration: bad value", "500ms")
	run("parse", "--url", "x").expect(t, 2, "--url", "parse --help")
	run("send", clusterB).expect(t, 2, "--sink")
	testlog.ExpectContains(t, run("--help").stdout+run("--version").stdout+run("send", "--help").stdout, "klogtrace report", "klogtrace dev", "--tenant-id", "--retries")

	events := run("parse", "--kinds", "version", clusterB, "--keep-raw", "on", "--kinds=serving", "--timezone", "+02:00", "--year", "2020").expect(t, 0)
	testlog.Expect(t, "times", testlog.Column(events, "time"), "2020-03-30T15:56:11.259808Z 2020-03-30T15:56:12.882845Z")
	testlog.Expect(t, "raw", events[0].Get("raw"), testlog.Lines(testlog.ClusterB)[1])
}

func TestRecordsWithATextKey(t *testing.T) {
	var records strings.Builder
	for _, line := range testlog.Lines(testlog.ClusterB) {
		for _, pod := range []string{"a", "b"} {
			testlog.Must(t, json.NewEncoder(&records).Encode(map[string]any{"properties": map[string]string{"log": line, "pod": pod}}))
		}
	}
	file := testlog.WriteFile(t, "export.json", records.String()+`{"other":1}`)
	events := run("parse", "--text-key", "$properties['log']", "--source-keys", "$properties['pod']", file).expect(t, 0)
	testlog.ExpectSame(t, testlog.Where(events, "record.properties.pod", "b"), run("parse", clusterB).expect(t, 0), "id", "tag", "record")
	testlog.Expect(t, "without the key", testlog.Column(testlog.Where(events, "problem", "no_text"), "record.other"), "1")
}

func TestLivePipe(t *testing.T) {
	stdin, feed, err := os.Pipe()
	testlog.Must(t, err)
	output, stdout, err := os.Pipe()
	testlog.Must(t, err)
	var stderr strings.Builder
	code := make(chan int)
	go func() {
		code <- (&console{stdin: stdin, stdout: stdout, stderr: &stderr}).run([]string{"parse", "--trace-timeout", "300ms"})
	}()

	lines, events := testlog.Lines("logs/forms/fragments.log"), bufio.NewReader(output)
	for _, c := range [][2]string{{"I0512 07:00:01.000000       1 a.go:1] x\n", `"message":"x"`}, {testlog.Join(lines[2:]), `"problem":"incomplete"`}} {
		_, _ = feed.WriteString(c[0])
		line, _ := events.ReadString('\n') // the pipe is still open
		testlog.ExpectContains(t, line, c[1], `"tag":"stdin"`)
	}
	testlog.Must(t, output.Close())
	_, _ = feed.WriteString(testlog.Join(lines))
	testlog.Expect(t, "after the reader has left", result{code: <-code, stderr: stderr.String()}, result{})
}

func TestSend(t *testing.T) {
	loki := new(testloki.Loki)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		loki.ServeHTTP(w, r)
	}))
	defer server.Close()
	for range 2 {
		run("send", "--sink", "loki", "--url", server.URL, clusterB).expect(t, 0, "197 events delivered, 0 refused, 0 not sent")
	}
	testlog.ExpectSame(t, testlog.Events(t, loki.Lines()), run("parse", clusterB).expect(t, 0))

	old := httptest.NewServer(&testloki.Loki{Oldest: testlog.ReadAt})
	defer old.Close()
	run("send", "--sink", "loki", "--url", old.URL, clusterB).expect(t, 1, "too old", "reject_old_samples_max_age", "197 refused")
	run("send", "--sink", "loki", "--url", "http://"+testlog.FreeAddress(t), "--retries", "0", clusterB).expect(t, 1, "connection refused", "197 not sent")
}

func TestProgressIsShownAndCleared(t *testing.T) {
	var screen strings.Builder
	(&console{stdout: io.Discard, stderr: &screen, progress: progress{terminal: &screen}}).run([]string{"report", clusterB})
	line, rest, _ := strings.Cut(screen.String(), "\r")
	testlog.ExpectContains(t, line, "v1.28-b.log: 100% of")
	testlog.Expect(t, "after the line", rest, strings.Repeat(" ", len(line))+"\r")
}

func TestHelpLeadsWithTheCommandsOwnFlagsAndKeepsRelatedOnesTogether(t *testing.T) {
	help := run("report", "--help").stdout
	for _, next := range []string{"Examples:", "Flags:", "--since", "Reading:", "--timezone", "From a store:", "--from", "--http-user", "--http-passwd"} {
		testlog.ExpectContains(t, help, next)
		_, help, _ = strings.Cut(help, next)
	}
}
