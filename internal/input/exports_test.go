package input

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A loggedLine is a line of cp-2, with the time of the latest klog header.
type loggedLine struct {
	at   time.Time
	text string
}

func loggedLines() (lines []loggedLine) {
	var at time.Time
	for _, text := range testlog.Lines("exports/plain/kube-apiserver-cp-2.log") {
		if logged, err := time.Parse("2006 0102 15:04:05.000000", "2026 "+text[1:min(21, len(text))]); err == nil {
			at = logged
		}
		lines = append(lines, loggedLine{at, text})
	}
	return lines
}

func newestFirst(lines []loggedLine) []loggedLine {
	slices.Reverse(lines)
	return lines
}

func each(lines []loggedLine, separator string, format func(loggedLine) string) string {
	var rows []string
	for _, line := range lines {
		rows = append(rows, format(line))
	}
	return strings.Join(rows, separator)
}

func quoted(text string) string { return string(rawjson.AppendString(nil, text)) }

func csvLine(separator rune, values ...string) string {
	var line strings.Builder
	w := csv.NewWriter(&line)
	w.Comma = separator
	_ = w.Write(values)
	w.Flush()
	return line.String()
}

func insightsCSV(lines []loggedLine, separator rune, layout string) string {
	return csvLine(separator, "@timestamp", "@message", "@logStream") +
		each(lines, "", func(l loggedLine) string { return csvLine(separator, l.at.Format(layout), l.text, "api") })
}

const insightsTime = "2006-01-02 15:04:05.000"

func jsonRows(lines []loggedLine, separator, format, layout string) string {
	return each(lines, separator, func(l loggedLine) string {
		return strings.NewReplacer("REALTIME_TIME", "REALTIME_TIME", "TEXT", quoted(l.text), "TIME", l.at.Format(layout), "MICROS", fmt.Sprint(l.at.UnixMicro())).Replace(format)
	})
}

func TestTextOfTheAWSCLI(t *testing.T) {
	lines := loggedLines()
	text := func(l loggedLine) string { return l.text }
	for name, content := range map[string]string{
		"get-log-events": "b/1\tf/1\n" + each(lines, "\n", func(l loggedLine) string { return fmt.Sprintf("EVENTS\t%d\t%s\t%[1]d", l.at.UnixMilli(), l.text) }),
		"only messages":  each(lines[:100], "\t", text) + "\n" + each(lines[100:], "\t", text) + "\n",
		"tail in colour": each(lines, "\n", func(l loggedLine) string {
			return fmt.Sprintf("\x1b[32m%s+00:00\x1b[0m \x1b[36mkube-apiserver-%032d\x1b[0m %s", l.at.Format("2006-01-02T15:04:05.000000"), 2, l.text)
		}),
	} {
		t.Run(name, func(t *testing.T) { readContent(t, content).expectEntries(t, readContent(t, cp2)) })
	}
}

func TestMessagesThatJournalctlGivesAsNoText(t *testing.T) {
	got := readContent(t, `{"__REALTIME_TIMESTAMP":"1798182001000000","MESSAGE":null}
		{"__REALTIME_TIMESTAMP":"1798182001000000","MESSAGE":"`+oneLine+`"}
		{"__REALTIME_TIMESTAMP":"1798182002000000","MESSAGE":[111,107]}
		{"__REALTIME_TIMESTAMP":"1798182003000000","MESSAGE":"[111,107]"}`)
	testlog.Expect(t, "messages", testlog.Column(got.events(t), "message"), "x ok [111,107]")
	testlog.ExpectContains(t, fmt.Sprint(got.Gaps), "row 1 has no MESSAGE", "--all")
}

func TestADamagedLogIsNamedAndMakesAGap(t *testing.T) {
	for content, want := range map[string]string{
		strings.ReplaceAll(cp2, " ", "\u00a0"):                       "no-break spaces",
		strings.ReplaceAll(cp2, "  ", "\u00a0 "):                     "no-break spaces",
		strings.ReplaceAll(cp2, "  ", " \u00a0"):                     "no-break spaces",
		strings.ReplaceAll(sample("cw-insights.csv"), " ", "\u00a0"): "no-break spaces",
		strings.ReplaceAll(cp2, "\n", "\r"):                          "carriage returns",
		strings.Join(strings.Split(cp2, ""), "\x00"):                 "UTF-16 without a BOM",
	} {
		testlog.ExpectContains(t, fmt.Sprint(readPaths(t, members{"a.log", content, "b.log", oneLine}.folder(t)).Gaps), want)
	}
	ofAClient := strings.Repeat("\u00a0 ", 40) + "y"
	testlog.Expect(t, "a client's", readContent(t, oneLine+ofAClient).events(t)[0].Get("message"), "x"+ofAClient)
}

func TestRepliesOfLokiSpreadABlockOverStreams(t *testing.T) {
	var streams [2][]string
	lines := loggedLines()
	for i, line := range slices.Backward(lines) {
		level := min(strings.Index(line.text, "Trace["), 1) & 1
		streams[level] = append(streams[level], fmt.Sprintf(`["%d",%s]`, line.at.UnixNano()+int64(i), quoted(line.text)))
	}
	reply := fmt.Sprintf(`{"status":"success","data":{"resultType":"streams","result":[{"stream":{"pod":"api","detected_level":"trace"},"values":[%s]},`+
		`{"stream":{"pod":"api","detected_level":"info"},"values":[%s]}],"stats":{}}}`, strings.Join(streams[0], ","), strings.Join(streams[1], ","))
	readContent(t, reply).expectEntries(t, readContent(t, cp2))
}

func TestSpacesAroundALabelDoNotSplitALog(t *testing.T) {
	table := sample("grafana-explore.csv")
	padded := strings.Replace(table, ",kube-system,kube-apiserver-cp-1", ", kube-system , kube-apiserver-cp-1 ", 1)
	testlog.Expect(t, "spaces added", len(padded)-len(table), 4)
	readContent(t, padded).expectEntries(t, readContent(t, table))
}

func TestAmbiguousDatesFollowTheKlogHeader(t *testing.T) {
	for _, date := range []string{"01/02/2025", "02/01/2025"} {
		got := readContent(t, "@timestamp,@message\n"+date+" 07:00,I0201 07:00:01.000000       1 a.go:1] x\n")
		testlog.Expect(t, date, testlog.Column(got.events(t), "time"), "2025-02-01T07:00:01Z")
	}
}

func TestAStoresClockDoesNotMoveALine(t *testing.T) {
	shippedLate := `{"@timestamp":"2026-12-25T08:00:00Z","log":"I1225 07:00:01.000000       1 a.go:1] x"}`
	testlog.Expect(t, "time", testlog.Column(readContent(t, shippedLate).events(t), "time"), "2026-12-25T07:00:01Z")
	byTheRuntime := `{"time":"2026-12-25T08:00:01Z","stream":"stderr","host":"a","log":"I1225 07:00:01.000000       1 a.go:1] x"}`
	testlog.Expect(t, "time", testlog.Column(readContent(t, byTheRuntime).events(t), "time"), "2026-12-25T08:00:01Z")
}

func TestAColumnThatTheUserNames(t *testing.T) {
	backward := newestFirst(loggedLines())
	for _, content := range []string{
		"when,entry\n" + each(backward, "", func(l loggedLine) string { return csvLine(',', "x", l.text) }),
		"Entry\n" + each(backward, "", func(l loggedLine) string { return csvLine(',', l.text) }),
		"[" + jsonRows(backward, ",\n", `{"when":"x","entry":TEXT}`, "") + "]",
		jsonRows(backward, "\n", `{"entry":TEXT}`, ""),
	} {
		readContent(t, content, "text_key", "entry").expectEntries(t, readContent(t, cp2))
	}
}

func TestGoogleAudit(t *testing.T) {
	got := readContent(t, `[{"insertId":"x","operation":{"first":true,"id":"a-1","last":true},"timestamp":"2026-12-25T21:10:05Z",
		"labels":{"apiserver.latency.k8s.io/total":"2.5s","apiserver.latency.k8s.io/etcd":"2.4s"},
		"protoPayload":{"serviceName":"k8s.io","methodName":"io.k8s.apps.v1.deployments.status.update","status":{"code":4,"message":"timed out"},
		"resourceName":"apps/v1/namespaces/shop/deployments/db/status","authenticationInfo":{"principalEmail":"system:kube-controller-manager"},
		"requestMetadata":{"callerIp":"10.0.0.7","callerSuppliedUserAgent":"kube-controller-manager/v1.33.0"}}}]`).events(t)
	var values []string
	for _, key := range strings.Fields("audit_id url resource subresource namespace name status duration_ms client_ip user") {
		values = append(values, got[0].Get("request."+key))
	}
	testlog.Expect(t, "request", strings.Join(values, " "),
		"a-1 /apis/apps/v1/namespaces/shop/deployments/db/status deployments status shop db 504 2500 10.0.0.7 system:kube-controller-manager")
	testlog.Expect(t, "cause", got[0].Get("kind")+" "+got[0].Get("cause.class"), "audit etcd")
}

const oneLine = "I1225 07:00:01.000000       1 a.go:1] x"

func TestAnExportThatIsCutShortSaysSo(t *testing.T) {
	hit := `"hits":[{"_source":{"log":"` + oneLine + `"}}]`
	for content, want := range map[string]string{
		`{"hits":{"total":{"value":40,"relation":"eq"},` + hit + `}}`:                   "1 of the 40 rows that matched",
		`{"timed_out":true,"hits":{` + hit + `}}`:                                       "the search timed out",
		`{"_shards":{"total":3,"failed":1},"hits":{` + hit + `}}`:                       "1 of 3 shards failed",
		`{"events":[{"message":"` + oneLine + `","ingestionTime":1}],"NextToken":"x"}`:  "a token for a next page",
		"Line limit: 1000 reached\n\n2026-12-25 07:00:01.000\t" + oneLine:               "only part of the result",
		`[{"@message":"` + oneLine + `"},{"@message":"I12`:                              "the JSON is cut off after row 1",
		`[{"@message":"` + oneLine + `"},]`:                                             "the JSON is not valid after row 1",
		"@timestamp,@message,@logStream\n2026-12-25 07:00:01," + oneLine + ",y,z,api\n": "line 2 of the table has 5 values under 3 columns",
		"AuditId,RequestUri,RequestReceivedTime,StageReceivedTime\na,/,1/2/2026 7:00,x": `RequestReceivedTime "1/2/2026 7:00" is unreadable or ambiguous`,
	} {
		testlog.ExpectContains(t, strings.Join(readContent(t, content).Gaps, "\n"), want)
	}
}

func TestAFileWithNothingRecognisedIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"when,entry\n1,\"" + oneLine + "\"\n":               "CSV with the columns when, entry; name the one that holds the log line with --text-key",
		`[{"when":1,"entry":"` + oneLine + `"}]`:            "JSON with the keys when, entry; name the one",
		`{"when":1,"entry":"` + oneLine + `"}`:              "JSON with the keys when, entry; name the one",
		`{"result":{"_raw":"` + oneLine + `"}}`:             `--text-key, probably "\$result['_raw']"`,
		`{"events":[],"searchedLogStreams":[]}`:             "JSON with no rows",
		`[{'@message':'x'}]`:                                "JSON, but the JSON is not valid",
		`[{"@message":"GET / 200"}]`:                        "CloudWatch Logs Insights (JSON), but of another program",
		"---\ninsertId: x\njsonPayload:\n  message: text\n": "add --format json",
		"<!DOCTYPE html>\n<title>Sign in</title>\n":         "a web page",
		"10.0.0.1 - - GET /\n":                              "the text of another program",
	} {
		testlog.ExpectContains(t, readContent(t, content).said, "nothing is recognised. It looks like", want)
	}
	testlog.ExpectContains(t, readContent(t, "@timestamp,@message\n").said, "CSV with no log lines")
	late := strings.Repeat("starting\n", 6000) + oneLine
	testlog.Expect(t, "a log that starts with other text", readContent(t, late).said, "")
}

func TestAFileThatIsOnlyHalfUnderstoodMakesAGap(t *testing.T) {
	lines := loggedLines()
	_, headless, _ := strings.Cut(insightsCSV(lines, ',', insightsTime), "\n")
	for want, content := range map[string]string{
		`columns when, entry; name the one that holds the log line with --text-key, probably "entry"`: "API server\nwhen\tentry\n1\t" + oneLine + "\n2\t" + oneLine + "\n",

		"header is missing or unknown": "Entry\n" + each(lines, "", func(l loggedLine) string { return csvLine(',', l.text) }),
		"CSV whose header is missing":  headless,
		"add --format json":            each(lines, "\n", func(l loggedLine) string { return "---\ninsertId: x\njsonPayload:\n  message: '" + l.text + "'" }),
		"add --output json":            "Complete\n" + each(lines, "\n", func(l loggedLine) string { return "RESULTS\t@message\t" + l.text }),
		"spread over columns":          "@timestamp,id,kind,level,message\n2026-12-25T07:00:01Z,7,trace,info,Get pods took 2s\n",
		"save it as CSV":               members{"xl/workbook.xml", "<workbook/>", "xl/sharedStrings.xml", oneLine}.zip(),
	} {
		testlog.ExpectContains(t, strings.Join(readContent(t, content).Gaps, ""), want)
	}
}
