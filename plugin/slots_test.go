package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
)

func TestReloadsLeakNothingAndLoseNothing(t *testing.T) {
	loki := new(testloki.Loki)
	server := httptest.NewServer(loki)
	defer server.Close()
	address, goroutines := testlog.FreeAddress(t), runtime.NumGoroutine()
	options := testlog.Lookup("sink", "loki", "url", server.URL, "state_dir", t.TempDir(), "metrics_listen", address, "exclude_kinds", "stall,incident")
	scraper := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, chunk := range testlog.Chunks(testlog.Lines(testlog.ClusterB), 5) {
		s := start(options)
		testlog.Expect(t, "result", s.flush("tag", chunk), agent.Done)
		reply, err := scraper.Get("http://" + address + "/metrics")
		testlog.Must(t, err)
		text, _ := io.ReadAll(reply.Body)
		testlog.Must(t, reply.Body.Close())
		testlog.ExpectContains(t, string(text), "klogtrace_sent_events_total")
		s.stop()
	}
	testlog.Expect(t, "whole events", len(testlog.Where(testlog.Events(t, loki.Lines()), "problem", "")), 193)
	testlog.Eventually(t, "the goroutines to end", time.Minute, func() bool { return runtime.NumGoroutine() <= goroutines })
}

func TestFailedStartFreesThePort(t *testing.T) {
	address := testlog.FreeAddress(t)
	testlog.Expect(t, "without a path", start(testlog.Lookup("metrics_listen", address, "sink", "file")), nil)
	s := start(testlog.Lookup("metrics_listen", address, "sink", "file", "path", filepath.Join(t.TempDir(), "out")))
	defer s.stop()
	if s == nil {
		t.Errorf("with a path, no instance starts on %s", address)
	}
}

func TestNoPanicReachesTheHost(t *testing.T) {
	testlog.Expect(t, "in init", start(func(string) string { panic("boom") }), nil)
	var logged string
	broken := &slot{instance: new(instance), log: logging.New(func(_, message string) { logged += message }, time.Now)}
	testlog.Expect(t, "in a flush", broken.flush("tag", nil), agent.Retry)
	broken.stop()
	testlog.ExpectContains(t, logged, "internal error")
}
