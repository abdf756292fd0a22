package testlog

import (
	"io/fs"
	"path/filepath"
	"syscall"
	"testing"
)

// DiskOf returns a function that fails as a full disk does, if the files under a directory would pass a size.
func DiskOf(t testing.TB, dir string, size int) func(moreBytes int) error {
	return func(moreBytes int) error {
		if BytesUnder(t, dir)+moreBytes > size {
			return syscall.ENOSPC
		}
		return nil
	}
}

// BytesUnder returns the size of the files under a directory.
func BytesUnder(t testing.TB, dir string) (size int) {
	Must(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if file, err := entry.Info(); err == nil { // else it has just been removed
			size += int(file.Size())
		}
		return nil
	}))
	return size
}
