package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// HoleBytes returns how many NULs have been skipped so far.
func (c *Content) HoleBytes() int64 { return c.holes.skipped }

// shortestHole is the length from which a run of NULs inside a file is a hole, and not somebody's text.
const shortestHole = 64

// A holeSkipper turns each hole into a newline. A hole is a run of NULs, which
// copytruncate leaves at the start of a file, and a crash anywhere.
type holeSkipper struct {
	r       *bufio.Reader
	atStart bool
	owed    int // NULs that were no hole, and are yet to be passed on
	skipped int64
}

func (h *holeSkipper) Read(p []byte) (int, error) {
	if h.owed > 0 {
		n := min(h.owed, len(p))
		clear(p[:n])
		h.owed -= n
		return n, nil
	}
	atStart := h.atStart
	h.atStart = false
	ready, err := h.buffered()
	if err != nil {
		return 0, err
	}
	ready = ready[:min(len(ready), len(p))]
	if end := bytes.IndexByte(ready, 0); end > 0 {
		ready = ready[:end]
	} else if end == 0 {
		return h.skipRun(p, atStart)
	}
	return h.r.Discard(copy(p, ready))
}

func (h *holeSkipper) skipRun(p []byte, atStart bool) (int, error) {
	var run int64
	for more := true; more; {
		ready, err := h.buffered()
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		n, _ := h.r.Discard(len(ready) - len(bytes.TrimLeft(ready, "\x00"))) // they are in the buffer
		run += int64(n)
		more = err == nil && n == len(ready)
	}
	if run < shortestHole && !atStart {
		h.owed = int(run)
		return h.Read(p)
	}
	h.skipped += run
	return copy(p, "\n"), nil
}

// buffered returns at least a byte, or an error.
func (h *holeSkipper) buffered() ([]byte, error) {
	if _, err := h.r.Peek(1); err != nil {
		return nil, err
	}
	return h.r.Peek(h.r.Buffered())
}
