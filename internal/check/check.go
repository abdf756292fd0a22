// Package check finds the mistakes in a Fluent Bit config that the plugin cannot
// see from inside, since the host shows it neither its keys nor the other sections.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
)

const pluginName = "klogtrace"

// A Severity says how much a finding matters.
type Severity string

const (
	// Fault is for a config that does not start, does not do what it says, crashes or can lose lines.
	Fault Severity = "fault"
	// Warning is for what may be meant, and loses no line.
	Warning Severity = "warning"
	// Note says what was tried, or could not be.
	Note Severity = "note"
)

// A Finding says what is wrong at a place, and what to change.
type Finding struct {
	agentconf.Place
	Severity Severity
	Message  string
	Mends    []Mend // what Message says to set, if that is all it takes to stop a loss
}

func (f Finding) String() string { return fmt.Sprintf("%v: %s: %s", f.Place, f.Severity, f.Message) }

// Options say how to check.
type Options struct {
	// Environment looks up a variable, as os.LookupEnv does.
	Environment func(name string) (value string, set bool)
	// Send has one event sent to the target of each output, and a notification to each of its receivers.
	Send bool
	// CheckLasting says why a directory would not outlast the pod. Nil asks this machine.
	CheckLasting func(dir string) error
}

type checker struct {
	Options
	agent    *agentconf.Config
	findings []Finding
}

// An output is one section that runs our plugin.
type output struct {
	*agentconf.Section
	// options has the default in place of each bad value.
	options *config.Config
}

// Config checks the config that starts in a file. The findings come in the order of their places.
func Config(file string, options Options) []Finding {
	agent, err := agentconf.Read(file, options.Environment)
	if unreadable, ok := errors.AsType[*agentconf.Error](err); ok {
		return []Finding{{Place: unreadable.Place, Severity: Fault, Message: unreadable.Reason}}
	}
	if options.CheckLasting == nil {
		options.CheckLasting = statedir.CheckLasting
	}
	c := &checker{Options: options, agent: agent}
	outputs := c.findOutputs(file)
	for _, out := range outputs {
		c.checkKeys(out)
		c.checkOptions(out)
		c.checkDelivery(out)
		for _, input := range c.checkRoutes(out) {
			c.checkInput(input)
		}
	}
	c.checkNothingIsShared(outputs)
	slices.SortStableFunc(c.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return c.findings
}

func (c *checker) report(severity Severity, at agentconf.Place, format string, args ...any) {
	c.add(Finding{Place: at, Severity: severity, Message: fmt.Sprintf(format, args...)})
}

// add adds a finding once, however many outputs lead to it.
func (c *checker) add(finding Finding) {
	if !slices.ContainsFunc(c.findings, func(other Finding) bool { return other.String() == finding.String() }) {
		c.findings = append(c.findings, finding)
	}
}

func (c *checker) findOutputs(file string) (outputs []*output) {
	for _, section := range c.agent.Outputs {
		if section.Plugin() == pluginName {
			outputs = append(outputs, &output{Section: section})
		} else if nearest(section.Plugin(), []string{pluginName}) != "" {
			c.report(Fault, section.Get("name").Place, "there is no output %s; did you mean %s?", section.Plugin(), pluginName)
		}
	}
	if outputs == nil && c.findings == nil {
		c.report(Fault, agentconf.Place{File: file}, "no output has the name %s, in this file or in one that it includes", pluginName)
	}
	return outputs
}
