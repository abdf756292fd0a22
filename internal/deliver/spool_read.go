package deliver

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
)

// A spoolReader is what the one goroutine that reads a spool keeps between records.
type spoolReader struct {
	// The frames that it has read and not yet decoded, and where they lie.
	frames []frame.Frame
	buffer []byte
	from   *segment
	offset int64
	// newestFirst makes the next segment that is read the newest, and not the oldest.
	newestFirst bool
}

// next returns the next record, or nil.
func (s *spool) next() (*record, error) {
	for {
		if len(s.reader.frames) > 0 {
			if r := s.decodeFrame(); r != nil {
				return r, nil
			}
		} else if cached, more, err := s.advance(); cached != nil || !more {
			return cached, err
		}
	}
}

// decodeFrame returns nil if the next frame holds no record.
func (s *spool) decodeFrame() *record {
	f := s.reader.frames[0]
	s.reader.frames = s.reader.frames[1:]
	at := place{segment: s.reader.from, offset: s.reader.offset + int64(f.Offset), events: eventsIn(f.Payload)}
	r, err := decodeRecord(f.Payload)
	if err != nil {
		s.reportDamage(at.events, at.segment.path)
		s.finish(at)
		return nil
	}
	r.place = at
	return r
}

// advance returns a cached record, or else reads the frames of a segment. It reports whether there was either.
func (s *spool) advance() (cached *record, more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.cached) > 0 {
		cached = s.cached[0]
		s.cached = slices.Delete(s.cached, 0, 1)
		s.cachedBytes -= cached.memory()
		return cached, true, nil
	}
	inOrder := slices.All(s.segments)
	if s.reader.newestFirst {
		inOrder = slices.Backward(s.segments)
	}
	for _, seg := range inOrder {
		if seg.hasUnread() {
			err := s.readFrames(seg)
			return nil, err == nil, err
		}
	}
	s.reader.buffer = nil
	return nil, false, nil
}

// readFrames reads the rest of a segment. What it lacks is counted when the segment is removed.
func (s *spool) readFrames(seg *segment) error {
	in := &s.reader
	unread := int(seg.size - seg.read)
	in.buffer = slices.Grow(in.buffer[:0], unread)[:unread]
	size, err := seg.readRest(in.buffer)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read the queue: %w", err)
	}
	frames, damaged := frame.Scan(in.buffer[:size])
	if damaged > 0 {
		s.Log.Error("state_dir: part of a file is damaged; the rest is sent", "path", seg.path, "bytes", damaged)
	}
	in.frames = slices.DeleteFunc(frames, func(f frame.Frame) bool { return f.Done })
	in.from = seg
	in.offset = seg.read
	seg.read = seg.size
	seg.unfinished += len(in.frames)
	s.removeIfDrained(seg)
	return nil
}
