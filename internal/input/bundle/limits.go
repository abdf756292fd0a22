package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	maxLayers  = 8
	maxMembers = 100_000
	// maxHeld bounds the packed bytes that wait in memory for their turn.
	maxHeld = 512 << 20
	// A file may unpack to alwaysAllowed, or to maxRatio times its size if that is more.
	// Logs pack about 20 to 1.
	alwaysAllowed = 256 << 20
	maxRatio      = 500
	// A line takes time however short it is, so it counts as at least this.
	leastLineBytes = 64
	// So does opening a member, which counts as this besides its content.
	openingBytes = 64 << 10
	maxWindow    = 128 << 20
)

// A LimitError says that an archive is past a limit, so that no more of it is worth trying.
type LimitError struct{ reason string }

func (e *LimitError) Error() string {
	return e.reason + "; if you trust it, unpack it and name what you need"
}

var (
	errLayers  = &LimitError{fmt.Sprintf("is packed in more than the limit of %d layers", maxLayers)}
	errMembers = &LimitError{fmt.Sprintf("has more than the limit of %d members", maxMembers)}
	errHeld    = &LimitError{fmt.Sprintf("needs more memory than the limit of %d MiB", maxHeld>>20)}
	errWindow  = &LimitError{fmt.Sprintf("was packed with a window over the limit of %d MiB", maxWindow>>20)}
	errRatio   = &LimitError{fmt.Sprintf("unpacks to more than the limit of %d MiB and %d times its size", alwaysAllowed>>20, maxRatio)}
)

// A budget is what one file on disk has cost so far, with every archive inside it.
type budget struct {
	packed func() int64 // the size of that file

	mu                      sync.Mutex
	members, held, unpacked int64
}

func (b *budget) spend(total *int64, n, limit int64, pastLimit error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > limit-*total {
		return pastLimit
	}
	*total += n
	return nil
}

func (b *budget) addMember() error { return b.spend(&b.members, 1, maxMembers, errMembers) }
func (b *budget) hold(n int) error { return b.spend(&b.held, int64(n), maxHeld, errHeld) }

func (b *budget) unpack(n, packed int64) error {
	return b.spend(&b.unpacked, n, mostUnpacked(packed), errRatio)
}

func (b *budget) openMember() error { return b.unpack(openingBytes, b.packed()) }

func mostUnpacked(packed int64) int64 { return max(alwaysAllowed, maxRatio*packed) }

// A meteredReader charges what it unpacks to a budget.
type meteredReader struct {
	r      io.Reader
	budget *budget
	packed func() int64 // how much of the file on disk has gone into that
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errWindow
	}
	cost := max(n, leastLineBytes*bytes.Count(p[:n], []byte("\n")))
	if pastLimit := r.budget.unpack(int64(cost), r.packed()); pastLimit != nil {
		return 0, pastLimit
	}
	return n, err
}

// A heldBytes is memory that is charged to a budget. It grows in pieces, so that growing copies nothing.
type heldBytes struct {
	budget *budget
	pieces [][]byte
	size   int64
}

const pieceBytes = 1 << 20

func (h *heldBytes) Write(p []byte) (int, error) {
	if err := h.budget.hold(len(p)); err != nil {
		return 0, err
	}
	for rest := p; len(rest) > 0; {
		if h.size%pieceBytes == 0 {
			h.pieces = append(h.pieces, nil)
		}
		last := &h.pieces[len(h.pieces)-1]
		n := min(len(rest), pieceBytes-len(*last))
		*last = append(*last, rest[:n]...)
		h.size += int64(n)
		rest = rest[n:]
	}
	return len(p), nil
}

func (h *heldBytes) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at < 0 || at >= h.size {
			return n, io.EOF
		}
		n += copy(p[n:], h.pieces[at/pieceBytes][at%pieceBytes:])
	}
	return n, nil
}
