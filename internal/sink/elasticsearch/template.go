package elasticsearch

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/klogtrace/klogtrace/internal/event/schema"
)

// ourPriority outranks Elasticsearch's own template for logs-*-*, which has 100.
const ourPriority = 200

// A template is a composable index template. Only the one of highest priority applies to an index.
type template struct {
	Patterns          []string                   `json:"index_patterns"`
	Priority          int                        `json:"priority"`
	Content           map[string]json.RawMessage `json:"template"` // mappings, settings, aliases and lifecycle
	ComposedOf        []string                   `json:"composed_of,omitempty"`
	OptionalParts     []string                   `json:"ignore_missing_component_templates,omitempty"`
	DataStream        json.RawMessage            `json:"data_stream,omitempty"`
	AllowAutoCreation *bool                      `json:"allow_auto_create,omitempty"`
	Meta              map[string]any             `json:"_meta"`
}

func (t *template) isOurs() bool { return t.Meta["managed_by"] == "klogtrace" }

type namedTemplate struct {
	Name     string
	Template template `json:"index_template"`
}

func readTemplates(reply string) []namedTemplate {
	var listing struct {
		Templates []namedTemplate `json:"index_templates"`
	}
	_ = json.Unmarshal([]byte(reply), &listing) // a 404 lists none
	return listing.Templates
}

// inForce returns the template that a new index of the destination would get. Its name is "" if there is none.
func inForce(templates []namedTemplate, d destination) (best namedTemplate) {
	for _, other := range templates {
		if slices.ContainsFunc(other.Template.Patterns, d.matches) && (best.Name == "" || other.Template.Priority > best.Template.Priority) {
			best = other
		}
	}
	return best
}

// freePriority returns ourPriority, or the next lower that no template has. The store refuses
// overlapping patterns of one priority, such as those of the prefixes klogtrace-audit and klogtrace.
func freePriority(templates []namedTemplate) int {
	priority := ourPriority
	for slices.ContainsFunc(templates, func(other namedTemplate) bool { return other.Template.Priority == priority }) {
		priority--
	}
	return priority
}

// ourTemplate keeps all but the mappings of the template that it will outrank,
// so that settings, lifecycle and failure store stay as they were.
func ourTemplate(d destination, outranked template, priority int) template {
	t := outranked
	t.Patterns = []string{d.pattern()}
	t.Priority = priority
	t.Meta = map[string]any{"managed_by": "klogtrace"}
	t.Content = make(map[string]json.RawMessage)
	maps.Copy(t.Content, outranked.Content)
	t.Content["mappings"] = json.RawMessage(schema.Mappings)
	if t.DataStream == nil && d.isNamedAsDataStream() {
		t.DataStream = json.RawMessage("{}")
	}
	return t
}
