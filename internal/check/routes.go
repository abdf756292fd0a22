package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
)

// outputsThatShipNothing may take our lines too, at no cost.
var outputsThatShipNothing = []string{pluginName, "null", "counter", "flowcounter", "prometheus_exporter"}

// checkRoutes looks at which lines reach an output, and returns the inputs that they come from.
// Where that cannot be told it returns all that read logs, so that no loss goes unseen.
func (c *checker) checkRoutes(out *output) (inputs []*agentconf.Section) {
	if !c.routesCanBeFollowed(out) {
		return c.inputsOfLogs()
	}
	logs := c.logsOnTheirWayTo(out)
	for _, l := range logs {
		if takes(out.Section, l.tag) {
			inputs = append(inputs, l.input)
			c.checkFilters(l)
			c.checkShippedOnce(l, logs, out)
		}
	}
	inputs = append(inputs, inputsWithUnknownTags(logs)...)
	switch {
	case len(logs) == 0:
		c.report(Warning, out.Place, "no input reads a log for this output")
	case inputs == nil:
		c.report(Warning, out.Place, "no input seems to reach this output; change its Match to fit a tag such as %s", logs[0].tag)
		return c.inputsOfLogs()
	}
	return slices.Compact(inputs)
}

func inputsWithUnknownTags(logs []log) (inputs []*agentconf.Section) {
	for _, l := range logs {
		if l.tag == "" {
			inputs = append(inputs, l.input)
		}
	}
	return inputs
}

func (c *checker) inputsOfLogs() []*agentconf.Section {
	return slices.DeleteFunc(slices.Clone(c.agent.Inputs), func(input *agentconf.Section) bool {
		return !input.Get("name").Is("tail", "systemd") && !slices.Contains(inputsWithTheSendersTag, input.Plugin())
	})
}

// checkFilters finds the filters that lose lines by the way, unlike those that are there to choose lines.
func (c *checker) checkFilters(l log) {
	for _, filter := range c.agent.Filters {
		switch {
		case !takes(filter, l.tag):
		case filter.Plugin() == "throttle":
			c.report(Fault, filter.Place, "throttle drops lines in a burst, which is what an incident looks like; change its Match to leave out those for %s", pluginName)
		case filter.Plugin() == "multiline" && !filter.Get("buffer").Off():
			c.report(Fault, filter.Place, "multiline holds lines in memory, and a kill loses them; change its Match to leave out those for %s, which joins them itself", pluginName)
		}
	}
}

func (c *checker) routesCanBeFollowed(out *output) bool {
	expression := out.Get("match_regex")
	_, err := search(expression.Value, "")
	hasRoutes := func(input *agentconf.Section) bool { return len(input.All("routes")) > 0 }
	switch {
	case !expression.Known() || !out.Get("match").Known(): // noted already
	case err != nil:
		c.report(Warning, expression.Place, "all inputs are checked, as Match_Regex is not understood: %v", err)
	case selectorOf(out.Section) != "":
		return true
	case slices.ContainsFunc(c.agent.Inputs, hasRoutes):
		c.report(Note, out.Place, "all inputs are checked, as routes are not followed")
	default:
		c.report(Fault, out.Place, "this output gets no lines; set Match or Match_Regex")
	}
	return false
}

// logsOnTheirWayTo returns the logs of all inputs, with the tags that they have after the filters.
func (c *checker) logsOnTheirWayTo(out *output) (logs []log) {
	for _, input := range c.agent.Inputs {
		for _, l := range logsOf(input) {
			logs = append(logs, c.retagged(l, out)...)
		}
	}
	return logs
}

// partOfRecord matches what is left to fill in a rule's new tag once $TAG is: $key['inner'], $1 or $TAG[1].
var partOfRecord = regexp.MustCompile(`\$|\[`)

// retagged applies the first rule of a rewrite_tag filter that leads to the output.
// Whether a rule applies depends on the record, so one that leads there is taken to be meant for this log.
//
//	Rule $stream .+ klog.$TAG false
func (c *checker) retagged(original log, out *output) []log {
	for _, filter := range c.agent.Filters {
		if filter.Plugin() != "rewrite_tag" || !takes(filter, original.tag) {
			continue
		}
		for _, rule := range filter.All("rule") {
			words := strings.Fields(rule.Value)
			if len(words) < 4 {
				continue // Fluent Bit refuses it
			}
			renamed := original
			renamed.tag = strings.ReplaceAll(words[len(words)-2], "$TAG", original.tag)
			keep := agentconf.Setting{Value: words[len(words)-1]}
			switch {
			case takes(out.Section, renamed.tag):
				c.report(Fault, filter.Place, "rewrite_tag can lose lines at a reload or in a burst; let %s match their first tag instead", pluginName)
				if keep.On() {
					return []log{original, renamed}
				}
				return []log{renamed}
			case partOfRecord.MatchString(renamed.tag):
				return []log{original, {input: original.input, file: original.file}}
			}
		}
	}
	return []log{original}
}

// checkShippedOnce finds the other outputs that get a log of ours, through any input.
func (c *checker) checkShippedOnce(ours log, logs []log, out *output) {
	for _, other := range c.agent.Outputs {
		if slices.Contains(outputsThatShipNothing, other.Plugin()) {
			continue
		}
		twice := "output " + other.Plugin() + " also ships the lines that go to " + pluginName
		for _, theirs := range logs {
			switch {
			case theirs.file != ours.file || !takes(other, theirs.tag):
			case theirs == ours:
				c.report(Warning, other.Place, "%s; to ship them once, replace its match with Match_Regex ^(?!%s)(?:%s)", twice, selectorOf(out.Section), selectorOf(other))
			case theirs.input == ours.input:
				c.report(Warning, other.Place, "%s; to ship them once, end the Rule of rewrite_tag with false", twice)
			case ours.file != "":
				c.report(Warning, other.Place, "%s, as the input at %v reads the same files; to ship them once, add them to its Exclude_Path", twice, theirs.input.Place)
			}
		}
	}
}
