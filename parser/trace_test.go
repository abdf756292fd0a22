package parser_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// block returns a trace that starts at 07:00:10 and lasts a second.
func block(header string, items ...string) []string {
	lines := []string{head + "Trace[7]: " + header + " (12-May-2026 07:00:10.000) (total time: 1000ms):"}
	for _, item := range append(items, "[1s] [1s] END") {
		lines = append(lines, "Trace[7]: "+item)
	}
	return lines
}

func TestUserAgentChangesNoOtherField(t *testing.T) {
	const uuid = "5d1b0428-225f-4ab8-83bf-d7df7dbb08cd"
	orders := map[string]string{
		"url:/api/v1/nodes/n,user-agent:%s,client:::1":                                                                                "",
		"url:/api/v1/nodes/n,user-agent:%s,client:::1,accept:a,b,protocol:HTTP/2.0":                                                   "",
		"url:/api/v1/nodes/n,user-agent:%s,audit-id:" + uuid + ",client:::1,accept:a,b,protocol:HTTP/2.0":                             uuid,
		"accept:a,b,audit-id:x,client:::1,protocol:HTTP/2.0,resource:nodes,scope:resource,url:/api/v1/nodes/n,user-agent:%s,verb:GET": "x",
		"accept:a,b,audit-id:x,client:::1,api-group:,api-version:v1,name:n,subresource:,namespace:," +
			"protocol:HTTP/2.0,resource:nodes,scope:resource,url:/api/v1/nodes/n,user-agent:%s,verb:GET": "x",
	}
	for order, auditID := range orders {
		for _, agent := range []string{
			"a", "a ,verb:DELETE,client:1.2.3.4", "a ,client:1,accept:b,protocol:c", "a ,audit-id:no,user-agent:b,url:/c",
			"a ,protocol:p,resource:r,scope:s,url:/u,user-agent:x", "a (01-Jan-2020 00:00:00.000) (total time: 9ms):",
		} {
			ev := parseOne(t, block(`"Get" `+fmt.Sprintf(order, agent))...)
			expect(t, order, *ev.Request, parser.Request{
				Verb: "GET", URL: "/api/v1/nodes/n", APIVersion: "v1", Resource: "nodes", Name: "n",
				AuditID: auditID, ClientIP: "::1", UserAgent: agent, Component: "a",
			})
		}
	}
}

func TestRequestFromURL(t *testing.T) {
	for header, want := range map[string]string{
		`"Create" url:/api/v1/namespaces/a/pods/b/binding`:          "POST  v1 a pods b binding",
		`"Update" url:/api/v1/namespaces/a/status`:                  "PUT  v1 a namespaces a status",
		`"List /apis/apps/v1/watch/deployments"`:                    "LIST apps v1  deployments  ",
		`"Patch" url:/healthz`:                                      "PATCH      ",
		`"Get" verb:GET,user-agent:k,url:/api/v1/nodes/n,unknown:1`: "GET  v1  nodes n ",
	} {
		r := parseOne(t, block(header)...).Request
		expect(t, header, strings.Join([]string{r.Verb, r.APIGroup, r.APIVersion, r.Namespace, r.Resource, r.Name, r.Subresource}, " "), want)
	}
	r := parseOne(t, block(`"Get" url:/api,user-agent:KCM/v1 (linux) kubernetes/abc/system:serviceaccount:ns:sa,client:1`)...).Request
	expect(t, "client", r.Component+" "+r.ServiceAccount, "KCM ns:sa")
}

func TestLeases(t *testing.T) {
	for path, want := range map[string]*parser.Lease{
		"kube-node-lease/leases/n1":      {Role: "node"},
		"kube-system/leases/apiserver-x": {Role: "apiserver"},
		"kube-system/leases/scheduler":   {Role: "leader", DeadlineUsed: 0.25},
		"kube-system/leases":             nil,
	} {
		text := strings.Join(block(`"Get" url:/apis/coordination.k8s.io/v1/namespaces/`+path), "\n")
		expect(t, path, parseLines(parser.Options{LeaseDeadline: 4 * time.Second}, parser.Line{Text: text})[0].Lease, want)
	}
}

func TestCauses(t *testing.T) {
	const request = `"Update" url:/api/v1/nodes/n`
	txn := func(millis int) string { return fmt.Sprintf(`---"Txn call completed" %dms (07:00:10.999)`, millis) }
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"nothing printed": {block(request), "unknown 0 "},
		"under half":      {block(request, `---"Txn call completed" 499ms (07:00:10.999)`), "unknown 0 "},
		"steps add up":    {block(request, `---"initial value restored" 200ms (07:00:10.200)`, `---"Txn call completed" 300ms (07:00:10.999)`), "etcd 500 Txn call completed"},
		"a webhook inside an etcd span": {
			block(request, `["GuaranteedUpdate etcd3" 999ms (07:00:10.001)`, ` ---"About to Encode" 990ms (07:00:10.992)]`,
				`["Call mutating webhook" webhook:w 998ms (07:00:10.002)`, ` ---"Request completed" 900ms (07:00:10.902)]`), "webhook 900 Request completed",
		},
		"a span ends where the next item starts": {
			block(request, `["List(recursive=true) etcd3" 1000ms (07:00:10.000)]`,
				`["SerializeObject" 907ms (07:00:10.093)`, ` ---"Write call succeeded" 900ms (07:00:10.999)]`), "response 900 Write call succeeded",
		},
		"the cacher's wait, counted once": {block(request, `["cacher list" 700ms (07:00:10.300)`, ` ---"watchCache fresh enough" 600ms (07:00:10.900)]`), "watch_cache 600 watchCache fresh enough"},
		"a list below the cacher":         {block(request, `["cacher list" 1000ms (07:00:10.000)`, ` ["List etcd3" 990ms (07:00:10.010)]]`), "storage 1000 cacher list"},
		"negative steps count for nothing": {
			block(request, `---"Transaction prepared" 900ms (07:00:10.900)`, `---"About to apply patch" -900ms (07:00:10.000)`), "processing 900 Transaction prepared",
		},
		"upload":                           {block(request, `---"limitedReadBody succeeded" len:2 990ms (07:00:10.990)`), "request_body 990 limitedReadBody succeeded"},
		"a call of its own":                {block(`"Call validating webhook" webhook:w`), "webhook 1000 "},
		"classed by its name":              {block(`"Proxy via grpc protocol over uds" address:10.0.0.1:10250`), "tunnel 1000 "},
		"a list also decodes and decrypts": {block(`"List etcd3" key:/pods`), "storage 1000 "},
		"a read of etcd":                   {block(request, `---"Get call succeeded" 900ms (07:00:10.900)`), "etcd 900 Get call succeeded"},
		"reading a Secret may decrypt":     {block(`"GuaranteedUpdate etcd3" type:*core.Secret`, `---"initial value restored" 900ms (07:00:10.900)`), "storage 900 initial value restored"},
		"a run of retries":                 {block(request, txn(300), txn(300), txn(300)), "conflicts 900 Txn call completed"},
		"one long call among retries":      {block(request, txn(100), txn(100), txn(700)), "etcd 700 Txn call completed"},
		"two short calls could be either":  {block(request, txn(400), txn(400)), "storage 800 Txn call completed"},
		"a streamed log":                   {block(`"Get" url:/api/v1/namespaces/a/pods/b/log`, `---"Transformed response object" 990ms (07:00:10.990)`), "unknown 0 "},
		"the initial events of a watch": {
			block(`"WatchList" accept:*/*,audit-id:a,client:::1,protocol:HTTP/2.0,resource:pods,scope:cluster,url:/api/v1/pods,user-agent:k,verb:WATCH`,
				`["WatchServer.HandleHTTP" 990ms (07:00:10.010)`, ` ---"Writing initial events done" 980ms (07:00:10.990)]`), "response 980 Writing initial events done",
		},
		"a name that says too little": {block(`"GuaranteedUpdate etcd3"`), "storage 1000 "},
	} {
		cause := parseOne(t, c.lines...).Cause
		expect(t, name, fmt.Sprint(cause.Class, " ", cause.Duration.Milliseconds(), " ", cause.Step), c.want)
	}
}

func TestMessages(t *testing.T) {
	for header, want := range map[string]string{
		`"Update" url:/api/v1/namespaces/a/pods/b/status`: "Update pods/status a/b took 1s (unknown)",
		`"List" url:/api/v1/namespaces/a/pods`:            "List pods in a took 1s (unknown)",
		`"Call mutating webhook" webhook:w.io`:            "Call mutating webhook took 1s (webhook w.io)",
	} {
		expect(t, header, parseOne(t, block(header)...).Message, want)
	}
}

func TestWhenABlockEnds(t *testing.T) {
	lines := block(`"x"`, `---"a" 900ms (07:00:10.900)`)
	oldHead := head + `Trace[8]: "x" (started: 2026-05-12 07:00:00 +0000 UTC) (total time: 1s):`
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"lines come between":      {[]string{lines[0], head + "between", lines[1], " indented", lines[2]}, "log: log: trace:"},
		"its number comes again":  {append([]string{lines[0]}, lines...), "trace:incomplete trace:"},
		"an unreadable step":      {[]string{lines[0], `Trace[7]: ---"a" soon`, lines[2]}, "trace:malformed"},
		"old, at the next header": {[]string{oldHead, "Trace[8]: [1s] [1s] a", head + "next", "Trace[8]: [1s] [1s] END"}, "trace: log: trace:no_header"},
		"old, without any step":   {[]string{oldHead}, "trace:incomplete"},
		"a partial line":          {[]string{"2026-05-12T07:00:01Z stderr P " + head + "half"}, "log:incomplete"},
	} {
		var got []string
		for _, ev := range parse(c.lines...) {
			got = append(got, ev.Kind+":"+ev.Problem)
		}
		expect(t, name, strings.Join(got, " "), c.want)
	}
}

func TestLimits(t *testing.T) {
	repeat := func(n int, item string) []string { return strings.Fields(strings.Repeat(item+" ", n)) }
	spaced := func(items []string) []string {
		for i := range items {
			items[i] = strings.ReplaceAll(items[i], "_", " ")
		}
		return items
	}
	for name, c := range map[string]struct {
		lines []string
		want  int
	}{
		"lines of a block": {block(`"x"`, spaced(repeat(25_000, `---"a"_1ms_(07:00:10.001)`))...), 3},
		"bytes of a block": {block(`"x"`, spaced(repeat(25, `---"`+strings.Repeat("a", 100_000)+`"_1ms_(07:00:10.001)`))...), 3},
		"depth":            {block(`"x"`, spaced(repeat(70, `["a"_1ms_(07:00:10.001)`))...), 3},
		"lines of a value": {append([]string{head + `"m" a=<`}, repeat(15_000, "x")...), 2},
		"one line":         {[]string{head + strings.Repeat("é", 1_200_000)}, 3},
	} {
		events, text := parse(c.lines...), ""
		for _, ev := range events {
			expect(t, name+" problem", ev.Problem, "too_long")
			expect(t, name+" fits", len(ev.Raw) <= 1<<20 && strings.Count(ev.Raw, "\n") < 10_000, true)
			text += strings.ReplaceAll(ev.Raw, "\n", "")
		}
		expect(t, name+" events", len(events), c.want)
		expect(t, name+" keeps all text", text == strings.Join(c.lines, ""), true)
	}
	expect(t, "depth at the limit", parseOne(t, block(`"x"`, spaced(repeat(32, `["a"_1ms_(07:00:10.001)`))...)...).Problem, "")
}

func TestHugeLineInPieces(t *testing.T) {
	line, text := head+strings.Repeat("é", 1_200_000), ""
	for _, ev := range parse(testlog.Wrap([]string{line}, testlog.Forms["cri"])...) {
		expect(t, "problem", ev.Problem, "too_long")
		expect(t, "fits", len(ev.Raw) <= 1<<20, true)
		text += strings.ReplaceAll(ev.Raw, "\n", "")
	}
	expect(t, "keeps all text", text == line, true)

	flattened := testlog.Flatten(slices.Repeat(testlog.Lines(testlog.ClusterB), 30))
	whole, inPieces := parse(flattened), parse(testlog.Wrap([]string{flattened}, testlog.Forms["cri"])...)
	expect(t, "entries of a flattened log", len(inPieces), 30*193)
	expect(t, "its traces", traces(inPieces), traces(whole))
}

func TestOpenBlocksAreBounded(t *testing.T) {
	emitted := 0
	a := parser.NewAssembler(options, func(*parser.Entry) { emitted++ })
	for i := range 12_000 {
		a.Add(&parser.Line{Text: fmt.Sprintf(`Trace[%d]: "x" (12-May-2026 07:00:10.000) (total time: 1ms):`, i)})
	}
	expect(t, "let go before the end", emitted, 2000)
}
