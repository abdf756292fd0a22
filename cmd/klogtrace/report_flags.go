package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// The values of --fail-on that are neither causes nor severities.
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
	compare                string
	failOn                 []string
	options                report.Options
}

func addReportFlags(cl *commandLine) *reportFlags {
	f := new(reportFlags)
	cl.StringVar(&f.options.Incident, "incident", "", "Tell the incident with this `number` or id in full")
	cl.BoolVar(&f.options.Tables, "tables", false, "Add every incident, a timeline, and the tables of requests, errors, changes, load and deprecated APIs")
	cl.BoolVar(&f.json, "json", false, "Print the incidents and figures as JSON")
	cl.BoolVar(&f.markdown, "markdown", false, "Print the facts of a post-mortem as Markdown")
	cl.StringVar(&f.page, "html", "", "Also write one self-contained `page`, with a timeline and every trace")
	cl.BoolVar(&f.follow, "follow", false, "Print incidents and the requests that they hurt as they happen, and the report on Ctrl-C")
	cl.StringVar(&f.compare, "compare", "", "Set the rates before and after this `time` side by side")
	cl.StringVar(&f.options.AuditID, "audit-id", "", "Show all that the logs say of the request with this `id`")
	cl.IntVar(&f.options.Top, "top", report.DefaultTop, "Show this `number` of rows in each table")
	cl.Func("fail-on", "Exit with status 3 on any of this `list`: incident (above a notice), a severity such as outage, a cause such as etcd_disk, or unreadable", f.addFailOn)
	cl.completeWith("fail-on", failOnWords()...)
	cl.addNarrowingFlags(&f.options.Scope)
	return f
}

func failOnWords() []string {
	words := []string{onIncident, onUnreadable, string(diagnose.Notice), string(diagnose.Degraded), string(diagnose.Outage)}
	for _, cause := range diagnose.Causes() {
		words = append(words, string(cause))
	}
	return words
}

func (f *reportFlags) addFailOn(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		f.failOn = append(f.failOn, strings.TrimSpace(name))
	}
	return nil
}

// checkFailOn also admits the causes of the user's own rules.
func (f *reportFlags) checkFailOn() error {
	known := failOnWords()
	for _, signature := range f.options.Rules.Signatures() {
		known = append(known, string(signature.Cause))
	}
	for _, name := range f.failOn {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--fail-on: %q is none of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// complete checks the flags, and reads their times into the options.
func (f *reportFlags) complete(cfg *config.Config, in *sources, now time.Time) (err error) {
	switch {
	case f.json && f.markdown:
		return errors.New("give --json or --markdown, not both")
	case f.options.Incident != "" && f.options.AuditID != "":
		return errors.New("give --incident or --audit-id, not both")
	case f.options.Top < 1:
		return errors.New("--top must be at least 1")
	}
	f.options.ForPage = f.page != ""
	f.options.OnlySentences = !f.json && !f.markdown && !f.options.Tables && !f.options.ForPage && f.options.AuditID == ""
	f.options.LeaseDeadline = cfg.Parser.LeaseDeadline
	f.options.HidesNames = cfg.Redaction.Names || cfg.Redaction.IPs
	if err := completeScope(&f.options.Scope, cfg, in, now); err != nil {
		return err
	}
	if f.options.Compare, err = timerange.From(f.compare, now); err != nil {
		return fmt.Errorf("--compare: %w", err)
	}
	return f.checkFailOn()
}

// failure returns the first value of --fail-on that holds, or "".
func (f *reportFlags) failure(result *report.Report, lacksInput bool) string {
	for _, name := range f.failOn {
		if holds(name, result, lacksInput) {
			return name
		}
	}
	return ""
}

func holds(name string, result *report.Report, lacksInput bool) bool {
	switch severity := diagnose.Severity(name); {
	case name == onUnreadable:
		return lacksInput || len(result.MissingInput) > 0 || !result.UnderstoodAnything()
	case name == onIncident:
		return result.HasSeverity(diagnose.Degraded)
	case severity.Rank() > 0:
		return result.HasSeverity(severity)
	}
	return result.HasCause(diagnose.Cause(name))
}
