//go:build integration

package input

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// These tests need no server, but read too much to run with the others.

func TestLimitsOfArchives(t *testing.T) {
	nested := oneLine
	for range 9 {
		nested = members{"a", nested, "b", ""}.zip()
	}
	var many members
	for i := range 100_001 {
		many = append(many, fmt.Sprint(i), "")
	}
	fanned := "x"
	for range 5 {
		var copies members
		for i := range 16 {
			copies = append(copies, fmt.Sprint(i), fanned)
		}
		fanned = copies.zip()
	}
	const zstdWithWindowOf1GiB = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	xzWithWindowOf4GiB := strings.Replace(xzed(oneLine), "\x21\x01\x16", "\x21\x01\x28", 1)
	var huge bytes.Buffer
	testlog.Must(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "a.log", Size: 1 << 32}))
	for content, want := range map[string]string{
		nested:                 "more than the limit of 8 layers",
		fanned:                 "more than the limit of 256 MiB and 500 times its size",
		gzipped(cp2)[:2000]:    "is cut off, so download or copy it again",
		zstdWithWindowOf1GiB:   "a window over the limit of 128 MiB",
		xzWithWindowOf4GiB:     "a window over the limit of 128 MiB",
		many.zip():             "more than the limit of 100000 members",
		gzipped(huge.String()): "more than the limit of 256 MiB and 500 times its size",
		strings.Repeat(zstded(strings.Repeat("\x00", 1<<20)), 1000): "more than the limit of 256 MiB and 500 times its size",
	} {
		got := readContent(t, content)
		testlog.Expect(t, "errors: "+got.said, got.Unread, 1)
		testlog.ExpectContains(t, got.said, want)
	}
}

func TestMembersOfEtcdMaySayTheSameAtOnce(t *testing.T) {
	for _, name := range testlog.Names("logs/incidents/*") {
		readPaths(t, testlog.Path(name)).expectNotSaid(t, "overlap", "its clock")
	}
	log := incidentLog("etcd1")
	readPaths(t, members{"a/etcd1.log", log, "b/etcd1.log", log}.folder(t)).expectEntries(t, readContent(t, log))
	renamed := readPaths(t, members{"etcd1.log", log, "copy.log", log}.folder(t))
	if twice := len(renamed.events(t)) - len(readContent(t, log).events(t)); twice < 0 || twice > 20 {
		t.Errorf("%d entries of a renamed copy count twice, want only the first few", twice)
	}

	var atOnce strings.Builder
	for member := range 8 {
		fmt.Fprintf(&atOnce, `{"level":"info","ts":"2026-12-25T07:00:00.123Z","caller":"membership/cluster.go:1","msg":"added member %d"}`+"\n", member)
	}
	both := readPaths(t, members{"cp-1/etcd.log", atOnce.String(), "cp-2/etcd.log", atOnce.String()}.folder(t))
	testlog.Expect(t, "entries of two members", len(both.events(t)), 16)
}

func TestMemoryOfOverlapIsBounded(t *testing.T) {
	var m recentKeys
	for key := range uint64(3 * remembered) {
		m.remember(key, holder{file: 1})
	}
	_, _, hasRecent := m.find(2*remembered, holder{})
	testlog.Expect(t, "size, reach and admission", fmt.Sprint(len(m.newer)+len(m.older), hasRecent, m.hasForgotten), fmt.Sprint(2*remembered, true, true))
}

func TestHolesAreSkipped(t *testing.T) {
	oldest, middle, newest := thirds()
	hole, want := strings.Repeat("\x00", 7_900_000), readContent(t, cp2)
	for _, content := range []string{hole + cp2, "\x00\x00\x00" + cp2, oldest + hole + "\n" + middle + hole[:4096] + newest + hole[:64]} {
		got := readContent(t, content)
		got.expectEntries(t, want)
		testlog.ExpectContains(t, got.said, fmt.Sprintf("skipped %d NUL bytes", len(content)-len(strings.ReplaceAll(content, "\x00", ""))))
	}
	testlog.Expect(t, "a client's NULs", readContent(t, oneLine+"\x00\x00y").events(t)[0].Get("message"), "x\x00\x00y")
}

func TestALogThatStartsLikeAnExportLosesNothing(t *testing.T) {
	log := strings.Repeat(cp2, 30) // longer than the sample
	want := len(readContent(t, log).events(t))
	for _, start := range []string{`["a"] started`, "{\n \"message\": \"config\", \"time\": 1\n}", "[]", "time,message"} {
		got := readContent(t, start+"\n"+log)
		if events := len(got.events(t)); events <= want || got.Unread > 0 {
			t.Errorf("after %q come %d events, want over %d; it said %s", start, events, want, got.said)
		}
	}
}

func TestTheLimitOnSeparatorsIsForOneRow(t *testing.T) {
	const header = "@timestamp,@message\n"
	got := readContent(t, header+","+oneLine+"\n"+strings.Repeat(",", 2_100_000))
	testlog.ExpectContains(t, got.said, "a row has more than the limit of 2000000 separators")
	testlog.Expect(t, "events before it", len(got.events(t)), 1)

	got = readContent(t, header+strings.Repeat(strings.Repeat(",", 1000)+"\n", 2100)+","+oneLine)
	testlog.Expect(t, "errors after empty rows: "+got.said, got.Unread, 0)
	testlog.Expect(t, "events after them", len(got.events(t)), 1)
}

func TestPlainLogsAreLeftInTheirOrder(t *testing.T) {
	for _, name := range slices.Concat(testlog.Names("logs/*/*.log"), testlog.Names("cases/*.log"), testlog.Names("logs/incidents/*/*.log.gz")) {
		readPaths(t, testlog.Path(name)).expectNotSaid(t, "newest first", "out of order", "recognised", "tabs")
	}
}

func TestAuditExports(t *testing.T) {
	log := incidentLog("audit")
	records := strings.Split(strings.TrimSpace(log), "\n")
	rows := func(separator string, format func(get func(key string) string, record string) string) string {
		var all []string
		for _, record := range records {
			all = append(all, format(func(key string) string { return rawjson.Text(rawjson.Lookup(record, key)) }, record))
		}
		return strings.Join(all, separator)
	}
	var pretty bytes.Buffer
	testlog.Must(t, json.Indent(&pretty, []byte(`{"kind":"EventList","items":[`+strings.Join(records, ",")+`]}`), "", "  "))
	want := readContent(t, log)
	for name, content := range map[string]string{
		"EventList": pretty.String(),
		"EKS": "[" + rows(",", func(_ func(string) string, record string) string {
			return `{"@message":` + record + `,"@logStream":"kube-apiserver-audit-0f"}`
		}) + "]",
		"AzureDiagnostics": "TimeGenerated [UTC],log_s\n" + rows("", func(_ func(string) string, record string) string { return csvLine(',', "", record) }),
		"AKSAudit": "Level,AuditId,Stage,RequestUri,Verb,User,SourceIps,UserAgent,ObjectRef,ResponseStatus,RequestReceivedTime [UTC],StageReceivedTime [UTC],Annotations\n" +
			rows("", func(get func(string) string, _ string) string {
				var values []string
				for _, key := range strings.Fields("level auditID stage requestURI verb user sourceIPs userAgent objectRef responseStatus requestReceivedTimestamp stageTimestamp annotations") {
					value := get(key)
					if at, err := time.Parse(time.RFC3339, value); err == nil {
						value = at.Format("1/2/2006, 3:04:05.000000 PM")
					}
					values = append(values, value)
				}
				return csvLine(',', values...)
			}),
	} {
		t.Run(name, func(t *testing.T) {
			got := readContent(t, content)
			got.expectEntries(t, want)
			if name == "EKS" {
				testlog.Expect(t, "server", got.events(t)[0].Get("server"), "kube-apiserver-0f")
			}
		})
	}
}

func TestEventsOfTheReleaseOpenWhole(t *testing.T) {
	names, _ := filepath.Glob(testlog.Root("test/release/testdata/events/*.jsonl.gz"))
	testlog.Expect(t, "samples", len(names), 16)
	for _, name := range names {
		// Events no longer have stall.traces, nor what a webhook's denial quotes.
		gone := regexp.MustCompile(`"traces":\d+,|"kind":"webhook_denial".*`)
		want := testlog.Read("../release/testdata/events/" + filepath.Base(name))
		expectText(t, name, gone.ReplaceAllString(string(readPaths(t, name).lines), ""), gone.ReplaceAllString(want, ""))
	}
}
