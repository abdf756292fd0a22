package export

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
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
	{regexp.MustCompile(`(?m)(^` + quotedLine + `.*\n){2}`), "CSV whose header is missing or unknown; name the column of the log line @message"},
}

// quotedLine matches a line of a log that is a quoted value of CSV.
//
//	2026-12-25 21:36:23,"Trace[1790419452]:  ---""Txn call completed"" 570ms",api
const quotedLine = `(?:(?:"[^"\n]*"|[^"\[{\n]*)[,;\t|] ?)*"(?:Trace\[\d+\]: |[IWEF]\d{4} \d\d:|\{"")`

// damages are what an editor or a browser may have done to a log. Their signs hold from the first line on, which no client writes.
// Each starts with one ^, or regexp would try it at every byte of the sample.
var damages = []otherFormat{
	{regexp.MustCompile(`^[^\n]*\r[^\r\n][^\n]*$`), `has carriage returns in place of newlines; convert it with tr '\r' '\n'`},
	{regexp.MustCompile(`^\n?([^\x00]\x00){16}`), "is UTF-16 without a BOM; save it as UTF-8"},
	{regexp.MustCompile(`^(?:[^ ]*\xa0[^ ]*\xa0[^ ]*$|(?:[^IWEF].*\n){0,9}[IWEF]\d{4} [\d:.]{15} ?\xa0)`),
		`has no-break spaces, as text from a web page does; copy its raw form, or convert it with sed 's/\xc2\xa0/ /g'`},
}

// Damage returns the error for a text that cannot be read until it is mended, or nil.
func Damage(sample string) error {
	for _, damage := range damages {
		if damage.sign.MatchString(sample) {
			return errors.New(damage.hint)
		}
	}
	return nil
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
	if t := f.unknownTable(); t != nil {
		return "CSV with the columns " + adviceOnKeys(t.firstRows)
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
	return fmt.Sprintf("the text of another program; klogtrace knows %s. If the newlines were lost, use --split-flattened on", wanted)
}

func (f *Format) hintAmong(formats []otherFormat) string {
	start := f.sample[:min(len(f.sample), 8<<10)]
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
	p := newLineInspector()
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
func (p lineInspector) pathToLine(r row) []string {
	for _, c := range r.cells {
		if p.inspect(c.text).isLine {
			return []string{strings.TrimSpace(c.name)}
		}
	}
	for _, c := range r.cells {
		for _, inner := range rowOfObject(c.text).cells {
			if p.inspect(inner.text).isLine {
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

// IsPartlyUnderstood reports whether a file that is read as plain lines looks like CSV or another wrapping.
// Some of its rows may pass for lines of a log, but never all.
func (f *Format) IsPartlyUnderstood() bool {
	return f.Plain && (f.hintAmong(wrappings) != "" || f.unknownTable() != nil)
}

// unknownTable returns the table that the file starts with, perhaps below a title, or nil.
func (f *Format) unknownTable() *table {
	const mostTitleLines = 4
	d, lines := NewDecoder(f.opts, discard), firstLines(f.sample)
	for _, line := range lines[:min(len(lines), mostTitleLines+1)] {
		if t := d.tableAt(f.sample[line.start:]); t != nil && t.shape == nil {
			return t
		}
	}
	return nil
}
