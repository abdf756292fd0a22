package parser_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// audited returns the record of a request that took a second. Later members override earlier ones.
func audited(members ...string) string {
	return `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","requestURI":"/api/v1/pods","verb":"list",` +
		`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-05-12T07:00:00.000000Z","stageTimestamp":"2026-05-12T07:00:01.000000Z"` +
		strings.Join(append([]string{""}, members...), ",") + "}"
}

func latencies(partsAndTimes ...string) string {
	var members []string
	for pair := range slices.Chunk(partsAndTimes, 2) {
		members = append(members, `"apiserver.latency.k8s.io/`+pair[0]+`":"`+pair[1]+`"`)
	}
	return `"annotations":{` + strings.Join(members, ",") + "}"
}

func TestAuditRecord(t *testing.T) {
	expect(t, "event", parseOne(t, testlog.AuditWithBodies(8)).Event, parser.Event{
		Time: time.Date(2026, 5, 12, 7, 0, 1, 500001000, time.UTC), Kind: "audit", Level: "info", PreciseTime: true,
		Message: "update secrets shop/db: 200 after 1.25s (etcd)",
		Request: &parser.Request{
			Verb: "PUT", URL: "/api/v1/namespaces/shop/secrets/db?fieldManager=k&dryRun=All", APIVersion: "v1", Resource: "secrets",
			Namespace: "shop", Name: "db", AuditID: "a-1", ClientIP: "10.0.0.7", UserAgent: "app/v1.2", Component: "app",
			ServiceAccount: "shop:app", User: "system:serviceaccount:shop:app", Status: 200, Duration: 1250001 * time.Microsecond,
		},
		Cause: &parser.Cause{Class: "etcd", Duration: 1200 * time.Millisecond, Step: "etcd"},
		Audit: &parser.Audit{Stage: "ResponseComplete", Latency: []parser.Latency{
			{Part: "etcd", Duration: 1200 * time.Millisecond}, {Part: "total", Duration: 1250 * time.Millisecond},
		}},
	})
}

func TestAuditCauses(t *testing.T) {
	const mutation = `"mutation.webhook.admission.k8s.io/round_0_index_0":"{\"webhook\":\"w.io\"}"`
	for members, want := range map[string]string{
		`"level":"Metadata"`:                                                                         "200 after 1s (unknown)",
		latencies("etcd", "499ms"):                                                                   "200 after 1s (unknown)",
		latencies("etcd", "500ms", "total", "1s"):                                                    "200 after 1s (etcd)",
		latencies("apf-queue-wait", "0.9s"):                                                          "200 after 1s (queue)",
		latencies("authentication", "0.9s"):                                                          "200 after 1s (authentication)",
		latencies("authorization", "0.9s"):                                                           "200 after 1s (authorization)",
		latencies("decode-response-object", "0.9s"):                                                  "200 after 1s (storage)",
		latencies("a-later-part", "0.9s"):                                                            "200 after 1s (unknown)",
		latencies("serialize-response-object", "0.4s", "response-write", "0.3s"):                     "200 after 1s (unknown)",
		latencies("mutating-webhook", "0.2s", "validating-webhook", "0.4s"):                          "200 after 1s (webhook)",
		latencies("mutating-webhook", "0.9s") + `,"annotations":{` + mutation + `}`:                  "200 after 1s (webhook w.io)",
		latencies("mutating-webhook", "0.9s") + `,"annotations":{` + mutation + "," + mutation + `}`: "200 after 1s (webhook)",
		`"stageTimestamp":"2026-05-12T07:00:00.500000Z"`:                                             "200 after 500ms",
		`"verb":"watch"`:                                        "200 after 1s",
		`"objectRef":{"subresource":"exec"}`:                    "200 after 1s",
		`"stage":"RequestReceived","responseStatus":{"code":0}`: "RequestReceived",
	} {
		_, got, _ := strings.Cut(parseOne(t, audited(members)).Message, ": ")
		expect(t, members, got, want)
	}
}

func TestAuditRecordsOfOldReleases(t *testing.T) {
	ev := parseOne(t, `{"kind":"Event","apiVersion":"audit.k8s.io/v1alpha1","metadata":{"creationTimestamp":null},"timestamp":"2017-09-01T10:00:00Z",`+
		`"auditID":"a","stage":"ResponseComplete","requestURI":"/apis/apps/v1beta1/deployments","verb":"list","objectRef":{"apiVersion":"apps/v1beta1"}}`)
	expect(t, "v1alpha1", []any{ev.Problem, stamp(ev.Time), ev.PreciseTime, ev.Request.APIGroup, ev.Request.APIVersion},
		[]any{"", "2017-09-01T10:00:00Z", false, "apps", "v1beta1"})
}

func TestEachRequestEndsOnce(t *testing.T) {
	for members, want := range map[string]bool{
		`"stage":"RequestReceived"`: false, `"stage":"ResponseStarted"`: false, `"stage":"ResponseComplete"`: true, `"stage":"Panic"`: true,
		`"stage":"ResponseStarted","responseStatus":{"code":401}`: true,
	} {
		ev := parseOne(t, audited(members))
		expect(t, members, ev.EndsRequest(), want)
	}
}

func TestRefusalThatQuotesTheBodyIsLeftOut(t *testing.T) {
	expect(t, "422", parseOne(t, audited(`"responseStatus":{"message":"Invalid value: \"hunter2\"","code":422}`)).Audit.Message, "")
	expect(t, "500", parseOne(t, audited(`"responseStatus":{"message":"etcdserver: no leader","code":500}`)).Audit.Message, "etcdserver: no leader")
}

func expectNoSecret(t *testing.T, what string, shown any) {
	t.Helper()
	if text := show(shown); strings.Contains(text, testlog.Secret[:5]) {
		t.Fatalf("%s shows a body: %.3000s", what, text)
	}
}

func withSortedKeys(t *testing.T, record string) string {
	var decoded map[string]any
	testlog.Must(t, json.Unmarshal([]byte(record), &decoded))
	return show(decoded)
}

func TestAuditRecordInEveryForm(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	var spread bytes.Buffer
	testlog.Must(t, json.Indent(&spread, []byte(record), "", "  "))
	forms := map[string][]string{
		"sorted": {withSortedKeys(t, record)}, "spread": {spread.String()}, "coloured": {"\x1b[32m" + record + "\x1b[0m"},
		"exported": {strings.Replace(record, `"code":200`, `"code":"200"`, 1)}, "oversized": {testlog.AuditWithBodies(3 << 20)},
		"k0s": {`time="2026-05-12 07:00:01" level=info msg=` + strconv.Quote(record) + ` component=kube-apiserver`},
	}
	for name, form := range testlog.Forms {
		forms[name] = testlog.Wrap([]string{record}, form)
	}
	for name, lines := range forms {
		events := parse(lines...)
		expectNoSecret(t, name, events)
		expectSame(t, name, content(events), content(parse(record)))
	}
}

// Each piece is all that a restart would leave: the held line, as it is written to disk.
func TestPiecesOfAnAuditRecordHoldNoBody(t *testing.T) {
	record := testlog.AuditWithBodies(40)
	for size := 1; size < len(record); size += 1 + size/8 {
		var held string
		pieces := slices.Collect(slices.Chunk([]byte(record), size))
		for _, piece := range pieces[:len(pieces)-1] {
			a := assemble.New(assemble.Options{}, func(e *assemble.Entry) { held = e.Line().Text })
			a.Add(&assemble.Line{Stream: "stdout", Text: held, Partial: true})
			a.Add(&assemble.Line{Stream: "stdout", Text: string(piece), Partial: true})
			a.Flush()
			expectNoSecret(t, "the held line", held)
		}
		events := parseLines(options, parser.Line{Stream: "stdout", Text: held + string(pieces[len(pieces)-1])})
		expectSame(t, fmt.Sprint("pieces of ", size), content(events), content(parse(record)))
	}
}

func TestDamagedAuditRecordsShowNoBody(t *testing.T) {
	for _, record := range []string{testlog.AuditWithBodies(8), withSortedKeys(t, testlog.AuditWithBodies(8))} {
		for at := 1; at < len(record); at++ {
			cut := parse(record[:at])
			expectNoSecret(t, "a cut record", cut)
			if cut[0].Kind == "audit" && cut[0].Problem == "" {
				t.Fatalf("no problem with %s", record[:at])
			}
			expectNoSecret(t, "a record without its start", parse(record[at:]))
			expectNoSecret(t, "a torn write", parse(record[:at]+record))
			expectNoSecret(t, "a cut envelope", parse(`{"log":`+strconv.Quote(record)[:at]))
		}
	}
}

func TestAuditRecordInAnUnknownWrappingShowsNoBody(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	for name, line := range map[string]string{
		"in a string": `{"payload":` + strconv.Quote(record) + "}",
		"in CSV":      `1,"` + strings.ReplaceAll(record, `"`, `""`) + `"`,
		"in a list":   `{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + record + "," + record + "]}",
	} {
		expectNoSecret(t, name, parse(line))
	}
}

func TestMiddleOfAnAuditRecord(t *testing.T) {
	middle := parser.Line{Stream: "stdout", Text: testlog.AuditWithBodies(40_000)[16384:32768], Partial: true}
	expect(t, "kept off the disk", (&assemble.Line{Stream: "stdout", Text: middle.Text, Partial: true}).MayHoldBody(), true)
	events := parseLines(options, middle)
	expectNoSecret(t, "a piece whose neighbours never come", events)
	expect(t, "problem", events[0].Problem, "incomplete")
	for _, text := range []string{head + "a long line", testlog.AuditWithBodies(8)[:200]} {
		start := assemble.Line{Stream: "stdout", Text: text, Partial: true}
		expect(t, text+" may hold a body", start.MayHoldBody(), false)
	}
}

func TestTwoRecordsOnOneLine(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	for _, first := range []string{record, record[:len(record)/2]} {
		expectSame(t, "records", content(parse(first+record)), content(parse(first, record)))
	}
	expect(t, "a record in a body", parseOne(t, audited(`"requestObject":{"spec":[`+record+`]}`)).Request.AuditID, "a")
}

func TestKeepBodies(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	ev := parseLines(parser.Options{KeepBodies: true}, parser.Line{Text: record})[0]
	expect(t, "raw", ev.Raw, record)
	expectNoSecret(t, "the event", ev.Event)
}

// A client chooses its audit id, User-Agent and URL.
func FuzzAuditClient(f *testing.F) {
	for _, chosen := range []string{
		`"requestObject":{"a":"`, `","verb":"watch`, `\`, "etcdserver: no leader", " " + head + "Observed a panic", `"stageTimestamp":`,
		`"annotations":{"apiserver.latency.k8s.io/etcd":"1s"}`, `msg="` + head + `"`, "\n",
	} {
		f.Add(chosen)
	}
	f.Fuzz(func(t *testing.T, chosen string) {
		record := audited(`"auditID":`+show(chosen), `"userAgent":`+show(chosen), `"requestURI":`+show("/api/v1/pods?"+chosen))
		events := parseLines(parser.Options{Split: parser.SplitOn}, parser.Line{Text: record})
		expect(t, "events", len(events), 1)
		expect(t, "event", []string{events[0].Kind, events[0].Problem, events[0].Message}, []string{"audit", "", "list pods: 200 after 1s (unknown)"})
	})
}

func BenchmarkAuditRecords(b *testing.B) {
	lines := testlog.Lines("logs/incidents/v1.33-v2/audit.log.gz")
	b.SetBytes(int64(len(testlog.Join(lines))))
	b.ReportAllocs()
	for b.Loop() {
		for ev := range parser.Events(slices.Values(lines), options) {
			if ev.Audit == nil {
				b.Fatal(ev.Message)
			}
		}
	}
}
