package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/report/page"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// A report holds little and makes much garbage, so rarer collections save a tenth of its CPU.
// Near a soft limit the collector works harder again. What a report holds is bounded below these.
const (
	heapGrowthPercent      = 300
	softMemoryLimit        = 200 << 20
	softMemoryLimitForPage = 330 << 20
)

func (c *console) reportCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:   "report [--json | --markdown] [--html PAGE] [FLAGS] [FILE…]",
		Short: "Say what went wrong with the control plane",
		Long:  "Says what went wrong with the control plane, from any mix of its logs. " + aboutFiles,
		Example: `  klogtrace report must-gather.tar.gz
  klogtrace report --from loki --url http://loki:3100 --since 12h
  klogtrace report --html report.html kube-apiserver.log audit.log etcd.log`,
	}, config.ReadingGroup, config.DiagnosisGroup)
	cl.input.forReport = true
	cl.addStoreFlags()
	flags := addReportFlags(cl)
	return cl.runs(func(cfg *config.Config, in *sources) error { return c.report(cfg, in, flags) })
}

func (c *console) report(cfg *config.Config, in *sources, flags *reportFlags) error {
	var err error
	if flags.options.Rules, err = rules.Load(cfg.RulesFile); err != nil {
		return err
	}
	if err := flags.complete(cfg, in, time.Now()); err != nil {
		return usageError{err}
	}
	if err := checkPageName(flags.page, in.files); err != nil {
		return err
	}
	if file, ok := c.stdout.(*os.File); ok {
		flags.options.Width, _, _ = term.GetSize(int(file.Fd())) // it fails for all but a terminal
	}
	// The page quotes each request's lines, unless those would bring back a key that was dropped.
	if flags.page != "" && cfg.Dropped == nil {
		cfg.KeepRaw = true
	}
	tuneGarbageCollection(flags.page != "")
	collector := report.NewCollector(flags.options)
	unread, err := c.collect(cfg, in, flags, collector)
	if err != nil {
		return quietIfClosed(err)
	}
	result, err := collector.Report(in.gaps...)
	if err != nil {
		return err
	}
	if flags.options.Incident != "" && result.AskedIncident() == nil {
		return fmt.Errorf("--incident: these logs have no incident %q; they have %d, which the report numbers from 1", flags.options.Incident, len(result.Incidents))
	}
	if unread == 0 || result.ReadAnything() {
		if err := c.writeReport(result, flags, in.files); err != nil {
			return err
		}
	}
	if name := flags.failure(result, unread > 0); name != "" {
		c.say("failing on %s", name)
		return errFailedOn
	}
	return failIf(unread > 0 || result.Request != nil && len(result.Request.Entries) == 0)
}

func tuneGarbageCollection(forPage bool) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowthPercent)
	}
	switch {
	case os.Getenv("GOMEMLIMIT") != "":
	case forPage:
		debug.SetMemoryLimit(softMemoryLimitForPage)
	default:
		debug.SetMemoryLimit(softMemoryLimit)
	}
}

// collect reads the input to its end, or until Ctrl-C.
func (c *console) collect(cfg *config.Config, in *sources, flags *reportFlags, collector *report.Collector) (unread int, err error) {
	interrupted, release := untilInterrupt()
	defer release()
	in.follow = flags.follow
	in.stop = interrupted
	if !flags.follow {
		return c.readFiles(cfg, in, collector)
	}
	live := c.stdout
	if flags.markdown {
		live = c.stderr // so that standard output is one document
	}
	follower := report.NewFollower(collector, live, flags.json, time.Now)
	if unread, err = c.readFiles(cfg, in, follower); err != nil {
		return unread, err
	}
	if err := follower.Flush(); err != nil {
		return unread, err
	}
	if !flags.json {
		_, err = fmt.Fprintln(live)
	}
	return unread, err
}

func (c *console) writeReport(result *report.Report, flags *reportFlags, files []string) error {
	if flags.page != "" {
		if err := writePage(flags.page, result, titleOf(files, flags.options.HidesNames)); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		c.say("wrote %s", flags.page)
	}
	switch {
	case flags.json:
		return quietIfClosed(c.writeJSON(result, flags.follow))
	case flags.markdown:
		return quietIfClosed(result.WriteMarkdown(c.stdout))
	}
	return quietIfClosed(result.WriteText(c.stdout))
}

// checkPageName catches "--html api.log", which would overwrite the log.
func checkPageName(path string, files []string) error {
	target, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // nothing is there to overwrite
	}
	isLog := strings.Contains(filepath.Base(path), ".log") && !strings.HasSuffix(path, ".html")
	for _, name := range files {
		if info, err := os.Stat(name); err == nil && os.SameFile(info, target) {
			isLog = true
		}
	}
	if isLog {
		return usageError{fmt.Errorf("--html %s would overwrite a log; use --html report.html %[1]s", path)}
	}
	return nil
}

func titleOf(files []string, hidesNames bool) string {
	switch {
	case hidesNames:
		return "redacted logs"
	case len(files) > 1:
		return fmt.Sprintf("%s and %d more", filepath.Base(files[0]), len(files)-1)
	}
	return filepath.Base(files[0])
}

func writePage(path string, result *report.Report, title string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(page.Write(file, result, title), file.Close())
}

// writeJSON writes one line if the report ends a stream of JSON lines.
func (c *console) writeJSON(result *report.Report, isOneLine bool) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	if !isOneLine {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(result); err != nil {
		return err
	}
	_, err := io.WriteString(c.stdout, terminal.SafeJSON(encoded.String()))
	return err
}
