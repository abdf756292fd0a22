// Package accessor reads Fluent Bit's record accessors.
package accessor

import (
	"fmt"
	"strings"
)

// A Path is the keys that lead to a value in nested maps.
type Path []string

// Parse reads $kubernetes['pod_name'], or a plain key.
func Parse(s string) (Path, error) {
	rest, isAccessor := strings.CutPrefix(s, "$")
	if !isAccessor && s != "" && !strings.ContainsAny(s, "[]") {
		return Path{s}, nil
	}
	invalid := fmt.Errorf("%q is neither a key nor a record accessor like $kubernetes['host']", s)
	first, _, _ := strings.Cut(rest, "[")
	if !isAccessor || first == "" {
		return nil, invalid
	}
	path := Path{first}
	for rest = rest[len(first):]; rest != ""; {
		if !strings.HasPrefix(rest, "['") && !strings.HasPrefix(rest, `["`) {
			return nil, invalid
		}
		key, after, closed := strings.Cut(rest[2:], rest[1:2]+"]")
		if !closed {
			return nil, invalid
		}
		path, rest = append(path, key), after
	}
	return path, nil
}
