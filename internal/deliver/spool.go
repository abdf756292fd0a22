package deliver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

// mostCachedBytes bounds the records that a spool keeps in memory for its reader. The events of a usual chunk fit.
const mostCachedBytes = 8 << 20

// A spool is a directory of segments, which gives records back in the order they came.
// Any goroutine may append, and one reads.
//
// It is never synced, as it shares a disk with etcd. A segment is removed as soon
// as its records are done, so with a healthy target they never leave the page cache.
type spool struct {
	Env
	path         string
	segmentBytes int64

	mu         sync.Mutex
	segments   []*segment // oldest first
	writing    *segment   // never one of an earlier run, which may end in half a frame
	lastNumber uint64
	countFile  countFile
	// inMemory counts the events whose records were released before they were written elsewhere.
	inMemory int
	// cached has records as they were appended. While the reader keeps up, it reads nothing back from the disk.
	cached      []*record
	cachedBytes int

	reader spoolReader
}

func openSpool(env Env, name string, segmentBytes int64) (*spool, error) {
	s := &spool{Env: env, path: env.Dir.Path(name), segmentBytes: segmentBytes, countFile: countFile{path: env.Dir.Path(name + ".count")}}
	entries, err := os.ReadDir(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		number, err := strconv.ParseUint(entry.Name(), 10, 63)
		if err != nil {
			continue // not ours
		}
		found, err := findSegment(filepath.Join(s.path, entry.Name()))
		if err != nil {
			return nil, err
		}
		s.segments = append(s.segments, found)
		s.lastNumber = max(s.lastNumber, number)
		s.removeIfDrained(found)
	}
	found, _ := s.size()
	expected := s.countFile.read()
	s.reportDamage(expected-found, s.path)
	if expected != found {
		s.saveCount()
	}
	return s, nil
}

// size returns how many events the spool holds, and the size of its files.
func (s *spool) size() (events int, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sizeLocked()
}

func (s *spool) sizeLocked() (events int, bytes int64) {
	for _, seg := range s.segments {
		events += seg.events
		bytes += seg.size
	}
	return events, bytes
}

func (s *spool) saveCount() {
	events, _ := s.sizeLocked()
	s.countFile.write(events + s.inMemory)
}

// append adds a frame. If it is given the frame's record, that is the spool's from then on.
func (s *spool) append(data []byte, r *record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.prepareSegment(); err != nil {
		return err
	}
	seg := s.writing
	readerKeepsUp := s.cachedBytes < mostCachedBytes && !slices.ContainsFunc(s.segments, (*segment).hasUnread)
	at := place{segment: seg, offset: seg.size, events: eventsIn(data[frame.HeaderSize:])}
	if err := s.Dir.Append(seg.file, seg.size, data); err != nil {
		s.removeIfDrained(seg)
		return err
	}
	seg.size += int64(len(data))
	seg.events += at.events
	s.saveCount()
	switch {
	case r == nil:
	case readerKeepsUp:
		r.place = at
		seg.read = seg.size
		seg.unfinished++
		s.cached = append(s.cached, r)
		s.cachedBytes += r.memory()
	default:
		r.release()
	}
	return nil
}

// prepareSegment starts a new segment, unless there is one that can take more.
func (s *spool) prepareSegment() error {
	if s.writing != nil && s.writing.size < s.segmentBytes && !statedir.IsRemoved(s.writing.file) {
		return nil
	}
	path, err := s.nextPath()
	if err != nil {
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

// nextPath ends the segment that is being written, and returns the name of the next.
func (s *spool) nextPath() (string, error) {
	// A long queue would use up the agent's file descriptors. A removed file stays open, so that its records are still sent.
	if old := s.writing; old != nil && old.read == 0 && !statedir.IsRemoved(old.file) {
		old.close()
	}
	s.writing = nil
	s.countFile.followRemoval()
	s.lastNumber++
	return filepath.Join(s.path, fmt.Sprintf("%012d", s.lastNumber)), os.MkdirAll(s.path, 0o700)
}

// takeAll moves the segments of a spool that nobody uses behind those of this one.
func (s *spool) takeAll(other *spool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.saveCount()
	other.countFile.write(0)
	for _, seg := range other.segments {
		path, err := s.nextPath()
		if err != nil {
			return err
		}
		if err := os.Rename(seg.path, path); err != nil {
			return err
		}
		seg.path = path
		s.segments = append(s.segments, seg)
	}
	return nil
}

// finish notes that a record need not be read again, also after a restart.
func (s *spool) finish(at place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at.segment.events -= at.events
	at.segment.unfinished--
	s.saveCount()
	if !at.segment.isDrained() {
		_ = frame.MarkDone(at.segment.file, at.offset) // without the mark, a restart repeats the record
	}
	s.removeIfDrained(at.segment)
}

// countInMemory keeps events in the count while they are only in memory, so that the next start reports their loss.
func (s *spool) countInMemory(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inMemory += change
	s.saveCount()
}

// removeIfDrained is called with the lock held.
func (s *spool) removeIfDrained(seg *segment) {
	if !seg.isDrained() {
		return
	}
	s.segments = slices.DeleteFunc(s.segments, func(other *segment) bool { return other == seg })
	if s.writing == seg {
		s.writing = nil
	}
	if seg.events > 0 {
		s.reportDamage(seg.events, seg.path)
		s.saveCount()
	}
	seg.close()
	if err := os.Remove(seg.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Log.Warn("state_dir: events will be sent again after a restart", "error", err)
	}
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		seg.close()
	}
	s.countFile.close()
}
