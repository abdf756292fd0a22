package gather

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/klogtrace/klogtrace/internal/input/bundle"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/parser"
)

// Save writes the logs, and the list of what is missing, to a zip if the name ends in .zip and else to a tar.gz.
// Each line goes through clean. An earlier file of that name is replaced only by a whole archive.
func (l *Logs) Save(ctx context.Context, name string, clean func(line string) string) error {
	file, err := os.CreateTemp(filepath.Dir(name), ".klogtrace-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // it is gone once it has been renamed
	archive := newTar(file)
	if strings.EqualFold(filepath.Ext(name), ".zip") {
		archive = newZip(file)
	}
	if err := errors.Join(l.writeTo(ctx, archive, clean), archive.close(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

func (l *Logs) writeTo(ctx context.Context, archive archive, clean func(string) string) error {
	for _, f := range l.Files {
		folder := bundle.GatheredFolder
		if f.Cluster != "" {
			folder += "/clusters"
		}
		err := archive.add(path.Join(folder, strings.TrimSuffix(f.Name, ".gz")), func(out io.Writer) error { return copyLines(ctx, out, f, clean) })
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	if len(l.Missing) == 0 {
		return nil
	}
	return archive.add(path.Join(bundle.GatheredFolder, bundle.MissingFile), func(out io.Writer) error {
		_, err := fmt.Fprintln(out, strings.Join(l.Missing, "\n"))
		return err
	})
}

// copyLines goes by entries, since the assembler takes the body out of an audit record even if that was cut into several lines.
func copyLines(ctx context.Context, out io.Writer, f *bundle.File, clean func(string) string) error {
	content, err := f.Preview(ctx)
	defer content.Close() //nolint:staticcheck // it is never nil
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out) // it keeps its first error
	checker := parser.NewParser(parser.Options{})
	assembler := parser.NewAssembler(parser.Options{}, func(e *parser.Entry) {
		raw := e.Raw()
		if checker.Parse(e).Problem != "" {
			raw = auditjson.SoundPart(raw)
		}
		var stamp string // in place of the runtime's envelope
		if first := e.First(); first.RuntimeTime {
			stamp = first.Time.Format(time.RFC3339Nano) + " "
		}
		for line := range strings.SplitSeq(raw, "\n") {
			_, _ = buffered.WriteString(stamp + clean(line) + "\n")
		}
	})
	for lines := bufio.NewReaderSize(content, 64<<10); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = lines.ReadSlice('\n')
		assembler.Add(&parser.Line{Text: string(piece), Partial: errors.Is(err, bufio.ErrBufferFull)})
	}
	assembler.Flush()
	if errors.Is(err, io.EOF) {
		return buffered.Flush()
	}
	return err
}

type archive struct {
	add   func(name string, write func(io.Writer) error) error
	close func() error
}

func newZip(file io.Writer) archive {
	w := zip.NewWriter(file)
	return archive{close: w.Close, add: func(name string, write func(io.Writer) error) error {
		member, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
		if err != nil {
			return err
		}
		return write(member)
	}}
}

// newTar holds each member in memory first, since its header gives its size.
func newTar(file io.Writer) archive {
	packer := gzip.NewWriter(file)
	w := tar.NewWriter(packer)
	return archive{close: func() error { return errors.Join(w.Close(), packer.Close()) }, add: func(name string, write func(io.Writer) error) error {
		member := &spool{held: new(atomic.Int64)}
		if err := member.fill(write); err != nil {
			return err
		}
		if err := w.WriteHeader(&tar.Header{Name: name, Size: member.size, Mode: 0o600, ModTime: time.Now()}); err != nil {
			return err
		}
		text, _ := member.open() // it cannot fail
		_, err := io.Copy(w, text)
		return err
	}}
}
