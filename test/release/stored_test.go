package release

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
)

// The file has one event for each kind and set of keys that the release wrote for the samples.
func TestStoredEventsAreReadWhole(t *testing.T) {
	const file = "../release/testdata/stored-events.jsonl.gz"
	stored := slices.Collect(strings.Lines(testlog.Read(file)))
	read := slices.Collect(strings.Lines(command(t, "parse", file)))
	testlog.Expect(t, "events", len(read), len(stored))
	for i := range min(len(read), len(stored)) {
		testlog.Expect(t, "event", without(read[i], "", removedKeys), without(stored[i], "", removedKeys))
	}
}

// The directory holds two queued events, a parked one, a rejected one, and the first line of a trace.
func TestAStateDirOpensWhole(t *testing.T) {
	dir := t.TempDir()
	testlog.Must(t, os.CopyFS(dir, os.DirFS("testdata/state")))
	sent := filepath.Join(t.TempDir(), "sent.jsonl")
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	instance, code := h.Init("state_dir", dir, "sink", "file", "path", sent, "year", "2026", "exclude_kinds", "incident")
	testlog.Expect(t, "the start", code, host.OK)
	testlog.Expect(t, "the flush", instance.Flush("klog", testlog.Chunk(0, "Trace[7]: [1s] [1s] END")), host.OK)
	const wanted = "Get nodes n took 1s (unknown)|this one is parked|this one is queued|this one is queued too"
	testlog.Eventually(t, "four events are sent", time.Minute, func() bool { return strings.Count(testlog.ReadFile(t, sent), "\n") >= 4 })
	testlog.Expect(t, "the exit", instance.Exit(), host.OK)
	testlog.Must(t, h.Close())
	testlog.Expect(t, "sent", sortedMessages(t, testlog.ReadFile(t, sent)), wanted)

	rejected, err := filepath.Glob(filepath.Join(dir, "rejected*"))
	testlog.Must(t, err)
	resent := command(t, append([]string{"send", "--sink", "stdout"}, rejected...)...)
	testlog.Expect(t, "sent again", sortedMessages(t, resent), "this one is rejected")
}

func sortedMessages(t *testing.T, lines string) string {
	var messages []string
	for _, ev := range testlog.Events(t, lines) {
		messages = append(messages, ev.Get("message"))
	}
	slices.Sort(messages)
	return strings.Join(messages, "|")
}
