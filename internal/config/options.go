package config

import "slices"

// An Option is one setting.
type Option struct {
	Name, Default string
	Group         Group
	Sinks         []string // those that use it; nil for all
	Help          string   // Markdown
	Switch        bool     // on or off
	List          bool     // a flag may be repeated

	secret bool
	set    func(c *Config, value string) error
}

// A Group decides which commands have an option as a flag.
type Group string

// The groups, in the order of the reference page.
const (
	ReadingGroup   Group = "Reading"
	FilterGroup    Group = "Events and filters"
	ShapingGroup   Group = "Shaping"
	DeliveryGroup  Group = "Delivery"
	DiagnosisGroup Group = "Diagnosis"
	PluginGroup    Group = "Plugin only"
)

// Options is every option.
var Options = slices.Concat(readingOptions, eventOptions, deliveryOptions, incidentOptions)

// into joins a parser of values to the field that takes them.
func into[T any](parse func(string) (T, error), field func(*Config) *T) func(*Config, string) error {
	return func(c *Config, value string) (err error) {
		*field(c), err = parse(value)
		return err
	}
}
