package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A logSpec is a log that can be generated.
type logSpec struct {
	name  string
	write func(*generated)
}

var (
	serverLog   = &logSpec{"kube-apiserver", writeServerLog}
	auditLog    = &logSpec{"audit", writeAuditLog}
	healthyHour = &logSpec{"healthy-hour", writeHealthyHour}
	recording   = &logSpec{"recording", writeRecording}
)

// A generated log has its counts in a file beside it, which is written last.
type generated struct {
	Lines, Entries int
	Slow           int // the audit records of slow requests

	path  string
	out   *bufio.Writer
	bytes int
}

// log generates a log, unless the directory has it. It leaves the log in the page cache, so that no run waits for the disk.
func (b *bench) log(spec *logSpec) (*generated, error) {
	path := filepath.Join(b.dir, fmt.Sprintf("%s-%dMB.log", spec.name, *megabytes))
	log := &generated{path: path}
	if counts, err := os.ReadFile(path + ".json"); err == nil {
		return log, errors.Join(json.Unmarshal(counts, log), log.warm())
	}
	if err := log.generate(spec); err != nil {
		return nil, err
	}
	counts, _ := json.Marshal(log) // numbers cannot fail
	return log, os.WriteFile(path+".json", counts, 0o600)
}

func (log *generated) generate(spec *logSpec) error {
	file, err := os.Create(log.path)
	if err != nil {
		return err
	}
	log.out = bufio.NewWriter(file)
	spec.write(log)
	// Without the sync, a later run would pay for writing the log to the disk.
	return errors.Join(log.out.Flush(), file.Sync(), file.Close())
}

func (log *generated) warm() error {
	file, err := os.Open(log.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, file)
	return errors.Join(err, file.Close())
}

func (log *generated) add(entry ...string) {
	text := testlog.Join(entry)
	_, _ = log.out.WriteString(text) // Flush returns the error
	log.bytes += len(text)
	log.Lines += len(entry)
	log.Entries++
}

func (log *generated) isFull() bool { return log.bytes >= *megabytes*1e6 }

// logSpan is the time that a full log covers. The plugin diagnoses only half an hour of an old backlog, and must skip none here.
const logSpan = 25 * time.Minute

// elapsed is how much of that time the log has covered so far.
func (log *generated) elapsed() time.Duration {
	return time.Duration(float64(logSpan) * float64(log.bytes) / (float64(*megabytes) * 1e6))
}

func writeServerLog(log *generated) {
	g := testlog.NewGenerator(1, false)
	g.Spacing = time.Microsecond
	for start := g.Now; !log.isFull(); {
		g.Now = start.Add(log.elapsed())
		log.add(g.Next()...)
	}
	log.add("the end") // so that no pipeline still holds a block at its exit
}

func writeAuditLog(log *generated) {
	g := testlog.NewAuditGenerator(1)
	for start := g.Now; !log.isFull(); {
		g.Now = start.Add(log.elapsed())
		log.add(g.Next())
	}
	log.Slow = g.Slow
}

// writeHealthyHour writes an hour of 20 quick requests a second.
func writeHealthyHour(log *generated) {
	g := testlog.NewAuditGenerator(1)
	for start := g.Now; log.Entries < 20*3600; {
		g.Now = start.Add(time.Duration(log.Entries) * time.Second / 20)
		slowBefore := g.Slow
		if record := g.Next(); g.Slow == slowBefore {
			log.add(record)
		}
	}
}

// writeRecording copies one audit log of a real control plane that was taken through one fault after another.
func writeRecording(log *generated) {
	for _, record := range testlog.Lines("logs/control-planes/v1.33/cp-1/audit.log.gz") {
		log.add(record)
	}
}
