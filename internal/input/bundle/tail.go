package bundle

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

const pollEvery = 100 * time.Millisecond

// A tail reads a file that has no end. It goes on with the new file after a
// rotation, and from the start after a truncation.
type tail struct {
	ctx  context.Context
	path string
	file *os.File
}

func (t *tail) Read(p []byte) (int, error) {
	for {
		// A writer moves to the new file only after its last write to the old, so this look comes first.
		replaced := t.isReplaced()
		if n, err := t.file.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		if err := t.moveOn(replaced); err != nil {
			_ = t.file.Close()
			return 0, err
		}
	}
}

// isReplaced reports whether the path now leads to another file, which has been written to.
func (t *tail) isReplaced() bool {
	open, openErr := t.file.Stat()
	atPath, pathErr := os.Stat(t.path)
	return openErr == nil && pathErr == nil && atPath.Size() > 0 && !os.SameFile(open, atPath)
}

func (t *tail) moveOn(replaced bool) error {
	if replaced {
		file, err := os.Open(t.path)
		if err != nil {
			return err
		}
		_ = t.file.Close()
		t.file = file
		return nil
	}
	select {
	case <-t.ctx.Done():
		return ErrStopped
	case <-time.After(pollEvery):
	}
	return t.rewindIfTruncated()
}

func (t *tail) rewindIfTruncated() error {
	offset, err := t.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	info, err := t.file.Stat()
	if err == nil && info.Size() < offset {
		_, err = t.file.Seek(0, io.SeekStart)
	}
	return err
}
