package file

import "os"

// ownStdout needs no copy, as a closed pipe is only an error on Windows.
func ownStdout() (*os.File, error) { return os.Stdout, nil }
