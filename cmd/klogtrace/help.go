package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A helpSection keeps its flags in the order of the reference, where "Its password" follows the user.
type helpSection struct {
	title string
	flags []string
}

// listUnder adds flags to the last section of the help, or to a new one if that has another title.
func (cl *commandLine) listUnder(title string, flags ...string) {
	if len(cl.sections) == 0 || cl.sections[len(cl.sections)-1].title != title {
		cl.sections = append(cl.sections, helpSection{title: title})
	}
	last := &cl.sections[len(cl.sections)-1]
	last.flags = append(last.flags, flags...)
}

// ownSection has the flags that are in no other section, which are those of this command alone.
func (cl *commandLine) ownSection() helpSection {
	own := helpSection{title: "Flags"}
	cl.VisitAll(func(f *pflag.Flag) {
		if !slices.ContainsFunc(cl.sections, func(s helpSection) bool { return slices.Contains(s.flags, f.Name) }) {
			own.flags = append(own.flags, f.Name)
		}
	})
	return own
}

// writeHelp puts the examples first, as most readers need nothing more.
func (cl *commandLine) writeHelp(command *cobra.Command, _ []string) {
	var help strings.Builder
	fmt.Fprintf(&help, "%s\n\nExamples:\n%s\n\nUsage:\n  %s\n", command.Long, command.Example, command.UseLine())
	for _, section := range slices.Concat([]helpSection{cl.ownSection()}, cl.sections) {
		fmt.Fprintf(&help, "\n%s:\n", section.title)
		for _, name := range section.flags {
			if flag := cl.Lookup(name); !flag.Hidden {
				help.WriteString(describeFlag(flag))
			}
		}
	}
	_, _ = io.WriteString(command.OutOrStdout(), help.String())
}

func describeFlag(f *pflag.Flag) string {
	placeholder, usage := pflag.UnquoteUsage(f)
	if !slices.Contains([]string{"", "false", "0", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return fmt.Sprintf("  %s\n        %s\n", strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(placeholder)), usage)
}
