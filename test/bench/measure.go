package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/procfs"
)

type bench struct {
	dir       string
	fluentBit fluentbit.Binary
	target    *discarder
}

// A group is pipelines that are compared with each other.
type group []*pipeline

type pipeline struct {
	name   string
	log    logSpec
	expect expectation
	long   bool         // it takes so long that it runs in fewer rounds
	build  func() error // makes its program, unless it is nil
	run    runner

	results []result
}

// A runner reads a log to its end, and writes any output file to outName in dir.
type runner func(log, dir string) (*exec.Cmd, error)

const outName = "out.json"

// An expectation is how many records a pipeline must put out.
type expectation int

const (
	everyEntry expectation = iota
	everyLine
	everySlowEntry
	noFewerEntries // a stock pipeline may split a block
	notCounted
)

// A result is one run, in seconds and MiB.
type result struct {
	round             int
	cpu, wall, memory float64
}

// measure runs a pipeline once, and checks that it dropped nothing.
func (b *bench) measure(p *pipeline) (result, error) {
	log, err := b.log(p.log)
	if err == nil && p.build != nil && p.results == nil {
		err = p.build()
	}
	if err == nil {
		err = log.warm()
	}
	if err != nil {
		return result{}, err
	}
	dir, err := os.MkdirTemp(b.dir, "run")
	if err != nil {
		return result{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b.target.records.Store(0)
	peak, start := procfs.WatchChildren(), time.Now()
	cmd, err := p.run(log.path, dir)
	r := result{wall: time.Since(start).Seconds(), memory: peak()}
	if err != nil {
		return r, err
	}
	r.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return r, b.checkCount(p.expect, log, dir)
}

func (b *bench) checkCount(expect expectation, log *generated, dir string) error {
	want := log.Entries
	switch expect {
	case notCounted:
		return nil
	case everyLine:
		want = log.Lines
	case everySlowEntry:
		want = log.Slow
	default:
	}
	got, err := countRecords(filepath.Join(dir, outName))
	got += int(b.target.records.Load())
	if err == nil && (got < want || got > want && expect != noFewerEntries) {
		err = fmt.Errorf("put out %d records, not %d", got, want)
	}
	return err
}

func countRecords(path string) (records int, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 64<<20)
	for lines.Scan() {
		if line := lines.Bytes(); bytes.HasPrefix(line, []byte(`{"resourceLogs":`)) {
			records += bytes.Count(line, []byte(`"observedTimeUnixNano"`)) // the collector writes a batch on each line
		} else {
			records += 1 - countDerived(line)
		}
	}
	return records, lines.Err()
}

// measureIdle watches a Fluent Bit that has read and sent its whole log.
func (b *bench) measureIdle() error {
	const settle, watch = 15 * time.Second, 30 * time.Second
	log, err := b.log(logSpec{})
	if err != nil {
		return err
	}
	cmd := b.fluentBitCommand("raw.conf", klogtrace(host.Plugin, b.toLoki(), queueAndMetrics), log.path, b.dir)
	cmd.Env = append(cmd.Env, "EOF_EXIT=Off")
	if err := cmd.Start(); err != nil {
		return err
	}
	time.Sleep(settle)
	before := procfs.CPU(cmd.Process.Pid)
	time.Sleep(watch)
	fmt.Printf("\nIdle: %.3f%% of a core, over %v\n", 100*float64(procfs.CPU(cmd.Process.Pid)-before)/float64(watch), watch)
	return errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
}
