package page

import (
	"fmt"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// words are the parts of the page that need no script.
type words struct {
	Health   diagnose.Health
	Headline string
	// Lead is each cluster's health and what input is missing. Worst is the worst incident, for a reader without JavaScript.
	Lead, Worst []report.SummaryLine
	// Totals is the whole of the logs in brief, and Notes is what they could not show.
	Totals, Notes []report.SummaryLine
	// Contents says what someone who is given the page learns of the logs.
	Contents []report.SummaryLine
}

func wordsOf(r *report.Report, d *data) words {
	w := words{Health: r.Health, Headline: terminal.Safe(r.HealthDetail()), Lead: safeLines(r.Lead()), Contents: contentsOf(r, d)}
	if len(r.Clusters) < 2 {
		w.Lead = w.Lead[1:] // the heading says it
	}
	if len(r.Incidents) > 0 {
		w.Worst = safeLines(r.Story(r.Incidents[0], false))
	}
	if r.Request != nil && r.Request.Request == nil {
		w.Lead = append(w.Lead, report.SummaryLine{Topic: "Request", Text: d.WhyAbsent})
	}
	for _, line := range safeLines(r.Overview()) {
		if line.Topic == report.TopicNotSeen {
			w.Notes = append(w.Notes, line)
		} else {
			w.Totals = append(w.Totals, line)
		}
	}
	return w
}

func safeLines(lines []report.SummaryLine) []report.SummaryLine {
	safe := slices.Clone(lines)
	for i := range safe {
		safe[i].Text = terminal.Safe(safe[i].Text)
	}
	return safe
}

func contentsOf(r *report.Report, d *data) (lines []report.SummaryLine) {
	add := func(applies bool, topic, format string, args ...any) {
		if applies {
			lines = append(lines, report.SummaryLine{Topic: topic, Text: fmt.Sprintf(format, args...)})
		}
	}
	rows, quoted := len(d.requests), "all of them"
	if d.quoted < rows {
		quoted = fmt.Sprintf("%d of them, and a summary of the rest", d.quoted)
	}
	add(rows > 0, "Requests", "The URL, user, address, User-Agent and audit id, as far as the logs give them, "+
		"of the slow and failed requests and the traces of other work: %d in all.", rows)
	add(rows > 0, "Their text", "The whole log lines of %s. An audit record names its user's groups too.", quoted)
	add(len(r.Kept.Lines)+len(r.UnrecognisedErrors) > 0, "Other lines", "The messages of lines about errors and waits: %d in all.", len(r.Kept.Lines)+len(r.UnrecognisedErrors))
	add(len(r.Changes) > 0, "Changes", "What was started, stopped, added or removed, and by which user.")
	add(r.Audit != nil, "Totals", "The names of the busiest users and resources in the audit log, with their counts.")
	add(true, "Not in it", "The rest of the logs, and the body of any request or response. The page loads nothing and sends nothing.")
	add(true, "To hold less", "Make it again with --redact all, or narrow it with --since, --until or --namespace.")
	return lines
}
