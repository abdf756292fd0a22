package input

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func load(t testing.TB, options ...string) *config.Config {
	cfg, err := config.Load(testlog.Lookup(options...))
	testlog.Must(t, err)
	return cfg
}

// An outcome is all that a reading gave.
type outcome struct {
	Result
	encoder event.Encoder
	lines   []byte
	said    string
	synced  func(*outcome)
}

func (o *outcome) Consume(ev *event.Event) { o.lines = o.encoder.Append(o.lines, ev) }

func (o *outcome) Sync(bool) error {
	if o.synced != nil {
		o.synced(o)
	}
	return nil
}

func (o *outcome) events(t testing.TB) []testlog.Event { return testlog.Events(t, string(o.lines)) }

func (o *outcome) read(ctx context.Context, t testing.TB, req Request, options ...string) *outcome {
	req.Say = func(message string) { o.said += message + "\n" }
	var err error
	o.Result, err = Read(ctx, &load(t, options...).Pipeline, req, o)
	testlog.Must(t, err)
	return o
}

func readPaths(t testing.TB, paths ...string) *outcome {
	return new(outcome).read(t.Context(), t, Request{Files: paths})
}

func readContent(t testing.TB, content string, options ...string) *outcome {
	return new(outcome).read(t.Context(), t, Request{Files: []string{testlog.WriteFile(t, "input", content)}}, options...)
}

func readPipe(t testing.TB, content string) *outcome {
	stdin, feed, err := os.Pipe()
	testlog.Must(t, err)
	go func() {
		_, _ = feed.WriteString(content) // the result shows a failure
		_ = feed.Close()
	}()
	return new(outcome).read(t.Context(), t, Request{Files: []string{"-"}, Stdin: stdin})
}

// expectEntries compares what the lines say, and not where they were found.
func (o *outcome) expectEntries(t *testing.T, want *outcome) {
	t.Helper()
	testlog.Expect(t, "unread; it said "+o.said, o.Unread, 0)
	testlog.ExpectSame(t, o.events(t), want.events(t), "id", "tag", "server", "stream", "prefix", "kubernetes", "attributes")
}

// expectText prints the first line that differs.
func expectText(t *testing.T, what, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	testlog.Expect(t, what+": lines", len(gotLines), len(wantLines))
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			testlog.Expect(t, fmt.Sprint(what, ": line ", i+1), gotLines[i], wantLines[i])
			return
		}
	}
}

// expectNotSaid fails if a message has any of some words.
func (o *outcome) expectNotSaid(t *testing.T, words ...string) {
	t.Helper()
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(o.said, word) }) {
		t.Errorf("it said %s, but should not speak of %q", o.said, words)
	}
}

func sample(name string) string { return testlog.Read("exports/" + name) }

var cp2 = sample("plain/kube-apiserver-cp-2.log")

func incidentLog(name string) string {
	return testlog.Read("logs/incidents/v1.33-v2/" + name + ".log.gz")
}

// members are names and contents, in turn.
type members []string

func (m members) folder(t testing.TB) string {
	dir := t.TempDir()
	for i := 0; i < len(m); i += 2 {
		path := filepath.Join(dir, m[i])
		testlog.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testlog.Must(t, os.WriteFile(path, []byte(m[i+1]), 0o600))
	}
	return dir
}

// Writing to memory cannot fail, so the packers' errors are ignored.

func (m members) tar() string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for i := 0; i < len(m); i += 2 {
		_ = w.WriteHeader(&tar.Header{Name: m[i], Size: int64(len(m[i+1])), Mode: 0o600})
		_, _ = io.WriteString(w, m[i+1])
	}
	_ = w.Close()
	return packed.String()
}

func (m members) zip() string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(m); i += 2 {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: m[i], Method: uint16(min(len(m[i+1]), 1)) * zip.Deflate})
		_, _ = io.WriteString(member, m[i+1])
	}
	_ = w.Close()
	return packed.String()
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func zstded(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func xzed(text string) string {
	var packed bytes.Buffer
	w, _ := xz.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}
