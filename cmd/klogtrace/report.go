package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/spf13/cobra"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// softMemoryLimit makes the garbage collector work harder near it, and not let the heap
// double. What a report holds is bounded well below it, unless it is for a page.
const softMemoryLimit = 200 << 20

func (c *console) reportCommand() *cobra.Command {
	cl := newCommandLine(&cobra.Command{
		Use:   "report [--json | --markdown] [--html PAGE] [FLAGS] [FILE…]",
		Short: "Say what went wrong with the control plane",
		Long:  "Says what went wrong with the control plane, from any mix of its logs. " + aboutFiles,
		Example: `  klogtrace report must-gather.tar.gz
  klogtrace report --from loki --url http://loki:3100 --since 12h
  klogtrace report --html report.html kube-apiserver.log audit.log etcd.log`,
	}, config.ReadingGroup)
	cl.input.forReport = true
	cl.addStoreFlags()
	flags := addReportFlags(cl)
	return cl.runs(func(cfg *config.Config, in *sources) error { return c.report(cfg, in, flags) })
}

func (c *console) report(cfg *config.Config, in *sources, flags *reportFlags) error {
	if err := flags.complete(time.Now()); err != nil {
		return usageError{err}
	}
	if err := checkPageName(flags.page, in.files); err != nil {
		return err
	}
	flags.options.LeaseDeadline = cfg.Parser.LeaseDeadline
	if file, ok := c.stdout.(*os.File); ok {
		flags.options.Width, _, _ = term.GetSize(int(file.Fd())) // it fails for all but a terminal
	}
	// The page quotes each request's lines, unless those would bring back a key that was dropped.
	if flags.page != "" && cfg.Dropped == nil {
		cfg.KeepRaw = true
	}
	if flags.page == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	collector := report.NewCollector(flags.options)
	unread, err := c.collect(cfg, in, flags, collector)
	if err != nil {
		return quietIfClosed(err)
	}
	result := collector.Report(in.gaps...)
	if unread == 0 || result.ReadAnything() {
		if err := c.writeReport(result, flags, in.files); err != nil {
			return err
		}
	}
	if name := flags.failure(result, unread > 0 || len(in.gaps) > 0); name != "" {
		c.say("failing on %s", name)
		return errFailedOn
	}
	return failIf(unread > 0 || result.Request != nil && len(result.Request.Entries) == 0)
}

// collect reads the input to its end, or until Ctrl-C.
func (c *console) collect(cfg *config.Config, in *sources, flags *reportFlags, collector *report.Collector) (unread int, err error) {
	interrupted, release := signal.NotifyContext(context.Background(), os.Interrupt)
	defer release()
	context.AfterFunc(interrupted, release) // a second Ctrl-C ends the program at once
	in.since = flags.since
	in.until = flags.until
	in.follow = flags.follow
	in.stop = interrupted
	if !flags.follow {
		return c.readFiles(cfg, in, collector)
	}
	live := c.stdout
	if flags.json || flags.markdown {
		live = c.stderr // so that standard output is one document
	}
	follower := report.NewFollower(collector, live, time.Now)
	if unread, err = c.readFiles(cfg, in, follower); err != nil {
		return unread, err
	}
	if err := follower.Flush(); err != nil {
		return unread, err
	}
	_, err = fmt.Fprintln(live)
	return unread, err
}

func (c *console) writeReport(result *report.Report, flags *reportFlags, files []string) error {
	if flags.page != "" {
		if err := writePage(flags.page, result, files); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		c.say("wrote %s", flags.page)
	}
	switch {
	case flags.json:
		return quietIfClosed(c.writeJSON(result))
	case flags.markdown:
		return quietIfClosed(result.WriteMarkdown(c.stdout))
	}
	return quietIfClosed(result.WriteText(c.stdout))
}

// checkPageName catches "--html api.log", which would overwrite the log.
func checkPageName(page string, files []string) error {
	target, err := os.Stat(page)
	if err != nil {
		return nil //nolint:nilerr // nothing is there to overwrite
	}
	isLog := strings.Contains(filepath.Base(page), ".log") && !strings.HasSuffix(page, ".html")
	for _, name := range files {
		if info, err := os.Stat(name); err == nil && os.SameFile(info, target) {
			isLog = true
		}
	}
	if isLog {
		return usageError{fmt.Errorf("--html %s would overwrite a log; use --html report.html %[1]s", page)}
	}
	return nil
}

func writePage(path string, result *report.Report, files []string) error {
	title := filepath.Base(files[0])
	if len(files) > 1 {
		title += fmt.Sprintf(" and %d more", len(files)-1)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(result.WriteHTML(file, title), file.Close())
}

func (c *console) writeJSON(result *report.Report) error {
	encoded, err := json.MarshalIndent(result, "", "  ")
	if err == nil {
		_, err = fmt.Fprintln(c.stdout, terminal.SafeJSON(string(encoded)))
	}
	return err
}
