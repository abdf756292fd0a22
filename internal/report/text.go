package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/terminal"
)

const (
	rowsShown = 10
	barWidth  = 30
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	writeFindings(&out, r.Summary, r.options.Width)
	switch {
	case r.Request == nil:
		r.writeFigures(&out)
	case r.Request.Trace != nil:
		out.WriteString("\n")
		writeWaterfall(&out, r.Request.Trace)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// writeFindings names a topic once for all its lines.
func writeFindings(out *strings.Builder, lines []Finding, width int) {
	const labelWidth = 12
	for i, f := range lines {
		label := f.Topic + ":"
		if i > 0 && lines[i-1].Topic == f.Topic {
			label = ""
		}
		for _, line := range wrap(terminal.Safe(f.Text), width-labelWidth) {
			fmt.Fprintf(out, "%-*s%s\n", labelWidth, label, line)
			label = ""
		}
	}
}

// wrap breaks a text at spaces, and indents all lines but the first. It does nothing if the width is too small to read.
func wrap(text string, width int) (lines []string) {
	const narrowest = 40
	if width < narrowest {
		return []string{text}
	}
	words := strings.Split(text, " ")
	line := words[0]
	for _, word := range words[1:] {
		if utf8.RuneCountInString(line+" "+word) > width {
			lines = append(lines, line)
			line = " "
		}
		line += " " + word
	}
	return append(lines, line)
}

func (r *Report) writeFigures(out *strings.Builder) {
	for _, t := range r.leadingTables() {
		writeTable(out, t, r.shownRows(t))
	}
	if r.Timeline != nil {
		title, lines := r.drawTimeline()
		fmt.Fprintf(out, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
	}
	for _, t := range r.detailTables() {
		writeTable(out, t, r.shownRows(t))
	}
	if len(r.Slowest) > 0 {
		out.WriteString("\nSlowest requests and traces\n")
	}
	for _, t := range r.Slowest {
		writeWaterfall(out, t)
	}
}

func writeTable(out *strings.Builder, t table, rows [][]cell) {
	fmt.Fprintf(out, "\n%s\n  %s\n", t.Title, strings.Join(alignedRows(t, rows), "\n  "))
	if more := t.Total - len(rows); more > 0 {
		fmt.Fprintf(out, "  … and %d more\n", more)
	}
}

// alignedRows returns the headings of a table and some of its rows, in columns.
func alignedRows(t table, rows [][]cell) []string {
	lines := make([]string, 1+len(rows))
	for column, heading := range t.Columns {
		texts, width := []string{heading}, len(heading)
		for _, row := range rows {
			texts = append(texts, terminal.Safe(row[column].Text))
			width = max(width, utf8.RuneCountInString(texts[len(texts)-1]))
		}
		if rows[0][column].Number == nil {
			width = -width
		}
		for i := range lines {
			lines[i] += fmt.Sprintf("%*s  ", width, texts[i])
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}

func writeWaterfall(out *strings.Builder, t *Trace) {
	title := strings.TrimSpace(t.Action + " " + t.Object)
	if t.Client != "" {
		title += " by " + t.Client
	}
	title += fmt.Sprintf(" (%s) at %s%s", strings.TrimSpace(t.Cause+" "+t.Webhook), t.Start.Format(time.TimeOnly), onServer(t.Server))
	if t.Number != "" {
		title += ", Trace[" + t.Number + "]"
	}
	if t.AuditID != "" {
		title += ", audit id " + t.AuditID
	}
	fmt.Fprintf(out, "  %s %7v  %s\n", strings.Repeat("━", barWidth), t.Duration, terminal.Safe(title))
	column := func(at Millis) int {
		return min(max(int(barWidth*float64(at)/float64(max(t.Duration, 1))+0.5), 0), barWidth)
	}
	for _, step := range t.Steps {
		from, to, mark := min(column(step.Offset), barWidth-1), column(step.Offset+step.Duration), "█"
		if to <= from {
			to, mark = from+1, "▏"
		}
		bar := strings.Repeat(" ", from) + strings.Repeat(mark, to-from) + strings.Repeat(" ", barWidth-to)
		fmt.Fprintf(out, "  %s %7v  %s%s\n", bar, step.Duration, strings.Repeat("  ", step.Depth+1), terminal.Safe(step.Name))
	}
}
