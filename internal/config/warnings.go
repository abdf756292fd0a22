package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event/schema"
	"github.com/klogtrace/klogtrace/parser"
)

// Warnings describes the settings that are valid but probably not meant. Each is
// a sentence that starts with its option's name.
func (c *Config) Warnings() []string {
	warnings := c.filtersThatDropEveryTrace()
	if c.Sink == "loki" {
		warnings = append(warnings, c.labelsWithoutKey("labels", c.Labels)...)
		warnings = append(warnings, c.labelsWithoutKey("structured_metadata", c.StructuredMetadata)...)
	}
	return warnings
}

// AllWarnings adds to those the options that the sink has no use for.
func (c *Config) AllWarnings() []string {
	if unused := c.Unused(); unused != nil {
		return append(c.Warnings(), fmt.Sprintf("sink %s has no use for %s", c.Sink, strings.Join(unused, ", ")))
	}
	return c.Warnings()
}

func (c *Config) filtersThatDropEveryTrace() (warnings []string) {
	if c.Kinds != nil && !slices.Contains(c.Kinds, parser.KindTrace) {
		warnings = append(warnings, "kinds drops every trace; add trace to it, unless that is what you want")
	}
	if slices.Contains(c.ExcludeKinds, parser.KindTrace) {
		warnings = append(warnings, "exclude_kinds drops every trace; take trace out of it, unless that is what you want")
	}
	if c.MinLevel > 0 {
		warnings = append(warnings, fmt.Sprintf("min_level %s drops every trace and audit record, as their level is info; "+
			"to send less and keep those, use kinds or exclude_kinds", Levels[c.MinLevel]))
	}
	return warnings
}

func (c *Config) labelsWithoutKey(option string, labels []Label) (warnings []string) {
	for _, label := range labels {
		switch {
		case label.Path == nil:
		case c.Dropped.Has(label.Path...):
			warnings = append(warnings, fmt.Sprintf("%s takes %s from the key %q, which drop_keys removes, so it is always left out",
				option, label.Name, strings.Join(label.Path, ".")))
		case !schema.Has(label.Path):
			warnings = append(warnings, fmt.Sprintf("%s takes %s from the key %q, which no event has, so it is always left out; "+
				"use a key such as $kind, $cause['class'] or $record['name']", option, label.Name, strings.Join(label.Path, ".")))
		}
	}
	return warnings
}
