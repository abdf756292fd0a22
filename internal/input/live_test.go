package input

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// play takes each step once an event has the message before it, and stops the reading after the last.
func play(t *testing.T, req Request, steps ...step) *outcome {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	o := &outcome{synced: func(o *outcome) {
		if len(steps) > 0 && strings.Contains(string(o.lines), `"message":"`+steps[0].after) {
			steps[0].do()
			if steps = steps[1:]; len(steps) == 0 {
				stop()
			}
		}
	}}
	o.read(ctx, t, req, "trace_timeout", "1h")
	testlog.Expect(t, "steps left", len(steps), 0)
	return o
}

type step struct {
	after string
	do    func()
}

func logLine(message string) string { return "I1225 07:00:01.000000       1 a.go:1] " + message + "\n" }

func TestFollowingFilesThroughRotationAndTruncation(t *testing.T) {
	dir := members{"a.log", logLine("a1"), "b.log", ""}.folder(t)
	a, b := filepath.Join(dir, "a.log"), filepath.Join(dir, "b.log")
	got := play(t, Request{Files: []string{b, a}, Follow: true},
		step{"a1", func() { testlog.AppendFile(t, b, logLine("b1")) }},
		step{"b1", func() {
			testlog.Must(t, os.Rename(a, a+".1"))
			testlog.AppendFile(t, a+".1", logLine("a2"))
			testlog.Must(t, os.WriteFile(a, []byte(logLine("a3 is long")), 0o600))
		}},
		step{"a3", func() { testlog.Must(t, os.WriteFile(a, []byte(logLine("a4")), 0o600)) }},
		step{"a4", func() {}},
	)
	testlog.Expect(t, "messages", testlog.Column(got.events(t), "message"), "a1 b1 a2 a3 is long a4")
	testlog.Expect(t, "said", got.said, "")
}

func TestStoppingAPipeLetsGoOfWhatIsHeld(t *testing.T) {
	stdin, feed, err := os.Pipe()
	testlog.Must(t, err)
	defer func() { _ = feed.Close() }()
	_, err = feed.WriteString(logLine(`Trace[7]: "Get" url:/api (25-Dec-2026 07:00:00.000) (total time: 1000ms):`) + logLine("after"))
	testlog.Must(t, err)
	got := play(t, Request{Files: []string{"-"}, Stdin: stdin}, step{"after", func() {}})
	testlog.Expect(t, "the open block", testlog.Column(testlog.Where(got.events(t), "problem", "incomplete"), "trace.number"), "7")
	testlog.Expect(t, "said", got.said, "")
}

func TestStoppingAFileIsAGap(t *testing.T) {
	log := testlog.WriteFile(t, "long.log", strings.Repeat(cp2, 200))
	got := play(t, Request{Files: []string{log}}, step{"Version", func() {}})
	testlog.ExpectContains(t, strings.Join(got.Gaps, ""), "long.log: the reading was stopped before the end")
}
