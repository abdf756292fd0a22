package main

import (
	"fmt"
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

// Options of the plugin. DIR stands for the directory of a run.
var (
	toFile          = []string{"sink", "file", "path", filepath.Join("DIR", outName)}
	queueAndMetrics = []string{"state_dir", "DIR/state", "metrics_listen", "127.0.0.1:0"}
	// unpaced lets a backlog go to Loki as fast as it is read, and all of it before the exit.
	// The two rates keep their ratio, so a kind is spread over as many streams as by default.
	unpaced = []string{"stream_rate", "1G", "total_rate", "4G", "exit_timeout", "5m"}
)

func (b *bench) toLoki() []string {
	return append([]string{"sink", "loki", "url", b.target.URL}, unpaced...)
}

// klogtrace returns the arguments that load a build of the plugin as the output.
func klogtrace(plugin string, options ...[]string) []string {
	return append([]string{"-e", plugin}, fluentbit.Output("klogtrace", slices.Concat(options...)...)...)
}

// stock returns the arguments of one of Fluent Bit's own outputs, sending to the discarder.
func (b *bench) stock(name string, options ...string) []string {
	target, _ := url.Parse(b.target.URL) // the server's own
	return fluentbit.Output(name, append(options, "host", target.Hostname(), "port", target.Port())...)
}

func (b *bench) agentGroups() []group {
	ours := func(options ...[]string) runner { return b.inFluentBit("raw.conf", klogtrace(host.Plugin, options...)) }
	stockFile := fluentbit.Output("file", "path", "DIR", "file", outName, "format", "plain")
	unparsed, null := b.inFluentBit("raw.conf", stockFile), b.inFluentBit("raw.conf", fluentbit.Output("null"))
	toElasticsearch := []string{"sink", "elasticsearch", "url", b.target.URL}
	audit, cri, traces, tenfold := logSpec{audit: true}, logSpec{cri: true}, logSpec{onlyTraces: true}, logSpec{tenfold: true}

	file := group{
		{name: "unparsed to null", expect: notCounted, run: null},
		{name: "unparsed to file", expect: everyLine, run: unparsed},
		{name: "klogtrace to file", run: ours(toFile)},
		{name: "klogtrace to file, traces and stalls", expect: everySlowEntry, run: ours(toFile, []string{"kinds", "trace,stall"})},
		{name: "regex to file", long: true, expect: noFewerEntries, run: b.inFluentBit("regex.conf", stockFile)},
		{name: "Lua to file", long: true, expect: noFewerEntries, run: b.inFluentBit("lua.conf", stockFile)},
		{name: "collector to file", long: true, build: buildCollector, run: inCollector},
	}
	loki := group{
		{name: "klogtrace to Loki", run: ours(b.toLoki())},
		{name: "klogtrace to Loki, queue and metrics", run: ours(b.toLoki(), queueAndMetrics)},
		{name: "conf/loki.conf", run: b.withShippedOutput},
		{name: "conf/input.conf, unparsed to Loki", expect: everyLine, run: b.withShippedInput},
		{name: "Lua to Loki", long: true, expect: noFewerEntries, run: b.inFluentBit("lua.conf", b.stock("loki"))},
	}
	elasticsearch := group{
		{name: "klogtrace to Elasticsearch", run: ours(toElasticsearch)},
		{name: "Lua to Elasticsearch", long: true, expect: noFewerEntries,
			run: b.inFluentBit("lua.conf", b.stock("es", "suppress_type_name", "on", "buffer_size", "false"))},
	}
	if *against != "" {
		other := func(name string, options []string) *pipeline {
			return &pipeline{name: otherBuild + name, run: b.inFluentBit("raw.conf", klogtrace(filepath.Join(*against, "out_klogtrace.so"), options))}
		}
		file = append(file, other("klogtrace to file", toFile))
		loki = append(loki, other("klogtrace to Loki", b.toLoki()))
		elasticsearch = append(elasticsearch, other("klogtrace to Elasticsearch", toElasticsearch))
	}
	return []group{file, loki, elasticsearch, {
		{name: "audit, unparsed to null", log: audit, expect: notCounted, run: null},
		{name: "audit, JSON parser to file", log: audit, run: b.inFluentBit("audit.conf", stockFile)},
		{name: "audit, klogtrace to file", log: audit, run: ours(toFile)},
		{name: "audit, JSON parser and grep", log: audit, expect: everySlowEntry, run: b.inFluentBit("audit-grep.conf", stockFile)},
		{name: "audit, klogtrace keeping slow and failed", log: audit, expect: everySlowEntry, run: ours(toFile, []string{"audit_keep", "slow,failed"})},
	}, {
		{name: "audit, conf/loki.conf", log: audit, run: b.withShippedOutput},
		{name: "audit, conf/input.conf, unparsed to Loki", log: audit, expect: everyLine, run: b.withShippedInput},
	}, {
		{name: "CRI with metadata, unparsed to file", log: cri, long: true, expect: everyLine, run: b.inFluentBit("kubernetes.conf", stockFile)},
		{name: "CRI with metadata, klogtrace to file", log: cri, long: true, run: b.inFluentBit("kubernetes.conf", klogtrace(host.Plugin, toFile))},
	}, {
		{name: "all traces, unparsed to file", log: traces, long: true, expect: everyLine, run: unparsed},
		{name: "all traces, klogtrace to file", log: traces, long: true, run: ours(toFile)},
	}, {
		{name: tenTimes + "unparsed to file", log: tenfold, long: true, expect: everyLine, run: unparsed},
		{name: tenTimes + "klogtrace to file", log: tenfold, long: true, run: ours(toFile)},
		{name: tenTimes + "conf/loki.conf", log: tenfold, long: true, run: b.withShippedOutput},
	}}
}

func (b *bench) inFluentBit(config string, output []string) runner {
	return func(log, dir string) (*exec.Cmd, error) {
		cmd := b.fluentBitCommand(config, output, log, dir)
		return cmd, runQuietly(cmd)
	}
}

func (b *bench) fluentBitCommand(config string, output []string, log, dir string) *exec.Cmd {
	args := []string{"-c", baseline(config)}
	for _, arg := range output {
		args = append(args, strings.ReplaceAll(arg, "DIR", dir))
	}
	cmd := exec.Command(string(b.fluentBit), args...)
	// 3.2 does not know the defaults that the configs give these.
	cmd.Env = append(os.Environ(), "IN="+log, "CHUNK=128k", "BATCH=1M", "EOF_EXIT=On", "META="+baseline(""))
	return cmd
}

func baseline(name string) string { return testlog.Root("test", "bench", "baseline", name) }

// withShippedOutput runs conf/loki.conf, but unpaced.
func (b *bench) withShippedOutput(log, dir string) (*exec.Cmd, error) {
	config := testlog.ReadRoot("conf/loki.conf")
	for option := range slices.Chunk(unpaced, 2) {
		config += "    " + strings.Join(option, " ") + "\n"
	}
	return b.runShipped(config, nil, log, dir)
}

// withShippedInput is the same with Fluent Bit's own output for Loki.
func (b *bench) withShippedInput(log, dir string) (*exec.Cmd, error) {
	return b.runShipped("@INCLUDE input.conf\n", b.stock("loki"), log, dir)
}

// runShipped runs a config beside the shipped ones, whose input is made to end with the log.
func (b *bench) runShipped(config string, args []string, log, dir string) (*exec.Cmd, error) {
	if err := fluentbit.Install(dir); err != nil {
		return nil, err
	}
	input := testlog.ReadRoot("conf/input.conf") + "    Exit_On_Eof On\n"
	service := testlog.ReadRoot("conf/service.conf") + "    Grace 30\n"
	for name, content := range map[string]string{"input.conf": input, "service.conf": service, "bench.conf": config} {
		if err := os.WriteFile(filepath.Join(dir, "conf", name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(string(b.fluentBit), append([]string{"-c", "conf/bench.conf"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "KLOGTRACE_LOG="+log, "KLOGTRACE_URL="+b.target.URL)
	return cmd, runQuietly(cmd)
}

func runQuietly(cmd *exec.Cmd) error {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return nil
}

// hostGroup stands in for the others where there is no Fluent Bit.
func (b *bench) hostGroup() group {
	inHost := func(options ...string) runner {
		return func(log, dir string) (*exec.Cmd, error) {
			h, err := host.Start(nil, nil)
			if err != nil {
				return nil, err
			}
			text, err := os.ReadFile(log)
			if err != nil {
				return nil, err
			}
			chunks := testlog.Chunks(strings.Split(string(text), "\n"), 12_000)
			return h.Cmd, h.Run("apiserver", chunks, append(options, "path", filepath.Join(dir, outName))...)
		}
	}
	return group{
		{name: "test host to file", run: inHost("sink", "file")},
		{name: "test host to Loki", run: inHost(b.toLoki()...)},
		{name: "test host to Elasticsearch", run: inHost("sink", "elasticsearch", "url", b.target.URL)},
	}
}
