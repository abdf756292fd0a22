// Command klogtrace says what is wrong with a Kubernetes control plane, from its logs.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/config/version"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// A console is the standard streams.
type console struct {
	stdin          *os.File
	stdout, stderr io.Writer
	progress       progress
}

func main() {
	signal.Ignore(syscall.SIGPIPE) // see quietIfClosed
	c := &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, progress: progressOn(os.Stderr)}
	os.Exit(c.run(os.Args[1:]))
}

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("reported")

// A usageError is a mistake in the arguments.
type usageError struct{ error }

func (c *console) run(args []string) int {
	root := c.rootCommand()
	root.SetArgs(joinSwitchValues(args))
	return c.exitCode(root.Execute())
}

func (c *console) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "klogtrace",
		Short: "Say what is wrong with a Kubernetes control plane, from its logs",
		Example: `  klogtrace report must-gather.tar.gz
  klogtrace report --from loki --url http://loki:3100 --since 12h
  klogtrace check --send /etc/fluent-bit/fluent-bit.conf`,
		Version:       version.Version,
		Args:          cobra.ArbitraryArgs,
		RunE:          c.refuseUnknownCommand,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl klogtrace"}
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.SetVersionTemplate("klogtrace {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return usageError{fmt.Errorf("%w; see %s --help", err, command.CommandPath())}
	})
	root.AddCommand(c.reportCommand(), c.incidentsCommand(), c.parseCommand(), c.sendCommand(), c.checkCommand(), c.versionCommand())
	return root
}

func (c *console) refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageError{errors.Join(errReported, writeUsage(root, c.stderr))}
	}
	return usageError{fmt.Errorf("there is no command %q; see %s --help", args[0], root.CommandPath())}
}

func writeUsage(command *cobra.Command, to io.Writer) error {
	_, err := io.WriteString(to, command.UsageString())
	return err
}

func (c *console) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(c.stdout, "klogtrace", version.Version)
			return err
		},
	}
}

func (c *console) exitCode(err error) int {
	if optionErr, ok := errors.AsType[*config.Error](err); ok {
		err = usageError{fmt.Errorf("--%s: %s", flagName(optionErr.Option), withFlagNames(optionErr.Err.Error()))}
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		c.say("%v", err)
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	if errors.Is(err, errFailedOn) {
		return exitFailedOn
	}
	return exitFailure
}

// say writes one line for the user, whatever the arguments hold.
func (c *console) say(format string, args ...any) {
	c.progress.clear()
	_, _ = fmt.Fprintln(c.stderr, "klogtrace:", terminal.Safe(fmt.Sprintf(format, args...)))
}

func (c *console) warn(message string) { c.say("%s", message) }

func (c *console) log(_, message string) { c.say("%s", message) }

// quietIfClosed forgives a reader like head for leaving early.
func quietIfClosed(err error) error {
	if isClosedPipe(err) {
		return nil
	}
	return err
}
