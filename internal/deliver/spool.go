package deliver

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// A spool is a directory of segments, which gives records back in the order they came.
// Any goroutine may append, and one reads.
//
// It is never synced, as it shares a disk with etcd. A segment is removed as soon
// as its records are done, so with a healthy target they never leave the page cache.
type spool struct {
	dir          string
	segmentBytes int64
	log          *slog.Logger

	mu         sync.Mutex
	segments   []*segment // oldest first
	writing    *segment   // never one of an earlier run, which may end in half a frame
	lastNumber uint64
	writer     recordWriter

	// The reader's own: the frames that it has read and not yet decoded, and where they lie.
	frames []frame.Frame
	buffer []byte
	from   *segment
	offset int64
}

func openSpool(dir string, segmentBytes int64, log *slog.Logger) (*spool, error) {
	s := &spool{dir: dir, segmentBytes: segmentBytes, log: log}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		number, err := strconv.ParseUint(entry.Name(), 10, 63)
		if err != nil {
			continue // not ours
		}
		found, err := findSegment(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		s.segments = append(s.segments, found)
		s.lastNumber = max(s.lastNumber, number)
		s.removeIfDrained(found)
	}
	return s, nil
}

// size returns how many events the spool holds, and the size of its files.
func (s *spool) size() (events int, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		events += seg.events
		bytes += seg.size
	}
	return events, bytes
}

var errNoRoom = errors.New("no room")

// append adds one record if it takes at most room bytes, and then marks its items as accepted.
func (s *spool) append(items []*sink.Item, room int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.writer.shrink()
	data := s.writer.frameOf(items)
	if int64(len(data)) > room {
		return errNoRoom
	}
	if err := s.prepareSegment(); err != nil {
		return err
	}
	if err := s.writing.append(data, len(items)); err != nil {
		s.removeIfDrained(s.writing)
		return err
	}
	sink.Settle(items, sink.Accepted, "")
	return nil
}

// prepareSegment starts a new segment, unless there is one that can take more.
func (s *spool) prepareSegment() error {
	switch old := s.writing; {
	case old == nil:
	case statedir.IsRemoved(old.file):
		// It stays open, so that its records are still sent.
	case old.size < s.segmentBytes:
		return nil
	case old.read == 0:
		old.close() // a long queue would use up the agent's file descriptors
	}
	s.writing = nil
	s.lastNumber++
	path := filepath.Join(s.dir, fmt.Sprintf("%012d", s.lastNumber))
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	s.writing = &segment{path: path, file: file}
	s.segments = append(s.segments, s.writing)
	return nil
}

// next reads the next record into r, and reports whether there was one.
func (s *spool) next(r *record) (bool, error) {
	for {
		for len(s.frames) == 0 {
			if more, err := s.readFrames(); !more {
				return false, err
			}
		}
		f := s.frames[0]
		s.frames = s.frames[1:]
		r.segment = s.from
		r.offset = s.offset + int64(f.Offset)
		r.events = eventsIn(f.Payload)
		err := r.decode(f.Payload)
		if err == nil {
			return true, nil
		}
		s.reportLoss(s.from, err)
		s.finish(r)
	}
}

// readFrames reads the rest of the oldest segment that has one, and reports whether there was any.
func (s *spool) readFrames() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.segments, func(seg *segment) bool { return seg.read < seg.size })
	if at < 0 {
		return false, nil
	}
	seg := s.segments[at]
	unread := int(seg.size - seg.read)
	s.buffer = slices.Grow(s.buffer[:0], unread)[:unread]
	switch err := seg.readRest(s.buffer); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, io.EOF):
		s.reportLoss(seg, errors.New("it was removed or cut"))
		s.buffer = s.buffer[:0]
	case err != nil:
		return false, fmt.Errorf("cannot read the queue: %w", err)
	}
	frames, damaged := frame.Scan(s.buffer)
	if damaged > 0 {
		s.reportLoss(seg, fmt.Errorf("%d bytes are damaged", damaged))
	}
	s.frames = slices.DeleteFunc(frames, func(f frame.Frame) bool { return f.Done })
	s.from = seg
	s.offset = seg.read
	seg.read = seg.size
	seg.unfinished += len(s.frames)
	s.removeIfDrained(seg)
	return true, nil
}

func (s *spool) reportLoss(seg *segment, cause error) {
	s.log.Error("state_dir: some events in a file are lost; the others are sent", "path", seg.path, "error", cause)
}

// finish notes that a record need not be read again, also after a restart.
func (s *spool) finish(r *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.segment.events -= r.events
	r.segment.unfinished--
	if !r.segment.isDrained() {
		_ = frame.MarkDone(r.segment.file, r.offset) // without the mark, a restart repeats the record
	}
	s.removeIfDrained(r.segment)
}

// removeIfDrained is called with the lock held.
func (s *spool) removeIfDrained(seg *segment) {
	if !seg.isDrained() {
		return
	}
	seg.close()
	if err := os.Remove(seg.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("state_dir: events will be sent again after a restart", "error", err)
	}
	s.segments = slices.DeleteFunc(s.segments, func(other *segment) bool { return other == seg })
	if s.writing == seg {
		s.writing = nil
	}
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		seg.close()
	}
}
