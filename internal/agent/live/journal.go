package live

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// The files of a journal reach back over the three minutes that an engine looks back on, unless there is a flood.
const (
	journalFiles = 6
	fileLifetime = 45 * time.Second
	// A file is full at fileBytes, and fileBytesEach more for each cluster.
	fileBytes, fileBytesEach = 512 << 10, 64 << 10

	fileFormat, filePattern = "evidence-%012d.gob", "evidence-*.gob"
)

// A journal keeps the recent evidence in state_dir. The engines judge a line some 15 s after it is read, and by
// what went before it. Without the journal, a restart would miss an incident or take a graceful stop for a kill.
//
// Nothing is synced, and the diagnosis goes on without it. One with no directory keeps nothing.
type journal struct {
	dir string
	log *slog.Logger

	file      *os.File // nil before the first entry, and after an error
	startedAt time.Time
	size      int
	encoder   *gob.Encoder
	buffer    bytes.Buffer
}

// An entry is a turn that had evidence.
type entry struct {
	Cluster   string
	Watermark time.Time
	Batches   []diagnose.SavedBatch
}

// paths returns the files, oldest first.
func (j *journal) paths() []string {
	if j.dir == "" {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(j.dir), filePattern) // the pattern is valid
	for i, name := range names {
		names[i] = filepath.Join(j.dir, name)
	}
	return names
}

// read gives each entry of the earlier runs to a function.
func (j *journal) read(take func(*entry)) {
	for _, path := range j.paths() {
		if err := readEntries(path, take); err != nil {
			j.log.Warn("the diagnosis goes on without some of the evidence in state_dir", "path", path, "error", err)
		}
	}
}

func readEntries(path string, take func(*entry)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	for decoder := gob.NewDecoder(file); ; {
		var e entry
		switch err := decoder.Decode(&e); {
		case err == nil:
			take(&e)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // a kill can cut the last one
			return nil
		default:
			return err
		}
	}
}

// write must be called before the engines take the evidence. After an error it frees the disk, and pauses.
func (j *journal) write(turns []*turn, now time.Time) {
	isDue := now.Sub(j.startedAt).Abs() >= fileLifetime
	if j.dir == "" || j.file == nil && !isDue {
		return
	}
	entries := entriesOf(turns, now)
	if entries == nil {
		return
	}
	var err error
	if isDue || j.size >= fileBytes+len(turns)*fileBytesEach {
		err = j.startFile(now)
	}
	if err == nil {
		err = j.append(entries)
	}
	if err != nil {
		j.log.Warn("a restart may miss an incident, as the evidence cannot be written to state_dir", "error", err)
		j.close()
		removeAll(j.paths())
	}
}

// entriesOf leaves out a backlog that is too old to notify anybody.
func entriesOf(turns []*turn, now time.Time) (entries []*entry) {
	for _, t := range turns {
		e := &entry{Cluster: t.cluster.name, Watermark: t.watermark}
		for _, found := range t.found {
			if !isOld(found.end, observe.MomentOf(now)) {
				e.Batches = append(e.Batches, found.batch.Saved())
			}
		}
		if e.Batches != nil {
			entries = append(entries, e)
		}
	}
	return entries
}

func (j *journal) startFile(now time.Time) (err error) {
	j.close()
	j.startedAt = now
	j.size = 0
	j.encoder = gob.NewEncoder(&j.buffer)
	paths, number := j.paths(), 0
	if len(paths) > 0 {
		_, _ = fmt.Sscanf(filepath.Base(paths[len(paths)-1]), fileFormat, &number) // 0 for a name that is not ours
	}
	removeAll(paths[:max(len(paths)+1-journalFiles, 0)])
	j.file, err = os.OpenFile(filepath.Join(j.dir, fmt.Sprintf(fileFormat, number+1)), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

func (j *journal) append(entries []*entry) error {
	j.buffer.Reset()
	for _, e := range entries {
		if err := j.encoder.Encode(e); err != nil {
			return err
		}
	}
	j.size += j.buffer.Len()
	_, err := j.buffer.WriteTo(j.file)
	return err
}

func (j *journal) close() {
	if j.file != nil {
		_ = j.file.Close() // every write has been checked
		j.file = nil
	}
}

func removeAll(paths []string) {
	for _, path := range paths {
		_ = os.Remove(path) // the next file tries again
	}
}
