// Command demo runs a log through the built plugin, and prints its events.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/input/bundle"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
)

func main() {
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintf(os.Stderr, "demo: %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func run(name string) error {
	file, err := bundle.NewFile(name, os.Stdin).Open(context.Background(), false)
	if err != nil {
		return err
	}
	defer file.Close()
	if file.IsBundle {
		return errors.New("give one log, not a folder or an archive")
	}
	log, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	if binaries := fluentbit.All(); binaries != nil {
		fmt.Fprintln(os.Stderr, "demo: running the plugin in Fluent Bit", binaries[0].Version())
		return runInFluentBit(binaries[0], log)
	}
	fmt.Fprintln(os.Stderr, "demo: running the plugin in the test host, as there is no Fluent Bit on PATH or in FLUENT_BIT")
	h, err := host.Start(os.Stdout, os.Stderr)
	if err != nil {
		return err
	}
	testlog.ReadAt = time.Now()
	return h.Run("klog", testlog.Chunks(strings.Split(string(log), "\n"), 1000))
}

func runInFluentBit(binary fluentbit.Binary, log []byte) error {
	dir, err := os.MkdirTemp("", "klogtrace-demo")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// tail never delivers a last line that has no newline.
	path := filepath.Join(dir, "demo.log")
	if err := os.WriteFile(path, append(log, '\n'), 0o600); err != nil {
		return err
	}
	// Without workers a flush blocks the input, so a slow reader loses nothing to the grace period.
	cmd := exec.Command(string(binary), slices.Concat([]string{"-q", "-e", host.Plugin}, fluentbit.Tail(path), fluentbit.Output("klogtrace"))...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
