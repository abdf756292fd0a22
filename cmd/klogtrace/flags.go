package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/parser"
)

// A commandLine is the flags of one command: some groups of options, and its own.
type commandLine struct {
	*pflag.FlagSet
	command  *cobra.Command
	options  map[string]*optionFlag
	sections []helpSection
	input    sources
}

type optionFlag struct {
	*config.Option
	value string
}

func (f *optionFlag) String() string { return f.Default }

func (f *optionFlag) Type() string {
	if f.Switch {
		return "bool"
	}
	return "value"
}

func (f *optionFlag) Set(value string) error {
	if f.List && f.value != "" {
		value = f.value + "\n" + value
	}
	f.value = value
	return nil
}

func newCommandLine(command *cobra.Command, groups ...config.Group) *commandLine {
	cl := &commandLine{FlagSet: command.Flags(), command: command, options: make(map[string]*optionFlag)}
	cl.SortFlags = false
	command.DisableFlagsInUseLine = true
	command.SetHelpFunc(cl.writeHelp)
	if slices.Contains(groups, config.ReadingGroup) { // whatever reads a log can redact it
		groups = append(groups, config.ShapingGroup)
	}
	for i := range config.Options {
		if option := &config.Options[i]; slices.Contains(groups, option.Group) {
			cl.addOption(option)
			cl.listUnder(string(option.Group), flagName(option.Name))
		}
	}
	return cl
}

// optionWords are what the shell completes for an option.
var optionWords = map[string][]string{
	"kinds":         parser.Kinds(),
	"exclude_kinds": parser.Kinds(),
	"min_level":     config.Levels,
	"sink":          config.Sinks,
}

func (cl *commandLine) addOption(option *config.Option) {
	help := withFlagNames(strings.ReplaceAll(option.Help, "`", ""))
	if option.Sinks != nil {
		help += " [" + strings.Join(option.Sinks, ", ") + "]"
	}
	cl.options[option.Name] = &optionFlag{Option: option}
	flag := cl.VarPF(cl.options[option.Name], flagName(option.Name), "", help)
	if option.Switch {
		flag.NoOptDefVal = "on"
	}
	if words := optionWords[option.Name]; words != nil {
		cl.completeWith(flag.Name, words...)
	}
}

// completeWith gives the shell the words of a flag. In a list, it completes the last one.
func (cl *commandLine) completeWith(flag string, words ...string) {
	complete := func(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		before := typed[:strings.LastIndexByte(typed, ',')+1]
		for _, word := range words {
			if strings.HasPrefix(before+word, typed) {
				offers = append(offers, before+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(cl.command.RegisterFlagCompletionFunc(flag, complete))
}

// runs finishes the command. When it is called, do gets the options and what to read.
func (cl *commandLine) runs(do func(cfg *config.Config, in *sources) error) *cobra.Command {
	cl.command.RunE = func(_ *cobra.Command, files []string) error {
		if err := cl.chooseSources(expandPatterns(files)); err != nil {
			return usageError{err}
		}
		cfg, err := config.Load(cl.optionValue)
		if err != nil {
			return err
		}
		return do(cfg, &cl.input)
	}
	return cl.command
}

func (cl *commandLine) optionValue(name string) string {
	if flag := cl.options[name]; flag != nil {
		return flag.value
	}
	return ""
}

// joinSwitchValues lets "--keep-raw on" mean what it does in a config file.
func joinSwitchValues(args []string) []string {
	joined := []string{}
	for i, arg := range args {
		if i > 0 && (arg == "on" || arg == "off") && isSwitch(args[i-1]) {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

func isSwitch(arg string) bool {
	return slices.ContainsFunc(config.Options, func(o config.Option) bool { return o.Switch && arg == "--"+flagName(o.Name) })
}

func flagName(option string) string { return strings.ReplaceAll(option, "_", "-") }

// optionLike finds a word such as http_user, unless it is quoted or part of a path.
var optionLike = regexp.MustCompile(`(^| )[a-z]+(_[a-z]+)+\b`)

// withFlagNames spells the options in a sentence as the command's user types them.
func withFlagNames(sentence string) string {
	return optionLike.ReplaceAllStringFunc(sentence, func(match string) string {
		name := strings.TrimSpace(match)
		if !slices.ContainsFunc(config.Options, func(o config.Option) bool { return o.Name == name }) {
			return match
		}
		return strings.TrimSuffix(match, name) + "--" + flagName(name)
	})
}
