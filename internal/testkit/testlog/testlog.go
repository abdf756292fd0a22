// Package testlog gives tests the sample logs, in every form that users bring.
package testlog

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Root returns a path in the repository, which holds the working directory.
func Root(parts ...string) string {
	dir, _ := os.Getwd() // without one, no sample is found
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "testdata")); err == nil {
			break
		}
	}
	return filepath.Join(append([]string{dir}, parts...)...)
}

// Path returns the path of a sample, such as "logs/cluster/v1.28-b.log".
func Path(name string) string { return Root("test", "testdata", name) }

// Read returns a sample, unpacked if its name ends in ".gz". They are part of the
// repository, so it panics without one.
func Read(name string) string {
	content, err := os.ReadFile(Path(name))
	if err == nil && strings.HasSuffix(name, ".gz") {
		content, err = unpack(content)
	}
	if err != nil {
		panic(err)
	}
	return string(content)
}

func unpack(packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// ReadRoot returns any file of the repository, such as "README.md".
func ReadRoot(name string) string { return Read(filepath.Join("..", "..", name)) }

// Lines returns the lines of a sample, without their newlines.
func Lines(name string) []string { return strings.Split(strings.TrimSuffix(Read(name), "\n"), "\n") }

// Names returns the samples that match a pattern, and panics if there are none.
func Names(pattern string) []string {
	paths, _ := filepath.Glob(Path(pattern))
	if len(paths) == 0 {
		panic("no sample matches " + pattern)
	}
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], Path("")+"/")
	}
	return paths
}

// The samples that most tests use.
const (
	ClusterA = "logs/cluster/v1.28-a-flattened.log"
	ClusterB = "logs/cluster/v1.28-b.log"
	ClusterC = "logs/cluster/v1.28-c-flattened.log"
)

// Join returns lines as the content of a file.
func Join(lines []string) string { return strings.Join(lines, "\n") + "\n" }
