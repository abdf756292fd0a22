package parser_test

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unsafe"

	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func read(t *testing.T, log string, opts parser.Options) (events []*parser.Event) {
	t.Helper()
	for ev, err := range parser.Read(strings.NewReader(log), opts) {
		testlog.Must(t, err)
		events = append(events, ev.Clone())
	}
	return events
}

// outline returns the year of the first event, and then what each event found.
func outline(events []*parser.Event) string {
	found := []string{events[0].Time.Format("2006")}
	for _, ev := range events {
		text := troubleOf(ev)
		switch {
		case ev.Cause != nil:
			text = ev.Message
		case ev.Request != nil:
			text += " " + ev.Request.Verb + " " + ev.Request.Resource
		case ev.Webhook != nil && ev.Trouble == nil:
			text += " " + ev.Webhook.Reason
		}
		if ev.Lease != nil {
			text += " " + ev.Lease.Role
		}
		found = append(found, strings.TrimSpace(text+" "+ev.Problem))
	}
	return strings.Join(found, "; ")
}

func TestCases(t *testing.T) {
	const (
		manager = "kube-system/kube-controller-manager"
		refused = "etcd_unreachable 10.3.0.5:2379 connection_refused"
	)
	want := map[string]string{
		"another-servers-webhook":   "2026; Call mutating webhook took 800ms (webhook slow.example.com); Create pods in x took 1s (storage)",
		"client-traces-as-verdict":  "2024; log; Reflector ListAndWatch took 30.001s (other)",
		"egress-proxy-other":        "2024; Proxy via http_connect protocol over tcp took 4.201s (tunnel)",
		"etcd-down-called-slow":     "2024; " + refused + "; " + refused + "; Update leases kube-node-lease/elm-1 took 10.001s (etcd) node",
		"etcd-timeout-unknown":      "2024; GuaranteedUpdate etcd3 took 7.001s (storage); etcd_error timeout; Update configmaps orchard/rows took 7.002s (unknown)",
		"grepped-steps":             "2026; Trace 580000001 (unknown) no_header; Trace 580000002 (unknown) no_header",
		"grpc-entry-split":          "2026; " + refused,
		"headerless-cloud-line":     "2024; http_request LIST pods",
		"healthz-tail-split":        "2026; health_check_failure etcd",
		"http-lines-ignored":        "2026; version; http_request LIST pods",
		"identity-lease-as-leader":  "2024; Update leases kube-system/kube-apiserver-aaaabbbbccccddddeeeeffffgg took 12.001s (etcd) apiserver",
		"kms-blamed-on-etcd":        "2025; List(recursive=true) etcd3 took 3.002s (storage)" + strings.Repeat("; kms_failure secrets unreachable", 2),
		"lease-lost-by-its-holder":  "2026; lease_failure " + manager + " renewal; lease_failure " + manager + " lost; leadership_lost lost",
		"lease-lost":                "2026" + strings.Repeat("; Update leases "+manager+" took 4.96s (etcd) leader", 2),
		"localised-journal-k0s":     "2025; webhook_failure timeout",
		"log-follow-blamed":         "2024; Get pods/log orchard/picker-0 took 40s (unknown)",
		"namespace-named-twice":     "2024; Get namespaces orchard took 1.001s (unknown)",
		"old-http-line":             "2026; http_request GET nodes",
		"old-panic-line":            "2026; request_timeout GET configmaps; handler_timeout",
		"openapi-header-split":      "2026; aggregated_api_failure v1beta1.metrics.k8s.io bad_response",
		"own-time-ignored":          "2025; datastore_error compaction",
		"pager-cut-header":          "2026; Get leases kube-system/kube-scheduler took 4.001s (storage) leader incomplete",
		"patch-blamed-on-apiserver": "2024; GuaranteedUpdate etcd3 took 1.8s (etcd); Patch nodes/status elm-2 took 1.8s (storage)",
		"record-time-ignored":       "2026; log", // a record, which only the chunk reader opens
		"silent-aggregated-api":     "2026; aggregated_api_failure v1beta1.metrics.k8s.io timeout",
		"silent-auth-webhook": "2026; authentication_webhook_failure https://10.12.0.5:8443/tokens?timeout=30s connection_refused; " +
			"authentication_webhook_failure https://10.12.0.5:8443/tokens?timeout=30s connection_refused",
		"silent-certificate-expired": "2026; certificate_expired",
		"silent-conversion-webhook":  "2026; conversion_failure Pear.orchard.example no_service",
		"silent-etcd-disk":           "2024; etcd_slow_sync 4.2s; request_canceled",
		"silent-etcd-errors":         "2026; version; etcd_error timeout; etcd_error timeout",
		"silent-etcd-no-leader":      "2026; etcd_error no_leader; log",
		"silent-kine":                "2025; datastore_slow 6.5s; datastore_error compaction",
		"silent-watch-cache-behind":  "2026; watch_cache_behind; watch_cache_behind",
		"timeouts-not-counted":       "2026; version; handler_timeout; request_timeout GET leases",
		"two-requests-no-stall": "2026; GuaranteedUpdate etcd3 took 1.397s (etcd); Update leases " + manager + " took 1.398s (storage) leader; " +
			"GuaranteedUpdate etcd3 took 1.432s (etcd); Update leases kube-system/kube-scheduler took 1.432s (storage) leader",
		"watch-cache-3s-unknown":  "2024; cacher list took 3s (watch_cache); List services took 3.001s (unknown)",
		"webhook-reason-other":    "2026; webhook_failure canceled",
		"webhook-timeout-unknown": "2024; webhook_failure timeout; Create services in orchard took 10.001s (unknown)",
		"wrong-version":           "2024; log; log; List(recursive=true) etcd3 took 801ms (storage)",
		"year-before-first-trace": "2023; request_canceled; Get nodes elm-1 took 1.001s (unknown)",
		"zone-in-trace-ignored":   "2024; GuaranteedUpdate etcd3 took 2s (etcd)",
	}
	for name, outlined := range want {
		expect(t, name, outline(read(t, testlog.Read("cases/"+name+".log"), options)), outlined)
	}
}

func times(events []*parser.Event) (stamps []string) {
	for _, ev := range events {
		stamps = append(stamps, stamp(ev.Time))
	}
	return stamps
}

func TestZoneThatALogPrints(t *testing.T) {
	log := "I0610 19:59:00.000000       1 a.go:1] before\n" + testlog.Read("cases/zone-in-trace-ignored.log") +
		"I0610 20:00:03.000000       1 a.go:1] after\nI0610 11:00:04.000000       1 a.go:1] from a machine in UTC"
	expect(t, "a trace", times(read(t, log, options)),
		[]string{"2024-06-10T10:59:00Z", "2024-06-10T11:00:02.0001Z", "2024-06-10T11:00:03Z", "2024-06-10T11:00:04Z"})
	expect(t, "etcd in k3s", times(read(t, testlog.Read("cases/silent-etcd-disk.log"), options)),
		[]string{"2024-10-08T23:00:05Z", "2024-10-08T23:00:05.1Z"})
}

func TestJournalDatesALineWithoutAHeader(t *testing.T) {
	expect(t, "times", times(read(t, testlog.Read("cases/grepped-steps.log"), options)), []string{"2026-01-20T04:00:09Z", "2026-01-20T04:00:11Z"})
}

func TestHourThatComesTwice(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	testlog.Must(t, err)
	var log string
	for _, clock := range []string{"01:59:59", "02:00:01", "02:59:59", "02:00:02", "03:00:01"} {
		log += "I1025 " + clock + ".000000       1 a.go:1] x\n"
	}
	opts := parser.Options{Location: berlin, Year: 2026}
	expect(t, "in a file", times(read(t, log, opts)),
		[]string{"2026-10-24T23:59:59Z", "2026-10-25T00:00:01Z", "2026-10-25T00:59:59Z", "2026-10-25T01:00:02Z", "2026-10-25T02:00:01Z"})
	for _, hour := range []int{0, 1} {
		readAt := time.Date(2026, 10, 25, hour, 30, 1, 0, time.UTC)
		ev := parseLines(opts, parser.Line{Text: "I1025 02:30:00.000000       1 a.go:1] x", Time: readAt})[0]
		expect(t, "by the record's time", ev.Time, readAt.Add(-time.Second))
	}
}

func TestPagerCutKeepsNoHalfWord(t *testing.T) {
	ev := parseOne(t, head+`Trace[1]: "Get" url:/api/v1/namespaces/shop/pods/ca>`, "Trace[1]: [1s] [1s] END")
	expect(t, "cut in the URL", []string{ev.Message, ev.Problem}, []string{"Get pods in shop took 1s (unknown)", "incomplete"})
	ev = parseOne(t, head+`Trace[1]: "Get" url:/api/v1/nodes/a,user-agent:x,verb:DELETE,cl>`, "Trace[1]: [1s] [1s] END")
	expect(t, "cut in the User-Agent", ev.Request.Verb, "GET")
}

func TestEmbeddedTraceThatOutgrowsAnEntry(t *testing.T) {
	for _, after := range []string{"", `\nTrace[1]: [1s] [1s] END`} {
		ev := parseOne(t, `{"ts":1778569201000.5,"v":0,"msg":"Trace[1]: \"Get\" a:`+strings.Repeat("\xff", 360_000)+after+`"}`)
		expect(t, "event", []string{ev.Kind, ev.Problem}, []string{"trace", "too_long"})
	}
}

// The plugin holds an entry that is open at a chunk's end, and offers it the next chunk's lines.
func TestEntryCutByAChunkWaitsForItsRest(t *testing.T) {
	stack := []string{"goroutine 7 [running]:", "main.run(0x1)", "\t/src/main.go:12 +0x1d", "", "goroutine 8 [select]:", "created by main.main", "\t/src/main.go:9 +0x3"}
	for _, lines := range [][]string{
		append([]string{errorHead + "Observed a panic: boom"}, stack...),
		append([]string{head + "http2: panic serving 10.0.0.1:4: boom"}, stack...),
		append([]string{"F" + head[1:] + "fatal"}, stack...),
		append([]string{"panic: boom", "[signal SIGSEGV: segmentation violation]", ""}, stack...),
		testlog.Lines("cases/grpc-entry-split.log"), testlog.Lines("cases/healthz-tail-split.log"), testlog.Lines("cases/openapi-header-split.log"),
	} {
		for cut := 1; cut < len(lines); cut++ {
			var held assemble.Line
			first := assemble.New(assemble.Options{}, func(e *assemble.Entry) {
				expect(t, e.Raw()+" waits", e.Waiting(), true)
				held = e.Line()
			})
			first.Add(&assemble.Line{Text: testlog.Join(lines[:cut])})
			first.Flush()

			var closed []string
			second := assemble.New(assemble.Options{}, func(e *assemble.Entry) { closed = append(closed, e.Raw()) })
			second.Add(&held)
			for _, line := range lines[cut:] {
				expect(t, line+" is taken", second.Offer(&assemble.Line{Text: line}), line != "")
			}
			expect(t, "the next entry is taken", second.Offer(&assemble.Line{Text: head + "next"}), false)
			expect(t, "entries", closed, []string{parseOne(t, lines...).Raw})
		}
	}
}

func TestReadGivesEventsAndThenItsError(t *testing.T) {
	long := head + strings.Repeat("x", 10_000)
	log := strings.Repeat(long+"\r\n", 200) + head + "last"
	for _, size := range []int{len(long), len(log)} {
		broken := errors.New("broken")
		var messages []string
		var last error
		for ev, err := range parser.Read(io.MultiReader(strings.NewReader(log[:size]), iotest.ErrReader(broken)), options) {
			if last = err; err == nil {
				messages = append(messages, ev.Message)
			}
		}
		expect(t, "error", last, broken)
		expect(t, "messages", testlog.Join(messages), strings.NewReplacer(head, "", "\r", "").Replace(log[:size])+"\n")
	}
}

func TestCloneSharesNoMemory(t *testing.T) {
	log := testlog.Read(testlog.ClusterB) + "\n" + testlog.AuditWithBodies(8) + "\n" + testlog.Read("logs/incidents/v1.33-v2/audit.log.gz")
	for _, c := range troubles {
		log += "[pod/a/b] " + c.line + "\n"
	}
	buffer := []byte(log)
	var clones []*parser.Event
	var want []string
	for ev := range parser.Events(strings.Lines(unsafe.String(&buffer[0], len(buffer))), options) {
		clones = append(clones, ev.Clone())
		want = append(want, show(ev))
	}
	clear(buffer)
	expect(t, "clones", slices.EqualFunc(clones, want, func(ev *parser.Event, shown string) bool { return show(ev) == shown }), true)
}

func TestIncidentsAreNotBlamedOnEtcd(t *testing.T) {
	wantInPhase := map[string]string{"kms-plugin": "kms", "write-conflicts": "conflicts", "etcd-paused": "etcd", "etcd-slow-disk": "etcd"}
	for _, run := range testlog.Names("logs/incidents/*") {
		classes := make(map[string][]string)
		for _, ev := range append(read(t, testlog.Read(run+"/apiserver.log.gz"), options), read(t, testlog.Read(run+"/audit.log.gz"), options)...) {
			if ev.Cause != nil && ev.Request != nil {
				phase := strings.TrimPrefix(ev.Request.Component, "lab-")
				classes[phase] = append(classes[phase], ev.Cause.Class)
			}
		}
		for _, phase := range []string{"kms-plugin", "large-list-etcd", "large-list-cache", "conversion-webhook", "write-conflicts"} {
			expect(t, run+" "+phase+" has slow requests", len(classes[phase]) > 0, true)
			expect(t, run+" "+phase+" blames etcd", slices.Contains(classes[phase], "etcd"), false)
		}
		for phase, class := range wantInPhase {
			// At its default verbosity, 1.34.3 has neither traces nor annotations.
			expect(t, run+" "+phase+" has "+class, slices.Contains(classes[phase], class), path.Base(run) != "v1.34-v0")
		}
	}
}
