package statedir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

// A Journal is the state file. Changes are appended to it without a sync, as a
// sync would hold up the agent. Now and then the whole file is replaced by a
// shorter one. It is safe for concurrent use.
type Journal struct {
	dir *Dir

	mu   sync.Mutex
	file *os.File // nil until the file is known to be fit for appending
	size int64
	// rewrites counts the times that the file was replaced.
	rewrites int
	// rewrittenSize is the size that it had then.
	rewrittenSize int64
}

// unfinishedRewrites is the pattern for the names of files that are to replace the state file.
const unfinishedRewrites = "state.next*"

// Journal returns the directory's state file, which is not open yet. It clears away what a kill left of a rewrite.
func (d *Dir) Journal() *Journal {
	names, _ := fs.Glob(os.DirFS(d.path), unfinishedRewrites) // the pattern is valid
	for _, name := range names {
		_ = os.Remove(d.Path(name)) // it only wastes space
	}
	return &Journal{dir: d}
}

// Path returns the name of the file.
func (j *Journal) Path() string { return j.dir.Path("state") }

// Read returns the content of the file, and whether there is one.
func (j *Journal) Read() (data []byte, exists bool, err error) {
	data, err = os.ReadFile(j.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return data, true, err
}

// SetAside renames the file, and returns its new name.
func (j *Journal) SetAside(now time.Time) (string, error) {
	aside := j.Path() + ".damaged-" + now.UTC().Format("20060102T150405.000")
	return aside, os.Rename(j.Path(), aside)
}

// Resume opens the file for appending after its first size bytes, and drops any others.
func (j *Journal) Resume(size int64) error {
	file, err := os.OpenFile(j.Path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if err := file.Truncate(size); err != nil {
		return errors.Join(err, file.Close())
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.file = file
	j.size = size
	return nil
}

// NeedsRewrite reports whether the file must be written whole before anything is appended.
func (j *Journal) NeedsRewrite() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.file == nil || IsRemoved(j.file)
}

// Append adds all of data to the file, or none of it.
func (j *Journal) Append(data []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.dir.Append(j.file, j.size, data); err != nil {
		return err
	}
	j.size += int64(len(data))
	return nil
}

// IsLong reports whether a rewrite would save enough to be worth a sync.
func (j *Journal) IsLong() bool {
	const slack = 1 << 20
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.size > 2*j.rewrittenSize+slack
}

// A Mark is a moment in the life of a Journal.
type Mark struct {
	rewrites int
	size     int64
}

// Mark returns the present moment.
func (j *Journal) Mark() Mark {
	j.mu.Lock()
	defer j.mu.Unlock()
	return Mark{j.rewrites, j.size}
}

// Rewrite replaces all that the file held at a mark, and keeps what was appended
// since. Appends can go on while it waits for the disk. After a crash the file
// is the old one or the new one.
func (j *Journal) Rewrite(upTo Mark, content []byte) error {
	if err := j.dir.create(); err != nil {
		return err
	}
	next, err := os.CreateTemp(j.dir.path, unfinishedRewrites)
	if err != nil {
		return err
	}
	_, err = next.Write(content)
	if err == nil {
		err = next.Sync()
	}
	if err == nil {
		err = j.switchTo(next, int64(len(content)), upTo)
	}
	if err != nil {
		return errors.Join(err, next.Close(), os.Remove(next.Name()))
	}
	return nil
}

var errRewritten = errors.New("the state file was replaced in the meantime")

func (j *Journal) switchTo(next *os.File, size int64, upTo Mark) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.rewrites != upTo.rewrites {
		return errRewritten
	}
	appended, err := io.Copy(next, io.NewSectionReader(j.file, upTo.size, j.size-upTo.size))
	if err != nil {
		return err
	}
	if err := os.Rename(next.Name(), j.Path()); err != nil {
		return err
	}
	j.closeFile()
	j.file = next
	j.size = size + appended
	j.rewrittenSize = size
	j.rewrites++
	return nil
}

// Close closes the file.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closeFile()
}

func (j *Journal) closeFile() {
	if j.file != nil {
		_ = j.file.Close() // every write has reported its own error
		j.file = nil
	}
}
