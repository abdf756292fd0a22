package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/terminal"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	// screenLines is the most that the report takes, unless more is asked for.
	screenLines = 60
	barWidth    = 30
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	var out strings.Builder
	switch {
	case r.Request != nil:
		out.WriteString(r.textOf(r.Summary))
	case r.AskedIncident() != nil:
		out.WriteString(r.textOf(r.Lead(), r.Story(r.AskedIncident(), true)))
	case r.options.Tables:
		out.WriteString(r.textOf(r.Lead(), r.worstStory(), r.Overview()))
	default:
		out.WriteString(r.oneScreen())
	}
	for _, t := range r.comparisonTables() {
		writeTable(&out, t, r.shownRows(t))
	}
	if r.options.Tables {
		r.writeFigures(&out)
	}
	if r.Request != nil && r.Request.Trace != nil {
		out.WriteString("\n")
		writeWaterfall(&out, r.Request.Trace)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// screenLayouts go from the fullest to the most sparing. Each cluster's line is the last thing to go.
var screenLayouts = []struct{ leadLines, linesOfTopic, rows int }{{20, 5, 10}, {20, 3, 10}, {20, 2, 5}, {20, 1, 1}, {12, 1, 1}, {8, 1, 1}, {4, 1, 1}}

// oneScreen takes the first layout that fits, and gives the other roots what room is left.
// Where all are notices, sentences take the place of their table.
func (r *Report) oneScreen() string {
	const noticeRows, linesAroundRows = 5, 4
	roots, notices := r.otherRoots(), summary(nil)
	if !r.HasSeverity(diagnose.Degraded) {
		roots, notices = nil, r.otherNotices()
	}
	var head, foot string
	var room int
	for _, layout := range screenLayouts {
		head = r.textOf(atMost(layout.leadLines, r.Lead()), atMost(layout.linesOfTopic, r.worstStory()), atMost(layout.linesOfTopic, notices))
		foot = r.textOf(slices.Concat(r.scatteredInBrief(), atMost(layout.linesOfTopic, r.Overview()), r.whereIsMore()))
		room = screenLines - strings.Count(head+"\n"+foot, "\n") - linesAroundRows
		if room >= min(len(roots), layout.rows) {
			break
		}
	}
	var out strings.Builder
	out.WriteString(head)
	if len(roots) > 0 {
		aboveNotice := len(only(roots, func(inc *diagnose.Incident) bool { return inc.Severity != diagnose.Notice }))
		t := r.incidentTable("Other incidents, worst first", roots)
		writeTable(&out, t, t.Rows[:max(min(len(roots), room, aboveNotice+noticeRows), 1)])
	}
	if foot != "" {
		out.WriteString("\n" + foot)
	}
	return out.String()
}

func (r *Report) whereIsMore() []SummaryLine {
	switch {
	case len(r.Incidents) > 0:
		return []SummaryLine{{"More", "--incident N tells one in full, --tables adds the tables, and --html FILE writes a page."}}
	case r.isEmpty():
		return nil
	}
	return []SummaryLine{{"More", "--tables adds the tables, and --html FILE writes a page."}}
}

// atMost keeps so many lines of each topic, and counts the rest at the end of the last.
func atMost(most int, lines []SummaryLine) (kept []SummaryLine) {
	for len(lines) > 0 {
		end := 1
		for end < len(lines) && lines[end].Topic == lines[0].Topic {
			end++
		}
		shown := min(end, most)
		rest := fmt.Sprintf(" (… and %d more)", end-shown)
		if lines[0].Topic == TopicNext {
			shown = 1 // part of a manifest is of no use
			rest = " (--incident 1 prints it)"
		}
		kept = append(kept, lines[:shown]...)
		if shown < end {
			kept[len(kept)-1].Text += rest
		}
		lines = lines[end:]
	}
	return kept
}

// textOf puts a blank line between the parts, and names a topic once for all its lines.
func (r *Report) textOf(parts ...[]SummaryLine) string {
	const labelWidth = 13
	var out strings.Builder
	for _, lines := range parts {
		if len(lines) > 0 && out.Len() > 0 {
			out.WriteString("\n")
		}
		for i, line := range lines {
			label := line.Topic + ":"
			if i > 0 && lines[i-1].Topic == line.Topic {
				label = ""
			}
			for _, piece := range wrap(terminal.Safe(line.Text), r.options.Width-labelWidth) {
				fmt.Fprintf(&out, "%-*s%s\n", labelWidth, label, piece)
				label = ""
			}
		}
	}
	return out.String()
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
	for _, t := range withRows(r.incidentTable("Incidents, worst first", r.Incidents)) {
		writeTable(out, t, t.Rows)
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

func writeTable(out *strings.Builder, t Table, rows [][]Cell) {
	fmt.Fprintf(out, "\n%s\n  %s\n", t.Title, strings.Join(alignedRows(t, rows), "\n  "))
	if more := t.Total - len(rows); more > 0 {
		fmt.Fprintf(out, "  … and %d more\n", more)
	}
}

// alignedRows returns the headings of a table and some of its rows, in columns.
func alignedRows(t Table, rows [][]Cell) []string {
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
	if t.Class != parser.ClassUnknown {
		title += " (" + strings.TrimSpace(classWords[t.Class]+" "+t.Webhook) + ")"
	}
	title += " at " + t.Start.Format(time.TimeOnly) + onServer(t.Server)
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
	if len(t.Steps) > 0 {
		fmt.Fprintf(out, "  %*s  %s\n", barWidth+8, "", terminal.Safe(t.TimeWent))
	}
}
