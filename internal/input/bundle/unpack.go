package bundle

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A packing is told by the bytes at an offset. It wraps one stream, or else it is an archive.
type packing struct {
	offset int
	magic  string
	unwrap func(*bufio.Reader) (io.Reader, error)
}

const zipMagic = "PK\x03\x04"

var packings = []packing{
	{magic: "\x1f\x8b", unwrap: func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
	{magic: "\x28\xb5\x2f\xfd", unwrap: func(r *bufio.Reader) (io.Reader, error) {
		// With one decoder it starts no goroutine, and so needs no closing.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	}},
	{offset: 4, magic: "1AY&SY", unwrap: func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }},
	{magic: "\xfd7zXZ\x00", unwrap: unwrapXZ},
	{magic: zipMagic},
	{offset: 257, magic: "ustar\x00"},
	{offset: 257, magic: "ustar  \x00"},
}

// unwrapXZ looks at the size of the first block's dictionary, which follows the id and length of its filter.
func unwrapXZ(r *bufio.Reader) (io.Reader, error) {
	const streamHeader, longestSizes, codeOfMaxWindow = 12, 24, 30
	head, _ := r.Peek(streamHeader + longestSizes) // the reading meets any error again
	_, filter, _ := bytes.Cut(head[min(len(head), streamHeader):], []byte("\x21\x01"))
	if len(filter) > 0 && filter[0] > codeOfMaxWindow {
		return nil, errWindow
	}
	return xz.NewReader(r)
}

// ErrBinary is for a file that is neither text nor packed in a known way.
var ErrBinary = errors.New("is binary, not a log; unpack it first")

const binaryCheckBytes = 4096

// isBinary allows a few control characters, which clients can get into a log, and any number of NULs, which are holes.
func isBinary(start []byte) bool {
	start = bytes.ReplaceAll(start[:min(len(start), binaryCheckBytes)], []byte{0}, nil)
	controls := 0
	for _, c := range start {
		if c < '\t' || '\r' < c && c < ' ' && c != '\x1b' {
			controls++
		}
	}
	return controls > 2 && controls > len(start)/16
}

const headBytes = 512

func packingOf(head []byte) *packing {
	for i := range packings {
		if p := &packings[i]; len(head) > p.offset && bytes.HasPrefix(head[p.offset:], []byte(p.magic)) {
			return p
		}
	}
	return nil
}

func isPacked(file *os.File) bool {
	head := make([]byte, headBytes)
	n, _ := file.ReadAt(head, 0) // the reading meets any error again
	return packingOf(head[:n]) != nil
}

// headOf waits for no more than a line, which may be all that a pipe has.
func headOf(r *bufio.Reader) ([]byte, error) {
	for {
		_, err := r.Peek(r.Buffered() + 1)
		head, _ := r.Peek(min(r.Buffered(), headBytes))
		if errors.Is(err, io.EOF) {
			return head, nil
		}
		if err != nil || len(head) == headBytes || bytes.Contains(head, []byte("\n")) {
			return head, err
		}
	}
}

// An unpacker takes the layers of packing off one file.
type unpacker struct {
	ctx           context.Context
	content       *Content
	name, cluster string
	budget        *budget
	packed        func() int64 // what the unpacked bytes are held against
	layers        int
	textOnly      bool // an archive is not to be listed
	wrapped       bool // a layer has come off this file, so its stored bytes are not the content's
}

func (u *unpacker) unpack(r *bufio.Reader) error {
	head, err := headOf(r)
	if err != nil && len(head) == 0 {
		return err
	}
	p := packingOf(head)
	if p == nil {
		if ready, _ := r.Peek(r.Buffered()); isBinary(ready) {
			return ErrBinary
		}
		u.content.holes = &holeSkipper{r: r, atStart: true}
		u.content.text = asText(u.content.holes)
		return nil
	} else if u.textOnly && p.unwrap == nil {
		return errNoText
	}
	if u.layers++; u.layers > maxLayers {
		return errLayers
	}
	u.content.IsBundle = p.unwrap == nil
	if p.magic == zipMagic {
		return u.listZip(r)
	} else if u.content.IsBundle {
		return u.listTar(r)
	}
	inner, err := p.unwrap(r)
	if err != nil {
		return err
	}
	u.wrapped = true
	return u.unpack(bufio.NewReaderSize(meteredReader{inner, u.budget, u.packed}, 64<<10))
}

func (u *unpacker) addMember(name string, size int64, open func() (io.ReadCloser, error)) {
	// The name is only ever shown, so ".." in it can do no harm.
	member := &File{Name: u.name + path.Clean("/"+name), Cluster: u.cluster, size: size, open: open, budget: u.budget, layers: u.layers}
	u.content.Members = append(u.content.Members, member)
}

// otherExtensions are those of files that may quote log lines, as a pod's status does, but are no logs.
var otherExtensions = []string{".yaml", ".yml", ".html", ".md"}

// MayBeLog reports whether a file in a folder or archive is worth opening, by its name.
func MayBeLog(name string) bool {
	isResourceFork := strings.HasPrefix(path.Base(name), "._") // macOS adds one for each file of an archive
	return !isResourceFork && !slices.Contains(otherExtensions, strings.ToLower(path.Ext(name)))
}
