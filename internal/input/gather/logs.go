// Package gather collects the logs of a control plane, through kubectl or on one of its machines. It only reads.
package gather

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/klogtrace/klogtrace/internal/input/bundle"
)

// Options say how much is gathered, and who hears of it.
type Options struct {
	// Since is the start. If it is zero, containers give all that they have, and journals and rotated audit logs an hour.
	Since time.Time
	// Timeout is for each command that is run.
	Timeout time.Duration
	// Say is given each message for the user, and Progress how many of the logs found so far have come. They are called one at a time.
	Say      func(message string)
	Progress func(done, found int)
}

func (o *Options) sinceOrLastHour() time.Time {
	if o.Since.IsZero() {
		return time.Now().Add(-time.Hour)
	}
	return o.Since
}

// Logs are what was gathered.
type Logs struct {
	// Files are named NODE/PROGRAM.log, after the cluster if there is one. Older ones have a number or a date.
	Files []*bundle.File
	// Missing are sentences about what could not be had, and why.
	Missing []string
	// Failed counts the clusters or machines that gave no log at all.
	Failed int

	opts        Options
	mu          sync.Mutex
	done, found int
	held        atomic.Int64
}

func (l *Logs) add(cluster, name string, open func() (io.ReadCloser, error)) {
	file := bundle.NewMember(path.Join(url.QueryEscape(cluster), name), open)
	file.Cluster = cluster
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Files = append(l.Files, file)
}

func (l *Logs) miss(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Missing = append(l.Missing, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " "))
}

func (l *Logs) say(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opts.Say(fmt.Sprintf(format, args...))
}

func (l *Logs) count(done, found int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done += done
	l.found += found
	l.opts.Progress(l.done, l.found)
}

// sort undoes the order in which the logs happened to come.
func (l *Logs) sort() {
	slices.SortFunc(l.Files, func(a, b *bundle.File) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(l.Missing)
}

// maxHeld bounds the logs that are in memory, packed. They are not put on disk, as audit logs may hold Secrets.
const maxHeld = 512 << 20

var errHeld = fmt.Errorf("the logs need more memory than the limit of %d MiB; narrow --since, or name fewer contexts", maxHeld>>20)

// A spool holds a log in memory, packed.
type spool struct {
	packed bytes.Buffer
	size   int64 // unpacked
	held   *atomic.Int64
}

// fill keeps what was written before any error.
func (s *spool) fill(write func(io.Writer) error) error {
	packer := s2.NewWriter(writerFunc(s.hold), s2.WriterConcurrency(1))
	err := write(writerFunc(func(p []byte) (int, error) {
		s.size += int64(len(p))
		return packer.Write(p)
	}))
	return cmp.Or(packer.Close(), err)
}

func (s *spool) hold(p []byte) (int, error) {
	if s.held.Add(int64(len(p))) > maxHeld {
		return 0, errHeld
	}
	return s.packed.Write(p)
}

func (s *spool) open() (io.ReadCloser, error) {
	return io.NopCloser(s2.NewReader(bytes.NewReader(s.packed.Bytes()))), nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// fetch adds the log that a command prints. It reports whether there is any of it.
func (l *Logs) fetch(cluster, name string, run func(io.Writer) error) bool {
	l.count(0, 1)
	defer l.count(1, 0)
	s := &spool{held: &l.held}
	switch err := s.fill(run); {
	case err != nil && s.size > 0:
		l.miss("%s is cut short: %v", path.Join(cluster, name), err)
	case err != nil:
		l.miss("%s could not be fetched: %v", path.Join(cluster, name), err)
	}
	if s.size > 0 {
		l.add(cluster, name, s.open)
	}
	return s.size > 0
}
