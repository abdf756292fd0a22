// Package agentconf reads a Fluent Bit config, classic or YAML, with its includes
// and variables. It keeps the place of each setting, for messages.
package agentconf

import (
	"fmt"
	"slices"
	"strings"
)

// A Config is what Fluent Bit would run.
type Config struct {
	// Service joins the service sections of all files.
	Service                  *Section
	Inputs, Filters, Outputs []*Section
}

// A Section is the service, or one input, filter or output.
type Section struct {
	Place
	Kind     string // service, input, filter or output
	Settings []Setting
}

// A Setting is a key with one value. A YAML list gives one Setting for each of its items.
type Setting struct {
	Place
	Key   string // in lower case
	Value string // with its variables replaced
	// Unset names the variables in the value that neither the config nor the environment sets.
	Unset []string
	// Classic says that the setting is in the classic format, where quotes and # belong to the value.
	Classic bool
}

// A Place is a line of a file. Line 0 stands for the whole file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// An Error is a reason why Fluent Bit would not read the config. It quotes no value, which may be a secret.
type Error struct {
	Place
	Reason string
}

func (e *Error) Error() string { return e.String() + ": " + e.Reason }

func (p Place) errorf(format string, args ...any) error {
	return &Error{p, fmt.Sprintf(format, args...)}
}

// All returns the settings of a key, in their order.
func (s *Section) All(key string) []Setting {
	return slices.DeleteFunc(slices.Clone(s.Settings), func(setting Setting) bool { return setting.Key != key })
}

// Get returns the last setting of a key, which is the one that Fluent Bit obeys.
// For a missing key it returns an empty value at the place of the section.
func (s *Section) Get(key string) Setting {
	if all := s.All(key); len(all) > 0 {
		return all[len(all)-1]
	}
	return Setting{Place: s.Place, Key: key}
}

// Plugin returns the name of the section's plugin.
func (s *Section) Plugin() string { return strings.ToLower(s.Get("name").Value) }

// Is reports whether the value is one of some words, in any case.
func (s Setting) Is(words ...string) bool { return slices.Contains(words, strings.ToLower(s.Value)) }

// On reports whether the value turns a switch on.
func (s Setting) On() bool { return s.Is("on", "true", "yes") }

// Off reports whether the value turns a switch off. A missing switch is neither on nor off.
func (s Setting) Off() bool { return s.Is("off", "false", "no") }

// Missing reports whether the setting surely has no value.
func (s Setting) Missing() bool { return s.Value == "" && s.Known() }

// Known reports whether the whole value is known, which it is not if a variable in it is unset.
func (s Setting) Known() bool { return len(s.Unset) == 0 }
