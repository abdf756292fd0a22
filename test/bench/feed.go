package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// feed runs a Fluent Bit that tails an empty file, and copies a log to that file at a steady rate.
// A whole log at once would come faster than the engine runs, and the plugin would then diagnose only a part of it.
func feed(cmd *exec.Cmd, log, tailed string) error {
	from, err := os.Open(log)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	to, err := os.Create(tailed)
	if err != nil {
		return err
	}
	defer func() { _ = to.Close() }()
	if err := cmd.Start(); err != nil {
		return err
	}
	err = copySteadily(to, from, cmd.Process.Pid)
	return errors.Join(err, cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}

// copySteadily waits after each part until a process has read it and is idle, so that a busy machine only makes a run longer.
func copySteadily(to, from *os.File, reader int) error {
	const partBytes = 1e6
	ticker := time.NewTicker(time.Duration(float64(time.Second) / *rate))
	defer ticker.Stop()
	for size := int64(0); ; {
		for deadline := time.Now().Add(time.Minute); positionIn(reader, to.Name()) < size || isRunning(reader); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				return fmt.Errorf("%s is not read up to byte %d, or its reader is still busy", to.Name(), size)
			}
		}
		<-ticker.C
		copied, err := io.Copy(to, io.LimitReader(from, partBytes))
		if copied == 0 || err != nil {
			return err
		}
		size += copied
	}
}

// isRunning reports whether a thread of a process runs, or waits for a core.
func isRunning(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid)) // the pattern is valid
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path) // the thread may have ended
		return bytes.Contains(stat, []byte(") R "))
	})
}

// positionIn returns how far a process has read a file, or -1 if it does not have that open.
func positionIn(pid int, path string) (position int64) {
	position = -1
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is valid
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == path {
			info, _ := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%s", pid, filepath.Base(descriptor)))
			_, _ = fmt.Sscanf(string(info), "pos: %d", &position)
		}
	}
	return position
}
