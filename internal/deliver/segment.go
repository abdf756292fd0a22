package deliver

import (
	"os"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
)

// A segment is one file of a spool: a run of frames, each with one record.
type segment struct {
	path string
	file *os.File // nil unless it is being written or read
	size int64
	// events counts those in the records that are not done.
	events int
	// read is how much of the file has been read, and unfinished how many of those records are not done.
	read       int64
	unfinished int
}

// findSegment counts what an earlier run left in a file.
func findSegment(path string) (*segment, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &segment{path: path, size: int64(len(data))}
	frames, _ := frame.Scan(data) // damage is reported when the sender gets there
	for _, f := range frames {
		if !f.Done {
			s.events += eventsIn(f.Payload)
		}
	}
	return s, nil
}

// readRest fills a buffer with the part of the file that has not been read.
func (s *segment) readRest(buffer []byte) (size int, err error) {
	if s.file == nil {
		if s.file, err = os.OpenFile(s.path, os.O_RDWR, 0); err != nil {
			return 0, err
		}
	}
	return s.file.ReadAt(buffer, s.read)
}

func (s *segment) hasUnread() bool { return s.read < s.size }

func (s *segment) isDrained() bool { return s.read == s.size && s.unfinished == 0 }

func (s *segment) close() {
	if s.file != nil {
		_ = s.file.Close() // every write has reported its own error
		s.file = nil
	}
}
