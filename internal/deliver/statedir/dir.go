// Package statedir keeps the files of state_dir, for one user at a time.
package statedir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// A Dir is a locked state directory. It is safe for concurrent use.
type Dir struct {
	// Allow, if set, can fail a write that would make a file longer. It lets a test play a full disk.
	Allow func(bytes int) error

	path  string
	agent string

	isDefault bool
	// ownerlessSince is when each unlocked neighbour was first seen to be so.
	ownerlessSince map[string]time.Time

	mu       sync.Mutex
	lock     *os.File
	rejectMu sync.Mutex
}

// Open creates the directory if need be, and locks it until Close or the end of the process.
func Open(path string) (*Dir, error) {
	d := &Dir{path: path}
	if err := d.create(); err != nil {
		return nil, err
	}
	return d, nil
}

// Path returns the path of a file in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// create makes and locks the directory. It does so again if somebody has removed it.
func (d *Dir) create() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lock != nil && !IsRemoved(d.lock) {
		return nil
	}
	lock, err := lockDirectory(d.path)
	if err != nil {
		return err
	}
	if d.lock != nil {
		_ = d.lock.Close()
	}
	d.lock = lock
	if d.agent != "" {
		return d.saveAgent(d.agent)
	}
	return nil
}

const lockName = "lock"

var errInUse = errors.New("it is in use by another instance; give each a directory of its own")

// lockDirectory gives the lock file the time of this start. It waits a moment, as a search for orphans may hold the lock.
func lockDirectory(path string) (*os.File, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("use a directory that can be written: %w", err)
	}
	lock, err := lockFile(path, os.O_CREATE|os.O_TRUNC)
	if errors.Is(err, errInUse) {
		time.Sleep(50 * time.Millisecond)
		return lockFile(path, os.O_CREATE|os.O_TRUNC)
	}
	return lock, err
}

func lockFile(dir string, flags int) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, fmt.Errorf("use a directory that can be written: %w", err)
	}
	if err := tryLock(lock); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return lock, nil
}

// Append writes all of data at the end of a file of a size, or none of it.
func (d *Dir) Append(file *os.File, size int64, data []byte) error {
	if d.Allow != nil {
		if err := d.Allow(len(data)); err != nil {
			return err
		}
	}
	if _, err := file.WriteAt(data, size); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	return nil
}

// Close unlocks the directory.
func (d *Dir) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = d.lock.Close()
}

// Agent returns the random name that stands for this agent in ids. The first call makes one.
func (d *Dir) Agent() (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	saved, err := os.ReadFile(d.Path("agent"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	name := string(saved)
	if name == "" {
		name = rand.Text()
		if err := d.saveAgent(name); err != nil {
			return "", err
		}
	}
	d.agent = name
	return name, nil
}

func (d *Dir) saveAgent(name string) error { return d.WriteFile("agent", []byte(name)) }

// WriteFile replaces a small file, and waits for the disk. After a crash it is the old one or the new one.
func (d *Dir) WriteFile(name string, data []byte) error {
	next, err := os.OpenFile(d.Path(name+".next"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(d.Append(next, 0, data), next.Sync(), next.Close()); err != nil {
		return errors.Join(err, os.Remove(next.Name()))
	}
	return os.Rename(next.Name(), d.Path(name))
}
