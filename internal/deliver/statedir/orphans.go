package statedir

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// How long a directory must have been without an owner before another instance takes its events.
const (
	// successorWaits lets the other outputs of a starting agent lock their directories.
	successorWaits = 5 * time.Second
	// otherOutputWaits lets a successor come first, or another agent that is restarting come back.
	otherOutputWaits = 5 * time.Minute
)

// Orphan returns a default directory that has lost its owner, locked, or nil. That happens when
// an output is removed or gets another destination. Call it every second or so, from one goroutine.
// An instance with a state_dir of its own finds none.
func (d *Dir) Orphan(now time.Time) *Dir {
	if d == nil || !d.isDefault {
		return nil
	}
	ownerlessSince := make(map[string]time.Time)
	for _, path := range d.neighbours() {
		lock, err := lockFile(path, 0)
		if err != nil {
			continue
		}
		since, isKnown := d.ownerlessSince[path]
		if !isKnown {
			since = now
		}
		if waited := now.Sub(since); waited >= otherOutputWaits || waited >= successorWaits && d.isSuccessorOf(path) {
			delete(d.ownerlessSince, path)
			return &Dir{path: path, lock: lock}
		}
		ownerlessSince[path] = since
		_ = lock.Close()
	}
	d.ownerlessSince = ownerlessSince
	return nil
}

// neighbours returns the other default directories. It adds their root, which a config may once have named in state_dir.
func (d *Dir) neighbours() []string {
	root := filepath.Dir(d.path)
	paths := []string{root}
	entries, _ := os.ReadDir(root) // the next call tries again
	for _, entry := range entries {
		if path := filepath.Join(root, entry.Name()); strings.HasPrefix(entry.Name(), defaultPrefix) && path != d.path {
			paths = append(paths, path)
		}
	}
	return paths
}

// isSuccessorOf reports whether the directory has the destination of another, or was made only after the last start of that one.
func (d *Dir) isSuccessorOf(path string) bool {
	made, err := os.Stat(d.Path("agent"))
	lastStart, otherErr := os.Stat(filepath.Join(path, lockName))
	isLater := err == nil && otherErr == nil && !made.ModTime().Before(lastStart.ModTime())
	return isLater || haveOneDestination(d.path, path)
}

// Remove deletes an orphan whose events have been taken, and closes it.
// Of the root, which holds other directories, it deletes only what marks it as one with state.
func (d *Dir) Remove() error {
	defer d.Close()
	if strings.HasPrefix(filepath.Base(d.path), defaultPrefix) {
		return os.RemoveAll(d.path)
	}
	_ = os.Remove(d.Path("state")) // there may be none
	return os.Remove(d.Path(lockName))
}
