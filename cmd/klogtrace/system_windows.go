package main

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func isClosedPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

// expandPatterns turns *.log into the names of files, which the shells of Windows leave to each program.
func expandPatterns(files []string) (expanded []string) {
	for _, file := range files {
		if matches, _ := filepath.Glob(file); matches != nil {
			expanded = append(expanded, matches...)
		} else {
			expanded = append(expanded, file) // reading it says what is wrong
		}
	}
	return expanded
}
