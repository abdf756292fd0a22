package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/check"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

func (c *console) checkCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:     "check [--send] CONFIG…",
		Short:   "Find mistakes in a Fluent Bit config",
		Long:    "Checks the main file of a Fluent Bit config, classic or YAML, and those it includes. It fails on whatever can lose lines, and prints the settings that mend it.",
		Example: "  klogtrace check --send /etc/fluent-bit/fluent-bit.conf",
	})
	send := cl.Bool("send", false, "Also send one test event to the target of each klogtrace output, and a test notification to its receivers")
	return cl.runs(func(_ *config.Config, in *sources) error { return c.check(in, *send) })
}

func (c *console) check(in *sources, send bool) error {
	if in.files[0] == "-" {
		return usageError{errors.New("name the file that Fluent Bit is started with, as in klogtrace check /etc/fluent-bit/fluent-bit.conf")}
	}
	var text strings.Builder
	faults := 0
	for _, file := range in.files {
		counts := make(map[check.Severity]int)
		findings := check.Config(file, check.Options{Environment: os.LookupEnv, Send: send})
		for _, finding := range findings {
			counts[finding.Severity]++
			fmt.Fprintln(&text, terminal.Safe(finding.String()))
		}
		for line := range strings.Lines(check.Mends(findings)) {
			fmt.Fprintln(&text, terminal.Safe(strings.TrimSuffix(line, "\n")))
		}
		fmt.Fprintf(&text, "%s: %s, %s\n", terminal.Safe(file), countOf(check.Fault, counts), countOf(check.Warning, counts))
		faults += counts[check.Fault]
	}
	if _, err := io.WriteString(c.stdout, text.String()); quietIfClosed(err) != nil {
		return err
	}
	return failIf(faults > 0)
}

func countOf(severity check.Severity, counts map[check.Severity]int) string {
	switch n := counts[severity]; n {
	case 0:
		return fmt.Sprintf("no %ss", severity)
	case 1:
		return fmt.Sprintf("1 %s", severity)
	default:
		return fmt.Sprintf("%d %ss", n, severity)
	}
}
