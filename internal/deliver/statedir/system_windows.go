package statedir

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

func tryLock(file *os.File) error {
	const exclusiveAtOnce = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), exclusiveAtOnce, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errInUse
	}
	return err
}

// IsRemoved is false, as Windows does not remove an open file.
func IsRemoved(*os.File) bool { return false }

// checkWritable fails, as the plugin runs only on Linux.
func checkWritable(string) error { return errors.ErrUnsupported }
