//go:build unix

package file

import (
	"os"
	"syscall"
)

// ownStdout returns a copy of descriptor 1. Go ends the process when a write to the original meets a closed pipe.
func ownStdout() (*os.File, error) {
	fd, err := syscall.Dup(syscall.Stdout)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), "standard output"), nil
}
