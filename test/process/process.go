// Package process runs the servers and agents of a test, and ends them with it.
package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A Process writes its output to a file, whose end a failing test shows.
type Process struct {
	*exec.Cmd
	t     testing.TB
	log   string
	ended chan struct{}
}

// Start starts a command, which is killed when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd, t, filepath.Join(t.TempDir(), "output"), make(chan struct{})}
	log, err := os.Create(p.log)
	testlog.Must(t, err)
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid = true              // a stopped process in an orphaned group would hang up the whole group
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL // a test that times out runs no cleanup
	testlog.Must(t, cmd.Start())
	testlog.Must(t, log.Close())
	go func() {
		_ = cmd.Wait() // the result is in ProcessState
		close(p.ended)
	}()
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			output := p.Log()
			t.Logf("%s ended its output with:\n%s", cmd.Path, output[max(len(output)-3000, 0):])
		}
	})
	return p
}

// Log returns the output so far.
func (p *Process) Log() string { return testlog.ReadFile(p.t, p.log) }

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Await waits for a condition, and fails the test if the process ends first.
func (p *Process) Await(what string, done func() bool) {
	p.t.Helper()
	testlog.Eventually(p.t, what, 2*time.Minute, func() bool {
		ended, met := p.Ended(), done()
		if ended && !met {
			p.t.Fatalf("%s ended (%v) before %s", p.Path, p.ProcessState, what)
		}
		return met
	})
}

// Signal sends a signal.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	testlog.Must(p.t, p.Process.Signal(signal))
}

// Stop asks the process to end, and returns its exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.ExitCode()
}

// ExitCode waits for the end of the process.
func (p *Process) ExitCode() int {
	p.t.Helper()
	p.Await("its end", p.Ended)
	return p.ProcessState.ExitCode()
}

// Kill ends the process at once, if it still runs.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	<-p.ended
}

// Output runs a command to its end, and returns its standard output.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%s: %v\n%.3000s\n%.3000s", cmd, err, output, failure.Stderr)
	}
	testlog.Must(t, err)
	return string(output)
}
