package host

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// Send takes lines through the plugin in chunks of a size, and returns what it
// printed, but for incidents. Their year is 2026, whenever the test runs.
func Send(t *testing.T, lines []string, chunkSize int, options ...string) []testlog.Event {
	t.Helper()
	var stdout, stderr strings.Builder
	h, err := Start(&stdout, &stderr)
	testlog.Must(t, err)
	if err := h.Run("klog", testlog.Chunks(lines, chunkSize), append(options, "year", "2026")...); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return slices.DeleteFunc(testlog.Events(t, stdout.String()), func(ev testlog.Event) bool { return ev.Get("kind") == "incident" })
}

// Parse returns the events that the command finds in a file of 2026.
func Parse(t *testing.T, path string) []testlog.Event {
	t.Helper()
	return testlog.Events(t, process.Output(t, exec.Command(Command, "parse", "--year", "2026", path)))
}
