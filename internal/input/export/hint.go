package export

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An otherFormat is told by a sign in the start of a file. Its hint says what would help.
type otherFormat struct {
	sign *regexp.Regexp
	hint string
}

// wrappings hold a log, but only some of its lines can be read through them.
var wrappings = []otherFormat{
	{regexp.MustCompile(`(?m)^insertId: `), "the YAML of gcloud logging read; add --format json to that command"},
	{regexp.MustCompile(`^(events|results):\r?\n- |(?m:^RESULTS\t@)`), "the YAML or text of the AWS CLI; add --output json to that command"},
}

// otherFormats are files that people mistake for a log.
var otherFormats = []otherFormat{
	{regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`), "a web page, such as a login page saved in place of a download; download the log again"},
	{regexp.MustCompile(`^\s*\{\s*"summary":\s*\[\s*\{\s*"topic"`), "a report of klogtrace; name the logs or events that it was made from"},
	{regexp.MustCompile(`^\s*\{\s*"tables":`), "a reply of Azure's query API; use az monitor log-analytics query, or export CSV"},
	{regexp.MustCompile(`^\s*<\?xml`), "XML; save it as CSV or JSON"},
	{regexp.MustCompile(`(?m)^(apiVersion|kind): `), "a Kubernetes object in YAML; use kubectl logs in place of kubectl get"},
	{regexp.MustCompile(`(?m)^# (HELP|TYPE) `), "Prometheus metrics; klogtrace reads logs"},
	{regexp.MustCompile(`^\s*(Error from server|error: |Unable to connect)`), "an error of kubectl; mend that command first"},
	{regexp.MustCompile(`(?m)^\|\s*-{3}|^[-+|]{20}`), "a table drawn in text; export it as CSV or JSON"},
}

// Hint says what a file in which nothing is recognised looks like, and what would help.
func (f *Format) Hint() string {
	const wanted = "klog lines, audit records and etcd's log"
	if f.isEmpty && !f.Plain {
		return fmt.Sprintf("%v with no log lines; the query may have matched nothing", f)
	}
	if f.shapeName == eventsName {
		return fmt.Sprintf("%v that have been altered, or those of another program", f)
	}
	if f.shapeName != "" {
		return fmt.Sprintf("%v, but of another program; klogtrace knows %s", f, wanted)
	}
	if hint := cmp.Or(f.hintAmong(wrappings), f.hintAmong(otherFormats)); hint != "" {
		return hint
	}
	if strings.HasPrefix(strings.TrimSpace(f.sample), "{") || f.looksJSON {
		rows, err := f.firstRows()
		switch {
		case rows != nil:
			return "JSON with the keys " + adviceOnKeys(rows)
		case err != nil:
			return fmt.Sprintf("JSON, but %v", err)
		}
		return "JSON with no rows; the query may have matched nothing"
	}
	if rows := firstRowsOfTable(f.sample); rows != nil {
		return "CSV with the columns " + adviceOnKeys(rows)
	}
	if hasQuotedLines(f.sample) {
		return "CSV without a header; add one that names the column of the log line @message"
	}
	return fmt.Sprintf("the text of another program; klogtrace knows %s. If the newlines were lost, use --split-flattened on", wanted)
}

func (f *Format) hintAmong(formats []otherFormat) string {
	start := f.sample[:min(len(f.sample), 4096)]
	for _, other := range formats {
		if other.sign.MatchString(start) {
			return other.hint
		}
	}
	return ""
}

// adviceOnKeys lists the names in the first row, and gives the flag for the one that holds lines of a log.
func adviceOnKeys(rows []row) string {
	var keys []string
	for _, c := range rows[0].cells {
		keys = append(keys, strings.TrimSpace(c.name))
	}
	advice := fmt.Sprintf("%.200s; name the one that holds the log line with --text-key", strings.Join(keys, ", "))
	p := newProber()
	for _, r := range rows {
		if path := p.pathToLine(r); len(path) == 1 {
			return fmt.Sprintf("%s, probably %.100q", advice, path[0])
		} else if path != nil {
			return fmt.Sprintf(`%s, probably "\$%.100s['%.100s']"`, advice, path[0], strings.Join(path[1:], "']['"))
		}
	}
	return advice
}

// pathToLine returns the keys that lead to a line of a log, or nil.
func (p prober) pathToLine(r row) []string {
	for _, c := range r.cells {
		if p.look(c.text).isLine {
			return []string{strings.TrimSpace(c.name)}
		}
	}
	for _, c := range r.cells {
		for _, inner := range rowOfObject(c.text).cells {
			if p.look(inner.text).isLine {
				return []string{c.name, inner.name}
			}
		}
	}
	return nil
}

const rowsLookedAt = 6

// firstRows returns the first objects of JSON.
func (f *Format) firstRows() (rows []row, err error) {
	out := discard
	out.Record = func(rec *Record) {
		if len(rows) < rowsLookedAt && json.Valid([]byte(rec.Text)) {
			if r := rowOfObject(rec.Text); len(r.cells) > 0 {
				rows = append(rows, r)
			}
		}
	}
	err = NewDecoder(f.opts, out).readDocuments(strings.NewReader(f.sample))
	return rows, err
}

// IsWrapped reports whether a file that is read as plain lines looks like CSV or another wrapping.
// Some of its rows may pass for lines of a log, but never all.
func (f *Format) IsWrapped() bool {
	return f.Plain && (f.hintAmong(wrappings) != "" || firstRowsOfTable(f.sample) != nil || hasQuotedLines(f.sample))
}

// quotedLine matches a line of a log that is a quoted value of CSV.
//
//	2026-12-25 21:36:23,"Trace[1790419452]:  ---""Txn call completed"" 570ms",api
var quotedLine = regexp.MustCompile(`^(?:(?:"[^"]*"|[^"\[{]*)[,;\t|] ?)*"(?:Trace\[\d+\]: |[IWEF]\d{4} \d\d:|\{"")`)

// hasQuotedLines reports whether the start of a file is mostly what CSV makes of a log.
func hasQuotedLines(sample string) bool {
	const share = 4 // CSV quotes only the lines that need it
	lines := firstLines(sample)
	quoted := 0
	for _, line := range lines {
		if quotedLine.MatchString(line.text) {
			quoted++
		}
	}
	return quoted > 0 && quoted*share >= len(lines)
}

var columnName = regexp.MustCompile(`^\s*[\pL@_][\pL\pN@_./ \[\]()-]{0,63}$`)

// firstRowsOfTable returns nil unless the sample looks like a table with a header.
func firstRowsOfTable(sample string) []row {
	const mostTitleLines = 4
	lines := firstLines(sample)
	for _, fewestColumns := range []int{2, 1} {
		if fewestColumns == 1 && !hasQuotedLines(sample) {
			break
		}
		for _, line := range lines[:min(len(lines), mostTitleLines+1)] {
			for _, separator := range separators {
				if rows := newTable(line.text, separator).firstRows(sample[line.start:]); len(rows) > 0 && len(rows[0].cells) >= fewestColumns {
					return rows
				}
			}
		}
	}
	return nil
}

// firstRows returns nil unless the text starts with a header, and its rows have as many values.
func (t *table) firstRows(text string) (rows []row) {
	reader := t.newReader(strings.NewReader(text))
	reader.FieldsPerRecord = 0   // as many as the header has
	t.columns, _ = reader.Read() // what is no CSV has no columns
	if slices.ContainsFunc(t.columns, func(name string) bool { return !columnName.MatchString(name) }) {
		return nil
	}
	for len(rows) < rowsLookedAt {
		values, err := reader.Read()
		if errors.Is(err, csv.ErrFieldCount) {
			return nil
		} else if err != nil {
			break
		}
		rows = append(rows, t.rowOf(values))
	}
	return rows
}
