//go:build unix

package statedir

import (
	"errors"
	"os"
	"syscall"
)

func tryLock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errInUse
	}
	return err
}

// IsRemoved reports whether an open file has lost its name, so that nobody will find what is written to it.
func IsRemoved(file *os.File) bool {
	var status syscall.Stat_t
	return syscall.Fstat(int(file.Fd()), &status) != nil || status.Nlink == 0
}

func checkWritable(dir string) error {
	const writeAndSearch = 0o3
	return syscall.Access(dir+"/", writeAndSearch)
}
