package endtoend

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/hostile"
)

// capped is the command with 192 MiB of memory and a minute of CPU, past which the kernel ends it.
func capped(args ...string) *exec.Cmd {
	return exec.Command("sh", append([]string{"-c", `ulimit -d 196608 && ulimit -t 60 && exec "$0" "$@"`, host.Command}, args...)...)
}

func feed(t *testing.T, cmd *exec.Cmd, write func(io.Writer)) {
	stdin, err := cmd.StdinPipe()
	testlog.Must(t, err)
	go func() {
		w := bufio.NewWriter(stdin)
		write(w)
		_, _ = w.Flush(), stdin.Close() // the command may have refused the rest
	}()
}

// Most of these inputs are larger than the memory that the command is given.
func TestInputPastTheLimits(t *testing.T) {
	for _, c := range []struct {
		input     string
		megabytes int
		problem   string
	}{
		{"one endless block", 200, "too_long"}, {"endless nesting", 20, "too_long"}, {"one endless value", 200, "too_long"},
		{"open blocks", 200, "incomplete"}, {"one flattened line", 60, ""}, {"one plain line", 60, "too_long"},
	} {
		t.Run(c.input, func(t *testing.T) {
			t.Parallel()
			cmd, units := capped("parse", "--keep-raw", "--exclude-kinds", "stall"), make(chan int, 1)
			feed(t, cmd, func(w io.Writer) { units <- hostile.Logs[c.input].Write(w, c.megabytes) })
			stdout, err := cmd.StdoutPipe()
			testlog.Must(t, err)
			testlog.Must(t, cmd.Start())
			events, marked, marks := 0, 0, 0
			lines := bufio.NewScanner(stdout)
			for lines.Buffer(nil, 8<<20); lines.Scan(); events++ {
				head, raw, _ := bytes.Cut(lines.Bytes(), []byte(`,"raw":`))
				marks += bytes.Count(raw, []byte(hostile.Mark))
				if _, problem, _ := bytes.Cut(head, []byte(`,"problem":`)); string(bytes.Trim(problem, `"`)) == c.problem {
					marked++
				}
			}
			testlog.Must(t, lines.Err())
			testlog.Must(t, cmd.Wait())
			testlog.Expect(t, fmt.Sprintf("events with problem %q", c.problem), marked, events)
			testlog.Expect(t, "pieces of the input in the output", marks, <-units)
		})
	}
}

func TestLineOver64MiBIsRefused(t *testing.T) {
	var stderr strings.Builder
	cmd := capped("parse")
	cmd.Stderr = &stderr
	feed(t, cmd, func(w io.Writer) { hostile.Logs["one plain line"].Write(w, 70) })
	testlog.Expect(t, "exit", fmt.Sprint(cmd.Run()), "exit status 1")
	testlog.ExpectContains(t, stderr.String(), "stdin: line 1 is longer than the limit of 64 MiB")
}
