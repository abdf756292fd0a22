package bundle

import (
	"bytes"
	"context"
	"io"
	"time"
)

// A pipe reads ahead on a goroutine of its own, so that waiting for a writer can be given up.
type pipe struct {
	ctx    context.Context
	close  context.CancelFunc
	blocks chan block
	block  // the one being read
}

type block struct {
	bytes []byte
	err   error
}

func newPipe(ctx context.Context, r io.Reader) *pipe {
	p := &pipe{blocks: make(chan block, 32)}
	p.ctx, p.close = context.WithCancel(ctx)
	go p.readAhead(r)
	return p
}

func (p *pipe) readAhead(r io.Reader) {
	buffer := make([]byte, 128<<10)
	for err := error(nil); err == nil && p.ctx.Err() == nil; {
		var n int
		n, err = io.ReadAtLeast(r, buffer, 1)
		select {
		case p.blocks <- block{bytes.Clone(buffer[:n]), err}:
		case <-p.ctx.Done():
		}
	}
}

// readyWithin reports whether a read will return without waiting, once it has itself waited for at most some time.
func (p *pipe) readyWithin(wait time.Duration) bool {
	if len(p.bytes) > 0 || p.err != nil {
		return true
	}
	if len(p.blocks) > 0 {
		p.block = <-p.blocks
		return true
	}
	if wait <= 0 {
		return false
	}
	select {
	case p.block = <-p.blocks:
	case <-p.ctx.Done():
		p.err = ErrStopped
	case <-time.After(wait):
		return false
	}
	return true
}

func (p *pipe) Read(to []byte) (int, error) {
	for ready := false; !ready; {
		ready = p.readyWithin(time.Hour)
	}
	if len(p.bytes) == 0 {
		return 0, p.err
	}
	n := copy(to, p.bytes)
	p.bytes = p.bytes[n:]
	return n, nil
}
