package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// The errors for a file that is not text in lines.
var (
	ErrBinary      = errors.New("is binary, not a log; unpack it first or, if it is UTF-16 without a BOM, save it as UTF-8")
	errOnlyReturns = errors.New(`has carriage returns in place of newlines; convert it with tr '\r' '\n'`)
)

const binaryCheckBytes = 4096

func (c *Content) setText(r *bufio.Reader) {
	c.holes = &holeSkipper{r: r, atStart: true}
	c.text = transform.NewReader(c.holes, unicode.BOMOverride(transform.Nop))
}

// Read reads the text as UTF-8. It fills p, unless that would mean waiting for a writer.
func (c *Content) Read(p []byte) (size int, err error) {
	for size < len(p) && err == nil && (size == 0 || c.readyWithin(0)) {
		var n int
		n, err = c.text.Read(p[size:])
		size += n
	}
	return size, withoutPath(err)
}

func (c *Content) readyWithin(wait time.Duration) bool {
	return c.pipe == nil || c.holes.r.Buffered() > 0 || c.pipe.readyWithin(wait)
}

// Sample returns up to size bytes from the start of the text, which Read will
// give again. Unless it is patient, it settles for what a pipe gives soon
// after its first line. It fails only if there is no text to read.
func (c *Content) Sample(size int, patient bool) (string, error) {
	const longestWait = 200 * time.Millisecond
	var sample strings.Builder
	var deadline time.Time
	var err error
	for block := make([]byte, 32<<10); sample.Len() < size && err == nil; {
		if !deadline.IsZero() && !c.readyWithin(time.Until(deadline)) {
			break
		}
		var n int
		n, err = c.Read(block)
		sample.Write(block[:n])
		if c.Live() && !patient && deadline.IsZero() && bytes.Contains(block[:n], []byte("\n")) {
			deadline = time.Now().Add(longestWait)
		}
	}
	text := sample.String()
	if err != nil {
		c.text = failedReader{err}
	}
	if isFromWebPage(text) {
		c.text = transform.NewReader(io.MultiReader(strings.NewReader(text), c.text), runes.Map(plainSpace))
		return strings.Map(plainSpace, text), nil
	}
	c.text = io.MultiReader(strings.NewReader(text), c.text)
	switch {
	case text == "" && !errors.Is(err, io.EOF):
		return "", err
	case isBinary(text[:min(len(text), binaryCheckBytes)]):
		return "", ErrBinary
	case !strings.Contains(text, "\n") && strings.Contains(strings.TrimRight(text, "\r"), "\r"):
		return "", errOnlyReturns
	}
	return text, nil
}

const noBreakSpace = "\u00a0"

// isFromWebPage reports whether no-break spaces stand for all spaces, or in every run
// of them. A client can get one into a log too, but cannot keep the others out.
func isFromWebPage(text string) bool {
	const fewest = 16
	if strings.Count(text, noBreakSpace) < fewest || strings.Contains(text, "  ") {
		return false
	}
	inRuns := strings.Count(text, noBreakSpace+" ") + strings.Count(text, " "+noBreakSpace)
	return !strings.Contains(text, " ") || 2*inRuns > strings.Count(text, "\n")
}

func plainSpace(r rune) rune {
	if r == '\u00a0' {
		return ' '
	}
	return r
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// isBinary allows a few control characters, which clients can get into a log.
func isBinary(start string) bool {
	controls := 0
	for _, c := range []byte(start) {
		if c < '\t' || '\r' < c && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	return controls > 2 && controls > len(start)/16
}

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
