package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/test/procfs"
)

// An expectation is how many records a pipeline must put out.
type expectation int

const (
	everyEntry expectation = iota
	everyLine
	everySlowEntry
	noFewerEntries // a stock pipeline may split a block
	anyOutput
	noOutput
)

// skippedDiagnosis matches the plugin's warnings that its engine passes over events.
var skippedDiagnosis = regexp.MustCompile(`.*(long backlog|cannot keep up).*`)

// A result is one run.
type result struct {
	cpuSeconds, peakMiB float64
	outputBytes         int
}

// measure runs a pipeline once, and checks that it dropped nothing.
func (b *bench) measure(p *pipeline) (result, error) {
	log, err := b.log(p.log)
	if err != nil {
		return result{}, err
	}
	dir, err := os.MkdirTemp(b.dir, "run")
	if err != nil {
		return result{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b.target.records.Store(0)
	r, err := runToItsEnd(p, log.path, dir)
	if err != nil {
		return r, err
	}
	output, err := os.ReadFile(filepath.Join(dir, outputName))
	if err != nil {
		return r, err
	}
	r.outputBytes = len(output)
	records := bytes.Count(output, []byte("\n")) - countDerived(output) + int(b.target.records.Load())
	return r, p.expect.check(records, log)
}

func runToItsEnd(p *pipeline, log, dir string) (r result, err error) {
	input := log
	if p.way.tails {
		input = filepath.Join(dir, p.log.name+".log")
	}
	cmd, err := p.way.prepare(input, dir)
	if err != nil {
		return r, err
	}
	output, err := os.Create(filepath.Join(dir, outputName))
	if err != nil {
		return r, err
	}
	defer func() { _ = output.Close() }()
	var stderr strings.Builder
	cmd.Dir = dir
	cmd.Stdout = output
	cmd.Stderr = &stderr
	peak := procfs.WatchChildren()
	if p.way.tails {
		err = feed(cmd, log, input)
	} else {
		err = cmd.Run()
	}
	r.peakMiB = peak()
	if err != nil {
		return r, fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	if skip := skippedDiagnosis.FindString(stderr.String()); skip != "" {
		return r, fmt.Errorf("a part of the log was not diagnosed, so the run cost too little: %s", skip)
	}
	r.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return r, nil
}

func (e expectation) check(records int, log *generated) error {
	want := map[expectation]int{everyEntry: log.Entries, everyLine: log.Lines, everySlowEntry: log.Slow, noFewerEntries: log.Entries, anyOutput: 1, noOutput: 0}[e]
	if records == want || records > want && (e == noFewerEntries || e == anyOutput) {
		return nil
	}
	return fmt.Errorf("put out %d records, not %d", records, want)
}
