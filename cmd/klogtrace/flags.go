package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
)

// A commandLine is the flags of one command: some groups of options, and its own.
type commandLine struct {
	*flag.FlagSet
	synopsis string
	options  map[string]*optionFlag
	sections []helpSection
	input    sources
}

type optionFlag struct {
	*config.Option
	value string
}

func (f *optionFlag) String() string   { return f.Default }
func (f *optionFlag) IsBoolFlag() bool { return f.Switch }

func (f *optionFlag) Set(value string) error {
	if f.List && f.value != "" {
		value = f.value + "\n" + value
	}
	f.value = value
	return nil
}

func newCommandLine(name, synopsis string, groups ...config.Group) *commandLine {
	cl := &commandLine{FlagSet: flag.NewFlagSet(name, flag.ContinueOnError), synopsis: synopsis, options: make(map[string]*optionFlag)}
	cl.SetOutput(io.Discard)
	if slices.Contains(groups, config.ReadingGroup) { // whatever reads a log can redact it
		groups = append(groups, config.ShapingGroup)
	}
	cl.Usage = func() {}
	for i := range config.Options {
		if option := &config.Options[i]; slices.Contains(groups, option.Group) {
			cl.addOption(option)
			cl.listUnder(string(option.Group), flagName(option.Name))
		}
	}
	cl.input.forReport = name == "report"
	if name == "report" || name == "parse" { // for send, the same flags name the target
		cl.addStoreFlags()
	}
	return cl
}

func (cl *commandLine) addOption(option *config.Option) {
	help := strings.ReplaceAll(option.Help, "`", "")
	if option.Sinks != nil {
		help += " [" + strings.Join(option.Sinks, ", ") + "]"
	}
	cl.options[option.Name] = &optionFlag{Option: option}
	cl.Var(cl.options[option.Name], flagName(option.Name), help)
}

// load reads flags from anywhere among the files.
func (cl *commandLine) load(args []string, help io.Writer) (cfg *config.Config, in *sources, err error) {
	var files []string
	for args = cl.joinSwitchValues(args); len(args) > 0; {
		if err := cl.Parse(args); errors.Is(err, flag.ErrHelp) {
			cl.writeHelp(help)
			return nil, nil, err
		} else if err != nil {
			return nil, nil, usageError{fmt.Errorf("%w; see klogtrace %s --help", err, cl.Name())}
		}
		rest := cl.Args()
		if parsed := len(args) - len(rest); len(rest) == 0 || parsed > 0 && args[parsed-1] == "--" {
			files = append(files, rest...)
			break
		}
		files, args = append(files, rest[0]), rest[1:]
	}
	in = &cl.input
	in.files = files
	if err := cl.checkStoreFlags(); err != nil {
		return nil, nil, usageError{err}
	}
	if in.files == nil {
		in.files = []string{"-"}
	}
	if timeout := cl.options["timeout"]; in.store.from != "" && timeout.value == "" {
		timeout.value = timeout.Default // which is not the sinks'
	}
	cfg, err = config.Load(func(name string) string {
		if f := cl.options[name]; f != nil {
			return f.value
		}
		return ""
	})
	return cfg, in, err
}

// joinSwitchValues lets "--keep-raw on" mean what it does in a config file.
func (cl *commandLine) joinSwitchValues(args []string) (joined []string) {
	for _, arg := range args {
		if last := len(joined) - 1; last >= 0 && (arg == "on" || arg == "off") && strings.HasPrefix(joined[last], "-") {
			if f := cl.options[strings.ReplaceAll(strings.TrimLeft(joined[last], "-"), "-", "_")]; f != nil && f.Switch {
				joined[last] += "=" + arg
				continue
			}
		}
		joined = append(joined, arg)
	}
	return joined
}
