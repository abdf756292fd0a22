package main

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
)

// A pipeline takes one log to its output.
type pipeline struct {
	name    string
	log     *logSpec
	expect  expectation
	way     way
	results []result
}

// A way is how a pipeline is started.
type way struct {
	// prepare returns a command that reads a log. It is run in dir, and its output is the file outputName there.
	prepare func(log, dir string) (*exec.Cmd, error)
	// tails says that the command follows the log until it is stopped.
	tails bool
}

const (
	runDir     = "."
	outputName = "out.json"
)

func newPipeline(name string, log *logSpec, expect expectation, w way) *pipeline {
	return &pipeline{name: log.name + ", " + name, log: log, expect: expect, way: w}
}

// unpaced lets a backlog go to Loki as fast as it is read, and all of it before the exit.
// The two rates keep their ratio, so a kind is spread over as many streams as by default.
var unpaced = []string{"stream_rate", "1G", "total_rate", "4G", "exit_timeout", "5m"}

// ourLoki runs conf/loki.conf with more options, unpaced, into the discarder.
func (b *bench) ourLoki(options ...string) way {
	return b.shipped(lokiConfig(slices.Concat(unpaced, options)), b.target.URL)
}

func lokiConfig(options []string) string {
	config := testlog.ReadRoot("conf/loki.conf")
	for option := range slices.Chunk(options, 2) {
		config += "    " + strings.Join(option, " ") + "\n"
	}
	return config
}

// stockLoki is the same input with Fluent Bit's own output for Loki.
func (b *bench) stockLoki() way {
	target, _ := url.Parse(b.target.URL) // the server's own
	return b.shipped("@INCLUDE input.conf\n", b.target.URL, fluentbit.Output("loki", "host", target.Hostname(), "port", target.Port())...)
}

// shipped runs a config beside the shipped ones.
func (b *bench) shipped(config, url string, args ...string) way {
	return way{tails: true, prepare: func(log, dir string) (*exec.Cmd, error) {
		write := func(name, content string) error {
			return os.WriteFile(filepath.Join(dir, "conf", name), []byte(content), 0o600)
		}
		cmd := exec.Command(string(b.fluentBit), append([]string{"-c", "conf/bench.conf"}, args...)...)
		cmd.Env = append(os.Environ(), "KLOGTRACE_LOG="+log, "KLOGTRACE_URL="+url)
		return cmd, errors.Join(
			fluentbit.Install(dir),
			write("bench.conf", config),
			write("service.conf", testlog.ReadRoot("conf/service.conf")+"    Grace 120\n"))
	}}
}

// ourFile returns the arguments that load the plugin as the output, with the sink file.
func ourFile(options ...string) []string {
	options = append([]string{"sink", "file", "path", outputName}, options...)
	return append([]string{"-e", host.Plugin}, fluentbit.Output("klogtrace", options...)...)
}

// baseline runs a config of the directory baseline with an output.
func (b *bench) baseline(config string, output []string) way {
	return way{tails: true, prepare: func(log, _ string) (*exec.Cmd, error) {
		cmd := exec.Command(string(b.fluentBit), append([]string{"-c", testlog.Root("test", "bench", "baseline", config)}, output...)...)
		cmd.Env = append(os.Environ(), "IN="+log)
		return cmd, nil
	}}
}

// command runs a program with the log as its last argument.
func command(program string, args ...string) way {
	return way{prepare: func(log, _ string) (*exec.Cmd, error) { return exec.Command(program, append(args, log)...), nil }}
}

// leanPreset returns the names and values of the options by which conf/lean.conf sends less.
func leanPreset() (options []string) {
	notOfThePreset := []string{"name", "match", "retry_limit", "state_dir", "sink", "url", "#", ""}
	_, section, _ := strings.Cut(testlog.ReadRoot("conf/lean.conf"), "[OUTPUT]")
	for line := range strings.Lines(section) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.Contains(notOfThePreset, strings.ToLower(name)) {
			options = append(options, name, strings.TrimSpace(value))
		}
	}
	return options
}

func asFlags(options []string) (flags []string) {
	for option := range slices.Chunk(options, 2) {
		flags = append(flags, "--"+strings.ReplaceAll(option[0], "_", "-")+"="+option[1])
	}
	return flags
}
