package statedir

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
)

// Refused events are appended to one file. When that is large it gets the next number.
const (
	rejectedName         = "rejected.jsonl"
	numberedRejectedName = "rejected-%06d.jsonl"
	// spareRejectedName is what state format 2 had in place of the numbered files.
	spareRejectedName = rejectedName + ".1"
)

// RejectedPath returns the name of the file of the latest refused events.
func (d *Dir) RejectedPath() string { return d.Path(rejectedName) }

// rejectedFiles returns those that exist, oldest first.
func (d *Dir) rejectedFiles() (files []fs.FileInfo) {
	numbered, _ := fs.Glob(os.DirFS(d.path), "rejected-[0-9]*.jsonl") // the pattern is valid
	for _, name := range slices.Concat([]string{spareRejectedName}, numbered, []string{rejectedName}) {
		if file, err := os.Stat(d.Path(name)); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// RejectedBytes returns the size of the files of refused events. It asks the disk, as users delete them.
func (d *Dir) RejectedBytes() (size int64) {
	for _, file := range d.rejectedFiles() {
		size += file.Size()
	}
	return size
}

// AppendRejected adds whole lines, or nothing. It starts a new file if the latest has reached fileBytes.
func (d *Dir) AppendRejected(lines []byte, fileBytes int64) error {
	d.rejectMu.Lock()
	defer d.rejectMu.Unlock()
	if err := d.create(); err != nil {
		return err
	}
	if latest, err := os.Stat(d.RejectedPath()); err == nil && latest.Size() >= fileBytes {
		if err := d.numberRejected(d.RejectedPath()); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(d.RejectedPath(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // the write reports its own error
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...) // a kill has cut the last line
	}
	return d.Append(file, info.Size(), lines)
}

// numberRejected renames a file to the next number.
func (d *Dir) numberRejected(path string) error {
	var last int
	for _, file := range d.rejectedFiles() {
		_, _ = fmt.Sscanf(file.Name(), numberedRejectedName, &last) // the other names leave it as it is
	}
	return os.Rename(path, d.Path(fmt.Sprintf(numberedRejectedName, last+1)))
}

// DropOldestRejected removes the oldest file of refused events. It returns how many it held, and whether there was one.
func (d *Dir) DropOldestRejected() (events int, dropped bool) {
	d.rejectMu.Lock()
	defer d.rejectMu.Unlock()
	files := d.rejectedFiles()
	if len(files) == 0 {
		return 0, false
	}
	path := d.Path(files[0].Name())
	lines, _ := os.ReadFile(path) // what cannot be read is of no use either
	return bytes.Count(lines, []byte{'\n'}), os.Remove(path) == nil
}

// TakeRejected moves the refused events of another directory to this one.
func (d *Dir) TakeRejected(other *Dir) error {
	d.rejectMu.Lock()
	defer d.rejectMu.Unlock()
	for _, file := range other.rejectedFiles() {
		if err := d.numberRejected(other.Path(file.Name())); err != nil {
			return err
		}
	}
	return nil
}
