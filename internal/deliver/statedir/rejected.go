package statedir

import "os"

// maxRejectedBytes bounds rejected.jsonl, which then replaces rejected.jsonl.1.
const maxRejectedBytes = 8 << 20

// RejectedPath returns the name of the file of refused events.
func (d *Dir) RejectedPath() string { return d.Path("rejected.jsonl") }

// AppendRejected adds whole lines to that file, or nothing.
func (d *Dir) AppendRejected(lines []byte) error {
	d.rejectMu.Lock()
	defer d.rejectMu.Unlock()
	if err := d.create(); err != nil {
		return err
	}
	path := d.RejectedPath()
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > 0 && size+int64(len(lines)) > maxRejectedBytes {
		if err := os.Rename(path, path+".1"); err != nil {
			return err
		}
		size = 0
	}
	err := writeSynced(path, os.O_APPEND, lines)
	if err != nil {
		_ = os.Truncate(path, size) // the first error is the one to report
	}
	return err
}
