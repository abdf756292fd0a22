// Package file appends events as JSON lines to a file or to standard output.
package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// fileSink appends JSON lines to a file, or without a path to standard output.
type fileSink struct {
	path    string
	timeout time.Duration

	mu   sync.Mutex
	out  *os.File
	torn bool // the last line has no end
}

// stdoutMu keeps the lines of several instances apart.
var stdoutMu sync.Mutex

// NewStdout returns the sink stdout.
func NewStdout(timeout time.Duration) (sink.Sink, error) {
	out, err := ownStdout()
	if err != nil {
		return nil, fmt.Errorf("standard output: %w", err)
	}
	return &fileSink{out: out, timeout: timeout}, nil
}

// New returns the sink file.
func New(path string, timeout time.Duration) (sink.Sink, error) {
	if path == "" {
		return nil, config.Errorf("path", "sink file needs the name of a file")
	}
	s := &fileSink{path: path, timeout: timeout}
	if err := s.follow(); err != nil {
		return nil, config.Errorf("path", "use a file that can be written: %w", err)
	}
	return s, nil
}

// follow opens the file at the path, unless that is still the open one.
func (s *fileSink) follow() error {
	if s.out != nil {
		open, openErr := s.out.Stat()
		if named, err := os.Stat(s.path); err == nil && openErr == nil && os.SameFile(open, named) {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o750); err != nil {
		return err
	}
	out, err := os.OpenFile(s.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return err
	}
	s.closeFile()
	s.out = out
	s.torn = endsMidLine(out)
	return nil
}

func endsMidLine(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

func (s *fileSink) Send(ctx context.Context, batch []*sink.Item) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.path == "" {
		stdoutMu.Lock()
		defer stdoutMu.Unlock()
	} else if err := s.follow(); err != nil {
		return sink.Mark(err, sink.ErrUnreachable)
	}
	_ = s.out.SetWriteDeadline(time.Now().Add(s.timeout)) // only pipes have deadlines
	out := s.out
	stop := context.AfterFunc(ctx, func() { _ = out.SetWriteDeadline(time.Now()) })
	defer stop()
	err := s.write(batch)
	if errors.Is(err, syscall.EPIPE) {
		return sink.Mark(err, sink.ErrClosed)
	}
	if err != nil {
		return sink.Mark(err, sink.ErrUnreachable)
	}
	return nil
}

func (s *fileSink) write(batch []*sink.Item) error {
	if s.torn {
		if _, err := s.out.WriteString("\n"); err != nil {
			return err
		}
		s.torn = false
	}
	for len(batch) > 0 {
		lines, count := adjacentLines(batch)
		if written, err := s.out.Write(lines); err != nil {
			s.settleWritten(batch, written)
			return err
		}
		sink.Settle(batch[:count], sink.Accepted, "")
		batch = batch[count:]
	}
	return nil
}

// adjacentLines joins the first lines of a batch that follow each other in
// memory, as most do, so that they are written without a copy.
func adjacentLines(batch []*sink.Item) (lines []byte, count int) {
	lines = batch[0].Line
	for count = 1; count < len(batch); count++ {
		next, spare := batch[count].Line, lines[len(lines):cap(lines)]
		if len(spare) < len(next) || &spare[0] != &next[0] {
			break
		}
		lines = lines[:len(lines)+len(next)]
	}
	return lines, count
}

// settleWritten accepts the lines that a failed write completed, and takes back the half of the next.
func (s *fileSink) settleWritten(batch []*sink.Item, written int) {
	for _, item := range batch {
		if written < len(item.Line) {
			break
		}
		item.Outcome = sink.Accepted
		written -= len(item.Line)
	}
	if written > 0 {
		info, err := s.out.Stat()
		s.torn = s.path == "" || err != nil || s.out.Truncate(info.Size()-int64(written)) != nil
	}
}

func (s *fileSink) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeFile()
}

func (s *fileSink) closeFile() {
	if s.out != nil {
		_ = s.out.Close() // nothing is buffered
	}
}
