package bundle

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// asText is the one place where bytes become text. UTF-16 is known by its BOM, and all else is taken as UTF-8.
func asText(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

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
	c.text = io.MultiReader(strings.NewReader(text), c.text)
	if text == "" && !errors.Is(err, io.EOF) {
		return "", err
	}
	return text, nil
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
