// Command klogtrace reads saved or piped Kubernetes logs on the plugin's pipeline.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/config/version"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

const usage = `klogtrace joins the Trace[…] blocks of Kubernetes logs, and says why requests were slow.

Usage:
  klogtrace parse [FILE…]                          print events as JSON lines
  klogtrace report [FLAGS] [FILE…]                 say what went wrong with the API server
  klogtrace send --sink SINK … [FILE…]             backfill Loki, Elasticsearch or another sink
  klogtrace check [--send] CONFIG                  find mistakes in a Fluent Bit config
  klogtrace --version

No FILE, or -, is standard input. A FILE may be a log, an export, a folder or an archive.
Run klogtrace COMMAND --help for the flags of a command.
`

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
	if len(args) == 0 {
		_, _ = io.WriteString(c.stderr, usage)
		return exitUsage
	}
	var err error
	switch args[0] {
	case "parse":
		err = c.parse(args[1:])
	case "send":
		err = c.send(args[1:])
	case "report":
		err = c.report(args[1:])
	case "check":
		err = c.check(args[1:])
	case "help", "-h", "-help", "--help":
		_, err = io.WriteString(c.stdout, usage)
	case "version", "-version", "--version":
		_, err = fmt.Fprintln(c.stdout, "klogtrace", version.Version)
	default:
		err = usageError{fmt.Errorf("there is no command %q; use parse, report, send or check", args[0])}
	}
	return c.exitCode(err)
}

func (c *console) exitCode(err error) int {
	if optionErr, ok := errors.AsType[*config.Error](err); ok {
		err = usageError{fmt.Errorf("--%s: %w", flagName(optionErr.Option), optionErr.Err)}
	}
	if err == nil || errors.Is(err, flag.ErrHelp) {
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
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

func flagName(option string) string { return strings.ReplaceAll(option, "_", "-") }
