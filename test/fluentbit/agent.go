package fluentbit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// Each runs a test with every Fluent Bit, or skips it and says why.
func Each(t *testing.T, test func(t *testing.T, binary Binary)) {
	t.Helper()
	if All() == nil {
		t.Skip(Missing)
	}
	for _, binary := range All() {
		t.Run(binary.Version(), func(t *testing.T) { test(t, binary) })
	}
}

// An Agent is a running Fluent Bit.
type Agent struct{ *process.Process }

// Install puts bin and conf in a directory, as in the one that a user starts Fluent Bit in.
func Install(dir string) error {
	return errors.Join(os.Symlink(testlog.Root("bin"), filepath.Join(dir, "bin")), os.CopyFS(filepath.Join(dir, "conf"), os.DirFS(testlog.Root("conf"))))
}

// NewInstall returns such a directory for a test.
func NewInstall(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testlog.Must(t, Install(dir))
	return dir
}

// Start runs a config in a directory, with more variables in its environment.
func (b Binary) Start(t *testing.T, dir, config string, env ...string) Agent {
	t.Helper()
	cmd := exec.Command(string(b), "-c", config)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return Agent{process.Start(t, cmd)}
}

// Starts counts the times that Fluent Bit has got going, reloads included.
// A build without the stream processor shows that only from version 4 on.
func (a Agent) Starts() int {
	log := a.Log()
	return max(strings.Count(log, "stream processor started"), strings.Count(log, "[engine] Shutdown Grace Period"))
}

// Reload makes a hot reload, and waits for its end.
func (a Agent) Reload() { Reload(a) }

// Reload reloads several agents side by side, as each takes seconds.
func Reload(agents ...Agent) {
	before := make([]int, len(agents))
	for i, a := range agents {
		a.Await("the start", func() bool { return a.Starts() > 0 })
		before[i] = a.Starts()
		a.Signal(syscall.SIGHUP)
	}
	for i, a := range agents {
		a.Await("the reload", func() bool { return a.Starts() > before[i] })
	}
}
