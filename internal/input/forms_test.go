//go:build integration

package input

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// These tests read a whole log again in each of many forms, which is slow under the race detector.

func TestArchives(t *testing.T) {
	oldest, middle, newest := thirds()
	files := members{
		"a/api.log", newest, "a/api.log.1", middle, "a/api.log.2.gz", gzipped(oldest), "a/._api.log", "\x00\x05\x16\x07",
		"a/pod.yaml", "message: |\n  " + oneLine + "\n", "a/nginx.log", "GET /\n", "a/db", "\x01\x02\x03\x04",
		"a/nodes.xlsx", members{"xl/workbook.xml", "<workbook/>"}.zip(),
	}
	want := readContent(t, cp2)
	for name, content := range map[string]string{
		"tar": files.tar(), "tar.gz": gzipped(files.tar()), "tar.zst": zstded(files.tar()), "tar.xz": xzed(files.tar()),
		"zip": files.zip(), "zip.gz": gzipped(files.zip()),
		"zip in tar": members{"b.zip", files.zip()}.tar(), "tar.gz in zip": members{"../b.tgz", gzipped(files.tar())}.zip(),
	} {
		t.Run(name, func(t *testing.T) {
			for _, got := range []*outcome{readContent(t, content), readPipe(t, content)} {
				got.expectEntries(t, want)
				testlog.ExpectContains(t, got.said, "read 3 files, and passed over 5")
			}
		})
	}
}

func TestRotatedFilesAreOneLog(t *testing.T) {
	oldest, middle, newest := thirds()
	want := readContent(t, cp2)
	for _, names := range [][3]string{
		{"0.log.20261225-211400.gz", "0.log.20261225-212000", "0.log"},
		{"api.log.10.gz", "api.log.9", "api.log"},
		{"api.log-20261224.zst", "api.log-20261225", "api.log"},
		{"audit-2026-12-25T09-10-03.123.log.gz", "audit-2026-12-25T21-10-03.123.log", "audit.log"},
		{"pods/api/c/c/logs/rotated/3.log.20261225-211400.gz", "pods/api/c/c/logs/rotated/3.log.20261225-212000", "pods/api/c/c/logs/current.log"},
	} {
		files := members{names[2], newest, names[0], zstded(oldest), names[1], middle}
		dir := files.folder(t)
		readPaths(t, dir).expectEntries(t, want)
		readPaths(t, filepath.Join(dir, names[2]), filepath.Join(dir, names[1]), filepath.Join(dir, names[0])).expectEntries(t, want)
		readContent(t, files.tar()).expectEntries(t, want)
	}
}

func TestALogInLocalTimeIsLinedUpWithItsAuditLog(t *testing.T) {
	for _, run := range []string{"logs/incidents/v1.29-v0", "logs/incidents/v1.34-v0"} {
		log, audit := testlog.Read(run+"/apiserver.log.gz"), testlog.Read(run+"/audit.log.gz")
		read := func(offset time.Duration) (times, said string) {
			got := new(outcome).read(t.Context(), t, Request{Files: []string{members{"api.log", inZone(log, offset), "audit.log", audit}.folder(t)}}, "exclude_kinds", "audit")
			return testlog.Column(got.events(t), "time"), got.said
		}
		want, said := read(0)
		if strings.Contains(said, "its clock") {
			t.Errorf("%s is in UTC, but it said %s", run, said)
		}
		for offset, zone := range map[time.Duration]string{-5 * time.Hour: "UTC-05:00", 13*time.Hour + 45*time.Minute: "UTC+13:45"} {
			got, said := read(offset)
			testlog.Expect(t, run+" at "+zone, got, want)
			testlog.ExpectContains(t, said, "api.log: its clock is taken to be at "+zone)
		}
	}
}

func TestShapesWithoutASample(t *testing.T) {
	lines, backward, want := loggedLines(), newestFirst(loggedLines()), readContent(t, cp2)
	rows := func(separator, format string) string { return jsonRows(lines, separator, format, time.RFC3339Nano) }
	for name, content := range map[string]string{
		"Insights by the API": `{"results":[` + jsonRows(backward, ",", `[{"field":"@timestamp","value":"TIME"},{"field":"@message","value":TEXT},{"field":"@logStream","value":"api"}]`, insightsTime) +
			`],"statistics":{"recordsMatched":1.0},"status":"Complete"}`,
		"Container Insights":   "[" + rows(",", `{"@timestamp":"TIME","@message":{"log":TEXT,"kubernetes":{"pod_name":"api"}}}`) + "]",
		"Azure storage":        rows("\n", `{"category":"kube-apiserver","properties":{"log":TEXT,"pod":"api"},"time":"TIME"}`),
		"Azure event hub":      rows("\n", `{"records":[{"properties":{"log":TEXT,"pod":"api"},"time":"TIME"}]}`),
		"AzureDiagnostics":     "[" + rows(",", `{"TimeGenerated":"TIME","log_s":TEXT,"pod_s":"api"}`) + "]",
		"Google's textPayload": "[" + rows(",", `{"textPayload":TEXT,"timestamp":"TIME","resource":{"labels":{"pod_name":"api"}}}`) + "]",
		"journalctl":           rows("\n", `{"__REALTIME_TIMESTAMP":"MICROS","_HOSTNAME":"api","MESSAGE":TEXT}`),
		"Fluent Bit":           rows("\n", `{"date":1798230600.5,"log":TEXT,"path":"/var/log/api.log"}`),
		"pretty objects":       rows("\n", "{\n  \"log\": TEXT,\n  \"host\": {\"name\": \"api\"}\n}"),
		"Grafana with epochs": "Common labels: {\"pod\":\"api\"}\n\n" + each(backward, "\n", func(l loggedLine) string {
			return fmt.Sprintf("%d\t%s\t%s", l.at.UnixMilli(), l.at.Format(time.RFC3339), l.text)
		}),
		"Kibana": `"@timestamp",log,"kubernetes.pod_name"` + "\n" +
			each(backward, "", func(l loggedLine) string {
				return csvLine(',', l.at.Format("Jan 2, 2006 @ 15:04:05.000"), l.text, "api")
			}),
		"cluster-info dump": "{\n    \"kind\": \"NodeList\",\n    \"items\": []\n}\n==== START logs for container kube-apiserver of pod kube-system/api ====\n" +
			strings.TrimSpace(cp2) + "==== END logs for container kube-apiserver of pod kube-system/api ====\n{\n    \"kind\": \"PodList\"\n}\n",
		"cluster-info dump as YAML": "apiVersion: v1\nitems: []\nkind: NodeList\n---\n==== START logs for container kube-apiserver of pod kube-system/api ====\n" +
			cp2 + "==== END logs for container kube-apiserver of pod kube-system/api ====\n---\napiVersion: v1\n",
		"minikube": "\n==> Last Start <==\nI1225 20:00:00.000000    4410 out.go:291] Setting OutFile\n\n==> kube-apiserver [0f] <==\n\n==> api [a4ce5e4aa4c5] <==\n" + cp2 + "\n==> dmesg <==\n[Dec25 20:00] x\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := readContent(t, content)
			got.expectEntries(t, want)
			testlog.Expect(t, "events of the server", len(testlog.Where(got.events(t), "server", "api")), len(want.events(t)))
			testlog.Expect(t, "gaps", fmt.Sprint(got.Gaps), "[]")
		})
	}
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	backward, want := newestFirst(loggedLines()), readContent(t, cp2)
	clean := insightsCSV(backward, ',', insightsTime)
	header, body, _ := strings.Cut(clean, "\n")
	byTime := func(lines []loggedLine, sign int) []loggedLine {
		slices.SortStableFunc(lines, func(a, b loggedLine) int { return sign * a.at.Compare(b.at) })
		return lines
	}
	unsorted := loggedLines()
	slices.SortStableFunc(unsorted, func(a, b loggedLine) int { return a.at.Nanosecond() - b.at.Nanosecond() })
	for name, content := range map[string]string{
		"semicolons":        "sep=;\r\n" + insightsCSV(backward, ';', "02.01.2006 15:04"),
		"tabs":              insightsCSV(backward, '\t', "1/2/06 3:04 PM"),
		"day first":         insightsCSV(backward, ',', "02/01/2006 15:04:05"),
		"only minutes left": insightsCSV(backward, ',', "04:05.0"),
		"header in words":   "@Time Stamp,@Message,@Log Stream\n" + body,
		"spaced": "@timestamp, @message\n" + each(backward, "", func(l loggedLine) string {
			return l.at.Format(insightsTime) + ", " + csvLine(',', l.text)
		}),
		"upper case":      strings.ToUpper(header) + "\n" + body,
		"title":           "API server,,\n,,\n" + clean,
		"empty rows":      header + "\n,,\n\n" + body + ",,\nTotal,,\n",
		"header again":    clean + header + "\n",
		"extra columns":   strings.ReplaceAll(clean, ",api\n", ",api,,\n"),
		"sorted down":     insightsCSV(byTime(loggedLines(), -1), ',', time.RFC3339Nano),
		"sorted up again": insightsCSV(byTime(newestFirst(loggedLines()), 1), ',', time.RFC3339Nano),
		"unsorted":        insightsCSV(unsorted, ',', time.RFC3339Nano),
	} {
		t.Run(name, func(t *testing.T) { readContent(t, content).expectEntries(t, want) })
	}
}

func TestOurOwnEventsComeBackUnchanged(t *testing.T) {
	written := string(readContent(t, cp2+testlog.Join(strings.Split(incidentLog("audit"), "\n")[:40])).lines)
	events := strings.Split(strings.TrimSpace(written), "\n")
	wrapped := func(separator string, wrap func(i int, event string) string) string {
		var rows []string
		for i, event := range events {
			rows = append(rows, wrap(i, event))
		}
		return strings.Join(rows, separator)
	}
	for name, content := range map[string]string{
		"parse":          written,
		"with repeats":   written + written,
		"rejected.jsonl": wrapped("\n", func(_ int, event string) string { return `{"reason":"too old","event":` + event + "}" }),
		"Elasticsearch": `{"hits":{"hits":[` + wrapped(",", func(_ int, event string) string {
			return `{"_id":"x","_source":` + strings.Replace(event, `"time"`, `"@timestamp"`, 1) + "}"
		}) + "]}}",
		"Loki": `{"data":{"result":[{"stream":{"node":"n"},"values":[` + wrapped(",", func(i int, event string) string {
			return fmt.Sprintf(`["%d",%s]`, 1798230600000000000+i, quoted(event))
		}) + "]}]}}",
		"Grafana's CSV": "Time,Line,id,kind,level\n" + wrapped("", func(i int, event string) string {
			return csvLine(',', "2026-12-25 20:30:00", event, fmt.Sprint(i), "trace", "info")
		}),
		"logcli": wrapped("\n", func(_ int, event string) string { return `2026-12-25T20:30:00Z {kind="trace"} ` + event }),
	} {
		expectText(t, name, string(readContent(t, content).lines), written)
	}
	testlog.Expect(t, "filters apply", len(readContent(t, written, "kinds", "stall").events(t)), 5)
}

func TestAnExportAtAUsualLimitIsAGap(t *testing.T) {
	hits := func(total string) string {
		return `{"hits":{` + total + `"hits":[` + strings.Repeat(`{"_source":{"log":"`+oneLine+`"}},`, 499) + `{"_source":{"log":"x"}}]}}`
	}
	for _, c := range []struct{ content, want string }{
		{"@timestamp,@message\n" + strings.Repeat(","+oneLine+"\n", 10_000), "has exactly 10000 rows"},
		{strings.Repeat(`2026-12-25T07:00:01Z {pod="a"} `+oneLine+"\n", 30), "has exactly 30 rows"},
		{hits(""), "has exactly 500 rows"},
		{hits(`"total":{"value":500,"relation":"eq"},`), "[]"},
		{strings.Repeat(oneLine+"\n", 1000), "[]"},
	} {
		testlog.ExpectContains(t, fmt.Sprint(readContent(t, c.content).Gaps), c.want)
	}
}
