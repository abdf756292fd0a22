package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
)

// A Mend is a setting that stops a loss, and the section that it belongs in.
type Mend struct {
	Section    *agentconf.Section
	Key, Value string
}

// reportLoss reports a way to lose lines that some settings mend.
func (c *checker) reportLoss(at agentconf.Place, loss string, mends ...Mend) {
	var settings []string
	for _, mend := range mends {
		setting := mend.Key + " " + mend.Value
		if mend.Section == c.agent.Service {
			setting += " in the service"
		}
		settings = append(settings, setting)
	}
	c.add(Finding{Place: at, Severity: Fault, Message: loss + "; set " + strings.Join(settings, ", and "), Mends: mends})
}

// Mends returns the settings that mend some findings, by section and in the config's own format:
//
//	Set in the input at fluent-bit.conf:4:
//	    storage.type filesystem
func Mends(findings []Finding) string {
	var sections []*agentconf.Section
	lines := make(map[*agentconf.Section][]string)
	for _, finding := range findings {
		for _, mend := range finding.Mends {
			if lines[mend.Section] == nil {
				sections = append(sections, mend.Section)
			}
			if line := mend.line(); !slices.Contains(lines[mend.Section], line) {
				lines[mend.Section] = append(lines[mend.Section], line)
			}
		}
	}
	var text strings.Builder
	for _, section := range sections {
		where := fmt.Sprintf("the %s at %v", section.Kind, section.Place)
		if section.Line == 0 {
			where = fmt.Sprintf("a new %s section of %v", section.Kind, section.Place)
		}
		fmt.Fprintf(&text, "Set in %s:\n%s", where, strings.Join(lines[section], ""))
	}
	return text.String()
}

func (m Mend) line() string {
	if agentconf.IsYAML(m.Section.File) {
		return fmt.Sprintf("    %s: %s\n", strings.ToLower(m.Key), m.Value)
	}
	return fmt.Sprintf("    %s %s\n", m.Key, m.Value)
}
