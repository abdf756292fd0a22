// Package tailed finds the file that Fluent Bit reads a log from.
package tailed

import (
	"os"
	"slices"
	"strings"
)

// File returns the file that a tag or a source names, or "". It looks only among the files that
// Fluent Bit has open. tail puts the path in Path_Key, and with dots in a tag that ends in *.
func File(source string) string {
	const openFiles = "/proc/self/fd/"
	names := strings.Split(source, "\x00")
	descriptors, _ := os.ReadDir(openFiles) // without them, there is no such file
	for _, descriptor := range descriptors {
		path, _ := os.Readlink(openFiles + descriptor.Name())
		if !strings.HasPrefix(path, "/") || !slices.Contains(names, path) && !strings.HasSuffix("."+names[0], strings.ReplaceAll(path, "/", ".")) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}
