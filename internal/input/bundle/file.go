// Package bundle opens what a user names: a file, a pipe, a folder or an archive.
// It gives text, or the files inside, and writes nothing to disk.
package bundle

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
)

// A File is something that can be opened.
type File struct {
	// Name is the path. That of an archive's member goes on from the archive's.
	Name string
	// Named is set if the user named the file, and not a folder or archive that holds it.
	Named bool
	// Cluster is the name of the cluster whose logs it holds, or "". Members have that of their folder or archive.
	Cluster string
	// IsPipe says that it cannot be opened twice.
	IsPipe bool

	size   int64
	open   func() (io.ReadCloser, error)
	budget *budget // nil unless it is a member of an archive
	layers int     // of packing around it
}

// NewFile returns the file at a path, or stdin for "-".
func NewFile(path string, stdin *os.File) *File {
	if path == "-" {
		return &File{Name: "stdin", Named: true, IsPipe: true, open: func() (io.ReadCloser, error) { return stdin, nil }}
	}
	return &File{Name: filepath.ToSlash(path), Named: true, IsPipe: !isRegular(path), open: func() (io.ReadCloser, error) { return os.Open(path) }}
}

// NewMember returns a file that is treated like one in a folder, wherever its content comes from.
func NewMember(name string, open func() (io.ReadCloser, error)) *File {
	return &File{Name: name, open: open}
}

// InArchive reports whether the file is a member of an archive.
func (f *File) InArchive() bool { return f.budget != nil }

// Content is what an open file holds: text, or other files.
type Content struct {
	// IsBundle is set for a folder or an archive, and Members are then its files.
	IsBundle bool
	Members  []*File
	// Size is that of the file as it is stored, or 0 for a pipe.
	Size int64

	stored io.Closer
	pipe   *pipe // nil unless a read may wait for a writer
	done   atomic.Int64
	holes  *holeSkipper
	text   io.Reader
}

// ErrStopped ends a reading whose context was cancelled.
var ErrStopped = errors.New("the reading was stopped before the end")

// Open looks at the start of a file to see what it is. With follow, text on
// disk has no end. The Content is never nil and must be closed: a damaged
// archive gives an error, and also the members before the damage.
func (f *File) Open(ctx context.Context, follow bool) (*Content, error) {
	c := &Content{Size: f.size}
	return c, withoutPath(f.openInto(ctx, c, follow, false))
}

var errNoText = errors.New("is no text that can be read twice")

// Preview is Open for a look ahead of the reading. It fails for a pipe, a folder and an archive.
func (f *File) Preview(ctx context.Context) (*Content, error) {
	c := new(Content)
	if f.IsPipe {
		return c, errNoText
	}
	return c, f.openInto(ctx, c, false, true)
}

func (f *File) openInto(ctx context.Context, c *Content, follow, textOnly bool) error {
	stored, err := f.open()
	if err != nil {
		return err
	}
	c.stored = stored
	if f.InArchive() {
		if err := f.budget.openMember(); err != nil {
			return err
		}
	}
	var raw io.Reader = stored
	if file, onDisk := stored.(*os.File); onDisk {
		info, err := file.Stat()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return c.listFolder(ctx, f)
		case !info.Mode().IsRegular():
			c.pipe = newPipe(ctx, file)
			raw = c.pipe
		case follow && !isPacked(file):
			c.pipe = newPipe(ctx, &tail{ctx: ctx, path: f.Name, file: file})
			raw = c.pipe
		default:
			c.Size = info.Size()
		}
	}
	u := unpacker{ctx: ctx, content: c, name: f.Name, cluster: f.Cluster, budget: f.budget, layers: f.layers, textOnly: textOnly}
	if u.budget == nil {
		u.budget = &budget{packed: func() int64 { return max(c.Size, c.Done()) }}
		u.packed = c.Done // so that a refusal does not take longer for a larger file
	} else {
		u.packed = u.budget.packed
	}
	return u.unpack(bufio.NewReaderSize(&countingReader{ctx, raw, &c.done}, 64<<10))
}

// listFolder follows links to files, as /var/log/containers has, but none to folders.
func (c *Content) listFolder(ctx context.Context, folder *File) error {
	c.IsBundle = true
	return filepath.WalkDir(folder.Name+string(filepath.Separator), func(path string, _ fs.DirEntry, walkErr error) error {
		if ctx.Err() != nil {
			return ErrStopped
		}
		file := NewFile(path, nil)
		file.Named = false
		file.Cluster = folder.Cluster
		if walkErr != nil {
			file.open = func() (io.ReadCloser, error) { return nil, walkErr }
		} else if file.IsPipe {
			return nil
		}
		c.Members = append(c.Members, file)
		return nil
	})
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// withoutPath leaves naming the file to the caller.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Live reports whether a read may wait for a writer.
func (c *Content) Live() bool { return c.pipe != nil }

// Done returns how much of the stored file has been read.
func (c *Content) Done() int64 { return c.done.Load() }

// Close closes the file. Its members cannot be opened after that.
func (c *Content) Close() {
	if c.pipe != nil {
		c.pipe.close()
	}
	if c.stored != nil {
		_ = c.stored.Close()
	}
}

type countingReader struct {
	ctx  context.Context
	r    io.Reader
	done *atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	// A pipe stops by itself, once it has given what it has already taken from its writer.
	if _, isPipe := r.r.(*pipe); !isPipe && r.ctx.Err() != nil {
		return 0, ErrStopped
	}
	n, err := r.r.Read(p)
	r.done.Add(int64(n))
	return n, err
}
