package rules

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A yamlFile reads nodes, and keeps the first mistake with its line. After a
// mistake, and for a node that is nil, its methods return zero values.
type yamlFile struct {
	name string
	err  *Error
}

func (f *yamlFile) fail(at *yaml.Node, format string, args ...any) {
	if f.err == nil {
		f.err = &Error{File: f.name, Line: at.Line, Reason: fmt.Sprintf(format, args...)}
	}
}

// document returns the top node, or nil for a file without one.
func (f *yamlFile) document(text string) *yaml.Node {
	if len(text) > maxFileBytes {
		f.fail(&yaml.Node{}, "the file is over 1 MiB, which is too large for rules")
		return nil
	}
	var top *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top
		case err != nil:
			f.failWithSyntax(err)
			return nil
		case isEmpty(document.Content[0]):
		case top != nil:
			f.fail(&document, "a second document starts here; put all rules in one")
		default:
			top = document.Content[0]
		}
	}
}

// failWithSyntax reads "yaml: line 3: mapping values are not allowed in this context".
func (f *yamlFile) failWithSyntax(err error) {
	var at yaml.Node
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(reason, "line %d:", &at.Line); err == nil {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	f.fail(&at, "this is not YAML: %s; check the indentation, and put text with : or \\ in single quotes", reason)
}

func isEmpty(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" }

func followAlias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// children returns what a list or a mapping holds.
func (f *yamlFile) children(node *yaml.Node, kind yaml.Kind, expected string) []*yaml.Node {
	node = followAlias(node)
	if f.err != nil || isEmpty(node) {
		return nil
	}
	if node.Kind != kind {
		f.fail(node, "%s", expected)
		return nil
	}
	return node.Content
}

func (f *yamlFile) list(node *yaml.Node) []*yaml.Node {
	items := f.children(node, yaml.SequenceNode, "a list is expected here; start each item with -")
	if len(items) > maxRules {
		f.fail(items[maxRules], "a list has at most %d rules; join some with a regexp", maxRules)
		return nil
	}
	return items
}

// pairs yields the keys of a mapping with their values.
func (f *yamlFile) pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		lines := make(map[string]int)
		for pair := range slices.Chunk(f.children(node, yaml.MappingNode, "keys with values are expected here"), 2) {
			key := pair[0]
			if first, seen := lines[key.Value]; seen {
				f.fail(key, "%q is also on line %d; give it once", key.Value, first)
			}
			lines[key.Value] = key.Line
			if f.err != nil || !yield(key, pair[1]) {
				return
			}
		}
	}
}

// mapping returns the values of a mapping that may have only some keys.
func (f *yamlFile) mapping(node *yaml.Node, known ...string) map[string]*yaml.Node {
	values := make(map[string]*yaml.Node)
	for key, value := range f.pairs(node) {
		values[oneOf(f, key, known)] = value
	}
	return values
}

// text returns a value as it was written, so that 4711 and 1.10 are text too.
func (f *yamlFile) text(node *yaml.Node) string {
	node = followAlias(node)
	if f.err != nil || node == nil {
		return ""
	}
	switch {
	case node.Kind != yaml.ScalarNode:
		f.fail(node, "text is expected here; put it in single quotes if it starts with [ or {")
	case isEmpty(node) || strings.TrimSpace(node.Value) == "":
		f.fail(node, "the value is empty; put it in single quotes if it starts with #, ! or &")
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		f.fail(node, "YAML takes %q for a tag; put the text in single quotes", node.Tag)
	}
	// A block of text, which starts with | or >, ends with a line break that nobody means.
	return strings.TrimRight(node.Value, "\n")
}

func oneOf[T ~string](f *yamlFile, node *yaml.Node, words []T) T {
	word := T(f.text(node))
	if word != "" && !slices.Contains(words, word) {
		f.fail(node, "%q means nothing here; use one of %s", word, join(words))
	}
	return word
}

func join[T ~string](words []T) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
