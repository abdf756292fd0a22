package agentconf

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A yamlFile is the state of reading one file of this form:
//
//	includes: [inputs.yaml]
//	pipeline:
//	  outputs:
//	    - name: klogtrace
type yamlFile struct {
	*reader
	name string
}

func (r *reader) readYAML(file string, namedAt Place) error {
	text, err := r.load(file, namedAt)
	if err != nil {
		return err
	}
	f := yamlFile{r, file}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return Place{File: file}.errorf("%v", err)
		}
		if err := f.refuseAliases(&document); err != nil {
			return err
		}
		if err := f.eachPair(document.Content[0], f.readTopLevel); err != nil {
			return err
		}
	}
}

func (f yamlFile) at(node *yaml.Node) Place { return Place{f.name, node.Line} }

func (f yamlFile) refuseAliases(node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		return f.at(node).errorf("Fluent Bit does not read YAML aliases; write the value out")
	}
	for _, child := range node.Content {
		if err := f.refuseAliases(child); err != nil {
			return err
		}
	}
	return nil
}

func isEmpty(node *yaml.Node) bool { return node.Tag == "!!null" }

func (f yamlFile) eachPair(node *yaml.Node, read func(key, value *yaml.Node) error) error {
	if node.Kind != yaml.MappingNode && !isEmpty(node) {
		return f.at(node).errorf("keys with values are expected here")
	}
	for i := 0; i < len(node.Content); i += 2 {
		if err := read(node.Content[i], node.Content[i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (f yamlFile) eachItem(node *yaml.Node, read func(item *yaml.Node) error) error {
	if node.Kind != yaml.SequenceNode && !isEmpty(node) {
		return f.at(node).errorf("a list is expected here; start each item with -")
	}
	for _, item := range node.Content {
		if err := read(item); err != nil {
			return err
		}
	}
	return nil
}

func (f yamlFile) readTopLevel(key, value *yaml.Node) error {
	switch strings.ToLower(key.Value) {
	case "includes":
		return f.eachItem(value, f.include)
	case "env":
		return f.readVariables(value)
	case "service":
		return f.readSection("service", value)
	case "pipeline":
		return f.eachPair(value, f.readPlugins)
	}
	return nil
}

func (f yamlFile) include(item *yaml.Node) error {
	name := from(filepath.Dir(f.name), item.Value)
	if strings.Contains(item.Value, "*") {
		return readMatching(name, f.at(item), f.readYAML)
	}
	return f.readYAML(name, f.at(item))
}

// readVariables takes a map, or the list of Fluent Bit 5. An item of the list
// that has no value takes it from a file at run time, and so stays unset.
func (f yamlFile) readVariables(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		return f.eachPair(node, func(name, value *yaml.Node) error {
			f.variables[name.Value] = value.Value
			return nil
		})
	}
	return f.eachItem(node, func(item *yaml.Node) error {
		var variable struct{ Name, Value string }
		if item.Decode(&variable) != nil {
			return f.at(item).errorf("a variable with a name and a value is expected here")
		}
		if variable.Value != "" {
			f.variables[variable.Name] = variable.Value
		}
		return nil
	})
}

func (f yamlFile) readPlugins(key, list *yaml.Node) error {
	switch kinds := strings.ToLower(key.Value); kinds {
	case "inputs", "filters", "outputs":
		return f.eachItem(list, func(item *yaml.Node) error { return f.readSection(strings.TrimSuffix(kinds, "s"), item) })
	}
	return f.at(key).errorf("a pipeline has inputs, filters and outputs, but no %s", key.Value)
}

// readSection gives a nested block, such as processors, an empty value.
func (f yamlFile) readSection(kind string, node *yaml.Node) error {
	section := f.newSection(kind, f.at(node))
	return f.eachPair(node, func(key, value *yaml.Node) error {
		values := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			values = value.Content
		}
		for _, item := range values {
			section.Settings = append(section.Settings, Setting{Place: f.at(key), Key: classicKey(key.Value), Value: item.Value})
		}
		return nil
	})
}

var (
	camelCase = regexp.MustCompile(`^[a-z][^_]*$`)
	capital   = regexp.MustCompile(`[A-Z]`)
)

// classicKey turns stateDir and State_Dir into state_dir.
func classicKey(key string) string {
	if camelCase.MatchString(key) {
		key = capital.ReplaceAllString(key, "_$0")
	}
	return strings.ToLower(key)
}
