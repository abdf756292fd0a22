//go:build unix

package main

import (
	"errors"
	"syscall"
)

func isClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// expandPatterns has nothing to do here, as the shell has done it.
func expandPatterns(files []string) []string { return files }
