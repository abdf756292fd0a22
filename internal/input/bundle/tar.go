package bundle

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

// listTar holds the members in memory, packed. A tar can be read only from
// start to end, and rotated files must be read in another order.
func (u *unpacker) listTar(r io.Reader) error {
	archive := tar.NewReader(r)
	content := bufio.NewReaderSize(nil, binaryCheckBytes)
	packer := s2.NewWriter(nil, s2.WriterConcurrency(1), s2.WriterBlockSize(tarBlockBytes))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r) // reaches the checksum of the layer around it
			return err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := cmp.Or(u.budget.addMember(), u.budget.hold(len(header.Name)), u.checkSize(header.Size)); err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeGNUSparse {
			continue
		}
		content.Reset(archive)
		if err := u.holdMember(header, content, packer); err != nil {
			return err
		}
	}
}

const tarBlockBytes = 256 << 10

// checkSize refuses a member by the size that it declares. The size of a pipe is not known in advance.
func (u *unpacker) checkSize(declared int64) error {
	if declared > mostUnpacked(u.budget.packed()) && !u.content.Live() {
		return errRatio
	}
	return nil
}

func (u *unpacker) holdMember(header *tar.Header, content *bufio.Reader, packer *s2.Writer) error {
	head, _ := content.Peek(binaryCheckBytes) // the copy or the next header meets any error again
	if header.Size == 0 || !MayBeLog(header.Name) || packingOf(head) == nil && isBinary(head) {
		u.addMember(header.Name, 0, func() (io.ReadCloser, error) { return nil, ErrBinary })
		return nil
	}
	held := &heldBytes{budget: u.budget}
	packer.Reset(held)
	_, copyErr := io.Copy(struct{ io.Writer }{packer}, &countingReader{u.ctx, content, new(atomic.Int64)})
	closeErr := packer.Close()
	u.addMember(header.Name, header.Size, func() (io.ReadCloser, error) {
		return io.NopCloser(s2.NewReader(io.NewSectionReader(held, 0, held.size), s2.ReaderMaxBlockSize(tarBlockBytes))), nil
	})
	return cmp.Or(copyErr, closeErr)
}
