package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/hostile"
)

// Ten times this is just within the limit on one line.
const hostileMegabytes = 6

// lastLine ends a server's log. Fluent Bit 5.1.1 crashes at exit if its multiline parser still holds an entry.
const lastLine = "the end"

// A logSpec says how a log differs from the usual one.
type logSpec struct {
	tenfold, onlyTraces, cri, audit bool
	hostile                         string // a name in hostile.Logs
}

// fileName is the same for the same spec and size, so that a later run finds the log.
func (spec logSpec) fileName() string {
	words := append([]string{fmt.Sprint(*megabytes, "MB")}, strings.Fields(spec.hostile)...)
	for word, applies := range map[string]bool{"tenfold": spec.tenfold, "traces": spec.onlyTraces, "cri": spec.cri, "audit": spec.audit} {
		if applies {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(words, "-") + ".log"
}

// A generated log has its counts in a file beside it, which is written last.
type generated struct {
	path           string
	Lines, Entries int
	Slow           int // traces, or the audit records of slow requests
}

// log generates a log, unless the directory has it.
func (b *bench) log(spec logSpec) (*generated, error) {
	log := &generated{path: filepath.Join(b.dir, spec.fileName())}
	countsPath := log.path + ".json"
	if counts, err := os.ReadFile(countsPath); err == nil {
		return log, json.Unmarshal(counts, log)
	}
	if err := log.write(spec); err != nil {
		return nil, err
	}
	counts, _ := json.Marshal(log) // numbers cannot fail
	return log, os.WriteFile(countsPath, counts, 0o600)
}

func (log *generated) write(spec logSpec) error {
	file, err := os.Create(log.path)
	if err != nil {
		return err
	}
	times := 1
	if spec.tenfold {
		times = 10
	}
	out := bufio.NewWriter(file) // Flush reports its errors
	switch size := times * *megabytes * 1e6; {
	case spec.hostile != "":
		hostile.Logs[spec.hostile].Write(out, times*hostileMegabytes)
	case spec.audit:
		log.writeAudit(out, size)
	default:
		log.writeKlog(out, size, spec)
	}
	// Without the sync, a later run would pay for writing the log to the disk.
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

// warm reads the log into the page cache, so that no run pays for the disk where another does not.
func (log *generated) warm() error {
	file, err := os.Open(log.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, file)
	return errors.Join(err, file.Close())
}

func (log *generated) writeKlog(out *bufio.Writer, size int, spec logSpec) {
	form := testlog.Forms["plain"]
	if spec.cri {
		form = testlog.Forms["cri"]
	}
	g := testlog.NewGenerator(1, spec.onlyTraces)
	write := func(line string) {
		_, _ = out.WriteString(testlog.Join(form(line, g.Now)))
		size -= len(line) + 1
		log.Lines++
	}
	for size > 0 {
		for _, line := range g.Next() {
			write(line)
		}
	}
	write(lastLine)
	log.Entries = g.Entries + 1
	log.Slow = g.Traces
}

func (log *generated) writeAudit(out *bufio.Writer, size int) {
	g := testlog.NewAuditGenerator(1)
	for ; size > 0; log.Lines++ {
		written, _ := out.WriteString(g.Next() + "\n")
		size -= max(written, 1)
	}
	log.Entries = log.Lines
	log.Slow = g.Slow
}
