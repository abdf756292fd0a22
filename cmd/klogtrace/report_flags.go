package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// The values of --fail-on that are not causes.
const (
	onIncident   = "incident"
	onUnreadable = "unreadable"
)

// exitFailedOn lets a script tell what --fail-on names from a failure of the command.
const exitFailedOn = 3

// errFailedOn ends a report that found what --fail-on names.
var errFailedOn = fmt.Errorf("--fail-on: %w", errReported)

// reportFlags are the flags that only the report has.
type reportFlags struct {
	json, markdown, follow bool
	page                   string
	since, until, compare  string
	failOn                 []string
	options                report.Options
}

func addReportFlags(cl *commandLine) *reportFlags {
	f := new(reportFlags)
	scope := &f.options.Scope
	cl.BoolVar(&f.json, "json", false, "Print the incidents and figures as JSON")
	cl.BoolVar(&f.markdown, "markdown", false, "Print the facts of a post-mortem as Markdown")
	cl.StringVar(&f.page, "html", "", "Also write one self-contained `page`, with a timeline and every trace")
	cl.BoolVar(&f.follow, "follow", false, "Print slow requests and incidents as they happen, and the report on Ctrl-C")
	cl.StringVar(&f.since, "since", "", "Report from this `time` on: 2026-12-25T21:10:00Z, a clock in UTC (21:10), or a duration before now (90m, 2d)")
	cl.StringVar(&f.until, "until", "", "Report up to this `time`, written as for --since")
	cl.StringVar(&f.compare, "compare", "", "Set the rates before and after this `time` side by side")
	cl.StringVar(&scope.Server, "server", "", "Report on the servers whose name holds this `text`")
	cl.StringVar(&scope.Client, "client", "", "Report on the requests whose component or user holds this `text`, or that came from this address")
	cl.StringVar(&scope.Namespace, "namespace", "", "Report on the requests in the namespace with this `name`")
	cl.StringVar(&scope.Resource, "resource", "", "Report on the requests for the resource with this `name`, such as pods or pods/status")
	cl.StringVar(&f.options.AuditID, "audit-id", "", "Show all that the logs say of the request with this `id`")
	cl.IntVar(&f.options.Top, "top", 10, "Show this `number` of rows in each table")
	cl.Func("fail-on", "Exit with status 3 on any of this `list`: incident, unreadable, or causes such as etcd_disk", f.addFailOn)
	cl.completeWith("fail-on", failOnWords()...)
	return f
}

func failOnWords() []string {
	words := []string{onIncident, onUnreadable}
	for _, cause := range diagnose.Causes() {
		words = append(words, string(cause))
	}
	return words
}

func (f *reportFlags) addFailOn(list string) error {
	known := failOnWords()
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
		f.failOn = append(f.failOn, name)
	}
	return nil
}

// complete checks the flags, and reads their times into the options.
func (f *reportFlags) complete(now time.Time) (err error) {
	switch {
	case f.json && f.markdown:
		return errors.New("give --json or --markdown, not both")
	case f.options.Top < 1:
		return errors.New("--top must be at least 1")
	}
	f.options.ForPage = f.page != ""
	if f.options.Scope.Window, err = timerange.Parse(f.since, f.until, now); err != nil {
		return err
	}
	if f.options.Compare, err = timerange.From(f.compare, now); err != nil {
		return fmt.Errorf("--compare: %w", err)
	}
	return nil
}

// failure returns the first value of --fail-on that holds, or "".
func (f *reportFlags) failure(result *report.Report, lacksInput bool) string {
	for _, name := range f.failOn {
		unreadable := lacksInput || !result.UnderstoodAnything()
		if name == onIncident && len(result.Incidents) > 0 || name == onUnreadable && unreadable || result.HasIncident(diagnose.Cause(name)) {
			return name
		}
	}
	return ""
}
