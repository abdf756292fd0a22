package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var collector = testlog.Root("bin", "otelcol")

func buildCollector() error {
	cmd := exec.Command("go", "-C", testlog.Root("test", "bench", "otelcol"), "build", "-o", collector, ".")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return runQuietly(cmd)
}

// inCollector runs the OpenTelemetry collector. That never ends by itself, so it is stopped once the log's last line is out.
func inCollector(log, dir string) (*exec.Cmd, error) {
	out := filepath.Join(dir, outName)
	cmd := exec.Command(collector, "--config", baseline("otelcol.yaml"))
	cmd.Env = append(os.Environ(), "IN="+log, "OUT="+out)
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for !endsWithLastLine(out) {
		select {
		case err := <-ended:
			return nil, errors.Join(errors.New("the collector ended before the log"), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return cmd, errors.Join(cmd.Process.Signal(syscall.SIGTERM), <-ended)
}

func endsWithLastLine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	end := make([]byte, 4096)
	n, _ := file.ReadAt(end, max(info.Size()-int64(len(end)), 0)) // a short read is looked at as it is
	return bytes.Contains(end[:n], []byte(`"`+lastLine+`"`))
}
