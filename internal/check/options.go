package check

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/sink/registry"
)

// option returns the setting that the plugin is given, which is the first of its key.
func (out *output) option(name string) agentconf.Setting {
	if all := out.All(name); len(all) > 0 {
		return all[0]
	}
	return out.Get(name)
}

// sendsOverNetwork reports whether the target can be slow or away.
func (out *output) sendsOverNetwork() bool { return !out.option("sink").Is("", "stdout", "file") }

// checkOptions does what the plugin does at start-up, short of touching its files.
func (c *checker) checkOptions(out *output) {
	unset := c.noteUnsetVariables(out)
	leftOut := c.loadOptions(out)
	send := c.Send && !unset && leftOut == nil
	c.checkRules(out)
	c.checkNotifications(out, send)
	if slices.Contains(leftOut, "sink") || !out.option("sink").Known() {
		return
	}
	for _, name := range out.options.Unused() {
		c.report(Warning, out.option(name).Place, "%s means nothing to sink %s; remove it, or set the sink that you meant", name, out.options.Sink)
	}
	for _, warning := range out.options.Warnings() {
		name, _, _ := strings.Cut(warning, " ")
		c.report(Warning, out.option(name).Place, "%s", warning)
	}
	switch {
	case out.sendsOverNetwork():
		c.checkSink(out, leftOut, send)
	case out.options.Sink == "file" && out.options.Path == "":
		c.reportOption(out, config.Errorf("path", "sink file needs the name of a file"))
	case c.Send:
		c.report(Note, out.Place, "sink %s has no target to try", out.options.Sink)
	}
}

func (c *checker) noteUnsetVariables(out *output) (found bool) {
	unset := make(map[string]bool)
	for _, setting := range out.Settings {
		for _, name := range setting.Unset {
			unset[name] = true
		}
	}
	if len(unset) == 0 {
		return false
	}
	names := strings.Join(slices.Sorted(maps.Keys(unset)), ", ")
	if c.Send {
		c.report(Fault, out.Place, "nothing was sent, as these variables are not set here: %s; give each the value that the agent has, even an empty one", names)
	} else {
		c.report(Note, out.Place, "values are not checked where they use a variable that is not set here: %s", names)
	}
	return true
}

// loadOptions leaves out each option that fails and tries again, so that one run finds every bad value.
func (c *checker) loadOptions(out *output) (leftOut []string) {
	for {
		options, err := config.Load(func(name string) string {
			if slices.Contains(leftOut, name) {
				return ""
			}
			return out.option(name).Value
		})
		bad, failed := errors.AsType[*config.Error](err)
		if options != nil {
			out.options = options
		}
		if !failed || slices.Contains(leftOut, bad.Option) {
			return leftOut
		}
		c.reportOption(out, bad)
		leftOut = append(leftOut, bad.Option)
	}
}

func (c *checker) checkSink(out *output, leftOut []string, send bool) {
	target, err := registry.New(&out.options.Delivery, logging.New(func(_, line string) { c.report(Warning, out.Place, "%s", line) }, time.Now))
	if bad, ok := errors.AsType[*config.Error](err); ok && slices.Contains(leftOut, bad.Option) {
		return // it is missing only because it was bad
	}
	if err != nil {
		c.reportOption(out, err)
		return
	}
	defer target.Close()
	if send {
		c.tryTarget(out, target)
	}
}

// reportOption reports an error at the option that it names.
func (c *checker) reportOption(out *output, err error) {
	setting := agentconf.Setting{Place: out.Place}
	if bad, ok := errors.AsType[*config.Error](err); ok {
		setting = out.option(bad.Option)
	}
	missingHere := errors.Is(err, fs.ErrNotExist) || setting.Key == "aws_auth" && setting.On()
	switch {
	case !setting.Known(): // noted already
	case missingHere && !c.Send:
		c.report(Warning, setting.Place, "%v; unless that is otherwise where the agent runs, it will not start", err)
	default:
		c.report(Fault, setting.Place, "%v", err)
	}
}

func (c *checker) checkNothingIsShared(outputs []*output) {
	for _, name := range []string{"state_dir", "metrics_listen"} {
		first := make(map[string]agentconf.Place)
		for _, out := range outputs {
			setting := out.option(name)
			if setting.Value == "" || !setting.Known() || strings.HasSuffix(setting.Value, ":0") { // port 0 is any free one
				continue
			}
			value := filepath.Clean(setting.Value)
			if other, taken := first[value]; taken {
				c.report(Fault, setting.Place, "%v has the same %s; give each output its own", other, name)
			} else {
				first[value] = setting.Place
			}
		}
	}
}
