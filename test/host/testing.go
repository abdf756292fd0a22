package host

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// Send takes lines through the plugin in chunks of a size, without the diagnosis,
// and returns what it printed. Their year is 2026, whenever the test runs.
func Send(t *testing.T, lines []string, chunkSize int, options ...string) []testlog.Event {
	t.Helper()
	var stdout, stderr strings.Builder
	h, err := Start(&stdout, &stderr)
	testlog.Must(t, err)
	if err := h.Run("klog", testlog.Chunks(lines, chunkSize), append(options, "year", "2026", "diagnose", "off")...); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return testlog.Events(t, stdout.String())
}

// Parse returns the events that the command finds in a file of 2026.
func Parse(t *testing.T, path string) []testlog.Event {
	t.Helper()
	return testlog.Events(t, process.Output(t, exec.Command(Command, "parse", "--year", "2026", path)))
}
