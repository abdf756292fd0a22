package agentconf

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxFileSize is far above any config. It stops a log that was named by mistake.
const maxFileSize = 8 << 20

// A reader gathers a Config from a main file and the files that it includes.
type reader struct {
	Config
	mainFile  string
	files     []os.FileInfo // those opened so far
	variables map[string]string
}

// Read reads the config that starts in a file. The error is an *Error.
func Read(file string, environment func(name string) (value string, set bool)) (*Config, error) {
	r := &reader{mainFile: file, variables: make(map[string]string)}
	r.Service = &Section{Place: Place{File: file}, Kind: "service"}
	read := r.readClassic
	if IsYAML(file) {
		read = r.readYAML
	}
	if err := read(file, Place{File: file}); err != nil {
		return nil, err
	}
	r.replaceVariables(environment)
	return &r.Config, nil
}

// IsYAML reports whether Fluent Bit takes a file for YAML.
func IsYAML(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".yaml" || extension == ".yml"
}

// readMatching reads each file that a pattern matches.
func readMatching(pattern string, namedAt Place, read func(file string, namedAt Place) error) error {
	files, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	for _, file := range files {
		isHidden := strings.HasPrefix(filepath.Base(file), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		if isHidden { // the C library's * skips these, and Go's does not
			continue
		}
		if err := read(file, namedAt); err != nil {
			return err
		}
	}
	return nil
}

// load returns the text of a file, which was named at a place.
func (r *reader) load(file string, namedAt Place) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", namedAt.errorf("%v", err)
	}
	defer func() { _ = f.Close() }() // it was only read
	info, err := f.Stat()
	if err != nil {
		return "", namedAt.errorf("%v", err)
	}
	if slices.ContainsFunc(r.files, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
		return "", namedAt.errorf("%s is included for the second time; include each file once", file)
	}
	r.files = append(r.files, info)
	text, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(text) > maxFileSize {
		err = fmt.Errorf("%s is over %d MiB, so it is not read as a config", file, maxFileSize>>20)
	}
	if err != nil {
		return "", namedAt.errorf("%v", err)
	}
	return string(text), nil
}

// newSection starts a section. One of a kind that Config does not hold is read and then forgotten.
func (r *reader) newSection(kind string, at Place) *Section {
	section := &Section{Place: at, Kind: strings.ToLower(kind)}
	switch section.Kind {
	case "service":
		if r.Service.Line == 0 {
			r.Service.Place = at
		}
		return r.Service
	case "input":
		r.Inputs = append(r.Inputs, section)
	case "filter":
		r.Filters = append(r.Filters, section)
	case "output":
		r.Outputs = append(r.Outputs, section)
	}
	return section
}

// from resolves a path that may be relative to a folder.
func from(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
