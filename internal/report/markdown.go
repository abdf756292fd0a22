package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/klogtrace/klogtrace/internal/terminal"
)

// WriteMarkdown writes the facts of a post-mortem.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	out.WriteString("# Control plane report\n\n")
	if r.Request == nil && r.AskedIncident() == nil {
		r.writeSections(&out)
	} else {
		writeList(&out, r.Summary)
	}
	if r.Request != nil && r.Request.Trace != nil {
		writeWaterfalls(&out, "Steps", r.Request.Trace)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r *Report) writeSections(out *strings.Builder) {
	out.WriteString(markdownText(strings.Join(r.abstract(), " ")) + "\n\n")
	writeList(out, append(r.Lead(), r.Overview()...))
	for _, t := range withRows(r.incidentTable("Incidents, worst first", r.Incidents)) {
		writeMarkdownTable(out, t, t.Rows)
	}
	for i, inc := range r.Incidents[:min(len(r.Incidents), r.options.Top)] {
		fmt.Fprintf(out, "\n## Incident %d\n\n", i+1)
		writeList(out, r.Story(inc, true))
	}
	if r.Timeline != nil {
		title, lines := r.drawTimeline()
		writeCode(out, title, strings.Join(lines, "\n"))
	}
	for _, t := range append(r.comparisonTables(), r.detailTables()...) {
		writeMarkdownTable(out, t, r.shownRows(t))
	}
	if len(r.Slowest) > 0 {
		writeWaterfalls(out, "Slowest requests and traces", r.Slowest...)
	}
}

// writeList sets the later lines of advice as code, since they are a manifest.
func writeList(out *strings.Builder, lines []SummaryLine) {
	for i, line := range lines {
		if i == 0 || line.Topic != TopicNext || lines[i-1].Topic != TopicNext {
			fmt.Fprintf(out, "- **%s:** %s\n", line.Topic, markdownText(line.Text))
			continue
		}
		if lines[i-2].Topic != TopicNext {
			out.WriteString("\n")
		}
		fmt.Fprintf(out, "      %s\n", terminal.Safe(line.Text))
	}
}

func writeMarkdownTable(out *strings.Builder, t Table, rows [][]Cell) {
	fmt.Fprintf(out, "\n## %s\n\n| %s |\n|", t.Title, strings.Join(t.Columns, " | "))
	for _, c := range rows[0] {
		if c.Number == nil {
			out.WriteString("---|")
		} else {
			out.WriteString("--:|")
		}
	}
	for _, row := range rows {
		out.WriteString("\n|")
		for _, c := range row {
			out.WriteString(" " + markdownText(c.Text) + " |")
		}
	}
	out.WriteString("\n")
	if more := t.Total - len(rows); more > 0 {
		fmt.Fprintf(out, "\n… and %d more\n", more)
	}
}

func writeWaterfalls(out *strings.Builder, title string, traces ...*Trace) {
	var drawn strings.Builder
	for _, t := range traces {
		writeWaterfall(&drawn, t)
	}
	writeCode(out, title, strings.TrimSuffix(drawn.String(), "\n"))
}

// writeCode indents its lines. Unlike a fence, that is a block which no text can close.
func writeCode(out *strings.Builder, title, lines string) {
	fmt.Fprintf(out, "\n## %s\n\n    %s\n", title, strings.ReplaceAll(lines, "\n", "\n    "))
}

// markup matches what could start emphasis, code, a link, HTML, a formula, a mention or a new cell.
var markup = regexp.MustCompile("[\\\\`*_~\\[\\]<>&|$@#]|://|(?i)www\\.")

// markdownText makes log text show as itself in the middle of a line.
func markdownText(text string) string {
	return markup.ReplaceAllStringFunc(terminal.Safe(text), func(found string) string {
		if before, isHost := strings.CutSuffix(found, "."); isHost {
			return before + `\.`
		}
		return `\` + found
	})
}
