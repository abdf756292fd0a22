package bundle

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/zstd"
)

func (u *unpacker) listZip(r io.Reader) error {
	var stored io.ReaderAt
	size := u.content.Size
	if file, onDisk := u.content.stored.(*os.File); onDisk && !u.wrapped && !u.content.Live() {
		stored = file
	} else {
		// A zip's directory is at its end.
		held := &heldBytes{budget: u.budget}
		if _, err := io.Copy(held, r); err != nil {
			return err
		}
		stored, size = held, held.size
	}
	directory := &directoryReader{ReaderAt: stored, left: maxMembers * 256}
	archive, err := zip.NewReader(directory, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	directory.listed = true
	if slices.ContainsFunc(archive.File, isPartOfWorkbook) {
		return ErrWorkbook
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	for _, member := range archive.File {
		// The zip package holds each member to the size that it declares.
		declared := int64(min(member.UncompressedSize64, 1<<62))
		if err := cmp.Or(u.budget.addMember(), u.budget.unpack(declared, u.budget.packed())); err != nil {
			return err
		}
		if member.Mode().IsRegular() {
			u.addMember(member.Name, declared, func() (io.ReadCloser, error) { return openZipped(member) })
		}
	}
	return nil
}

// ErrWorkbook is for a zip that is a file of Excel or LibreOffice.
var ErrWorkbook = errors.New("is a spreadsheet's own file; save it as CSV")

func isPartOfWorkbook(member *zip.File) bool {
	return member.Name == "xl/workbook.xml" || member.Name == "META-INF/manifest.xml"
}

func openZipped(member *zip.File) (io.ReadCloser, error) {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return nil, errors.New("is encrypted; unpack it first")
	}
	return member.Open()
}

// A directoryReader stops the listing of a zip whose directory is far too long, before that fills the memory.
type directoryReader struct {
	io.ReaderAt
	left   int
	listed bool
}

func (r *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	if !r.listed {
		if r.left -= len(p); r.left < 0 {
			return 0, errMembers
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}
