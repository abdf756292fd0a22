package parser_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

func TestHeaders(t *testing.T) {
	for line, want := range map[string][]any{
		"W0512 07:00:01.000002 1234567 dir/a.go:12] text ":            {"warning", 1234567, "dir/a.go:12", "text"},
		"F0512 07:00:01.000002       7 a.go:12]":                      {"fatal", 7, "a.go:12", ""},
		"E0512 07:00:01.000002\u00a0 \u00a0 \u00a0 \u00a07 a.go:1] x": {"error", 7, "a.go:1", "x"},
		"\ufeffI0512 07:00:01.000002       7 a.go:1] x\r":             {"info", 7, "a.go:1", "x"},
		"I1312 07:00:01.000002       7 a.go:1] x":                     {"unknown", 0, "", "I1312 07:00:01.000002       7 a.go:1] x"},
		"I0512 07:00:01.00000x       7 a.go:1] x":                     {"unknown", 0, "", "I0512 07:00:01.00000x       7 a.go:1] x"},
		"I0512 07:00:01.000002       7 a.go] x":                       {"unknown", 0, "", "I0512 07:00:01.000002       7 a.go] x"},
		"Trace[12]: no grammar":                                       {"unknown", 0, "", "Trace[12]: no grammar"},
	} {
		ev := parseOne(t, line)
		expect(t, line, []any{ev.Level, ev.PID, ev.Caller, ev.Message}, want)
	}
}

func TestPairs(t *testing.T) {
	for text, want := range map[string][2]string{
		`"m"`:                                       {"m", ""},
		`"a \"b\"\n" k="v\t" n=1 e=`:                {"a \"b\"\n", "k=v\t|n=1|e="},
		`"m" o={"a":"} b=1"} l=[a b=c] z=<nil>`:     {"m", `o={"a":"} b=1"}|l=[a b=c]|z=<nil>`},
		`"m" at=2026-01-01 10:00 +0000 UTC n=2`:     {"m", "at=2026-01-01 10:00 +0000 UTC|n=2"},
		"\"m\" a=<\n\tx\n\t\n\t >\n > b=<\n\ty\n >": {"m", "a=x\n\n >|b=y"},
		`"m" a=< x y > b=1`:                         {"m", "a=x y|b=1"},
		`"pod" is not ready, a=1`:                   {`"pod" is not ready, a=1`, ""},
		`"m" k="never closed`:                       {`"m" k="never closed`, ""},
		`free text k=v`:                             {"free text k=v", ""},
		"\"m\" k=1\n\tmore":                         {"m\n\tmore", "k=1"},
		`"m" ключ="значение"`:                       {"m", "ключ=значение"},
	} {
		ev := parseOne(t, head+text)
		expect(t, text, [2]string{ev.Message, pairs(ev.Fields)}, want)
	}
}

func TestContinuationLines(t *testing.T) {
	dump := []string{
		head + "Observed a panic: boom", "goroutine 7 [running]:", "main.(*s).run(0x1, {0x2, 0x3})", "\t/src/main.go:12 +0x1d",
		"panic({0x1, 0x2})", "\t/go/panic.go:7 +0x2", "...additional frames elided...", "created by main.main in goroutine 1", "\t/src/main.go:9 +0x3",
	}
	events := parse(append(dump, "exit status 2", head+"check failed", "[-]etcd failed", "[+]ping ok", "healthz check failed")...)
	var messages []string
	for _, ev := range events {
		messages = append(messages, ev.Message)
	}
	expect(t, "messages", messages, []string{
		strings.Join(dump, "\n")[len(head):], "exit status 2", "check failed\n[-]etcd failed\n[+]ping ok\nhealthz check failed",
	})
	expect(t, "kind", events[0].Kind, "panic")

	events = parse(head+`"m" a=<`, "\tx", head+"next")
	expect(t, "a value that never ends", []string{events[0].Problem, pairs(events[0].Fields), events[1].Message}, []string{"incomplete", "a=x", "next"})
}

func TestOnlyASurePrefixMakesALineBlank(t *testing.T) {
	for _, blank := range []string{
		"[pod/api-a/kube-apiserver] ", "[pod/api-a/kube-apiserver] 2026-05-12T07:00:01.000000001Z ",
		"May 12 07:00:01 edge-1 k3s[4410]:", "2026-05-12T07:00:01+0200 edge-1 k3s[4410]: ",
	} {
		expect(t, blank, len(parse(blank)), 0)
	}
	for _, text := range []string{
		"[pod/api-a is not ready]", "[pod/api-a]", "May 12 07:00:01 Failed checks:", "2026-05-12T07:00:01Z bad items[x]:",
	} {
		expect(t, text, parseOne(t, text).Message, text)
	}
	const wrapped, withoutMessage = `level=info msg="` + head + `\"m\" k=<"`, `level=error msg="" err=refused`
	expect(t, "blank in logfmt", len(parse(wrapped, `level=info msg=""`)), 1)
	expect(t, "pairs in logfmt", parse(wrapped, withoutMessage)[1].Raw, withoutMessage)
}

func TestJSONFormat(t *testing.T) {
	ev := parseOne(t, `{"ts":1798219166756.5813,"caller":"a/b.go:1","msg":"m\u00e9","v":2,"n":3,"o":{"a":[1]},"s":"x"}`)
	expect(t, "entry", []string{stamp(ev.Time), ev.Level, ev.Caller, ev.Message, pairs(ev.Fields)},
		[]string{"2026-12-25T17:19:26.756581Z", "info", "a/b.go:1", "mé", `n=3|o={"a":[1]}|s=x`})
	ev = parseOne(t, `{ "msg": "m", "err": "e", "ts": 1580306777.04728 }`)
	expect(t, "error, in seconds", []string{stamp(ev.Time), ev.Level}, []string{"2020-01-29T14:06:17.04728Z", "error"})
	for _, other := range []string{`{"level":"info","ts":1.6e9,"msg":"zap"}`, `{"ts":1e300,"msg":"m"}`, `{"ts":1.6e12,"msg":"m"} torn`} {
		expect(t, "not klog", parseOne(t, other).Message, other)
	}
}

func TestFlattenedOnlyWithoutPadding(t *testing.T) {
	padded, flat := head+"a I0512 07:00:02.000000 1 b.go:2] b", "I0512 07:00:01.000000 1 a.go:1] a I0512 07:00:02.000000 1 b.go:2] b"
	for split, want := range map[parser.Split][2]int{parser.SplitAuto: {1, 2}, parser.SplitOn: {2, 2}, parser.SplitOff: {1, 1}} {
		opts := parser.Options{Split: split}
		expect(t, "entries", [2]int{len(parseLines(opts, parser.Line{Text: padded})), len(parseLines(opts, parser.Line{Text: flat}))}, want)
	}
}

func TestKnownMessages(t *testing.T) {
	const call = `failed calling webhook "w.io": failed to call webhook: Post "https://w:443/m?timeout=10s": `
	hook := func(policy, reason string) *parser.Webhook {
		return &parser.Webhook{Name: "w.io", Policy: policy, URL: "https://w:443/m?timeout=10s", Reason: reason}
	}
	pod := &parser.Request{Verb: "GET", URL: "/api/v1/namespaces/a/pods/b", APIVersion: "v1", Resource: "pods", Namespace: "a", Name: "b"}
	served := *pod
	served.ClientIP, served.UserAgent, served.Component, served.Status, served.Duration = "10.0.0.1", "k/1", "k", 200, 2500*time.Millisecond
	seen := []string{"trace", "audit"}
	for _, c := range troubles {
		kind, _, _ := strings.Cut(c.want, " ")
		seen = append(seen, kind)
	}
	for _, c := range []struct {
		text, kind, fields string
		webhook            *parser.Webhook
		request            *parser.Request
	}{
		{text: "Failed calling webhook, failing open w.io: " + call + "dial tcp: connection refused", kind: "webhook_failure", webhook: hook("open", "connection_refused")},
		{text: "Failed calling webhook, failing closed w.io: " + call + "context deadline exceeded", kind: "webhook_failure", webhook: hook("closed", "timeout")},
		{text: call + "tls: failed to verify certificate: x509: unknown", kind: "webhook_error", webhook: hook("", "tls")},
		{text: call + `service "w" not found`, kind: "webhook_error", webhook: hook("", "no_service")},
		{text: call + `no endpoints available for service "w"`, kind: "webhook_error", webhook: hook("", "no_endpoints")},
		{text: `failed calling webhook "w.io": Post https://w:443/m?timeout=10s: EOF`, kind: "webhook_error", webhook: hook("", "other")},
		{text: `"Unhandled Error" err="failed calling webhook \"w.io\": EOF"`, kind: "webhook_error", fields: `err=failed calling webhook "w.io": EOF`, webhook: &parser.Webhook{Name: "w.io", Reason: "other"}},
		{text: `"Unhandled Error" err="other"`, kind: "log", fields: "err=other"},
		{text: `rejected by webhook "w.io": &errors.StatusError{}`, kind: "webhook_denial", webhook: &parser.Webhook{Name: "w.io"}},
		{text: `"Timeout or abort while handling" method="GET" URI="/api/v1/namespaces/a/pods/b"`, kind: "request_timeout", fields: "method=GET|URI=" + pod.URL, request: pod},
		{text: `timeout or abort while handling: method=GET URI="/api/v1/namespaces/a/pods/b" audit-ID=""`, kind: "request_timeout", request: pod},
		{text: `timeout or abort while handling: GET "/api/v1/namespaces/a/pods/b"`, kind: "request_timeout", request: pod},
		{text: `"Post-timeout activity" method="GET" path="/api/v1/namespaces/a/pods/b"`, kind: "request_timeout", fields: "method=GET|path=" + pod.URL, request: pod},
		{text: `post-timeout activity - time-elapsed: 3ms, GET "/api/v1/namespaces/a/pods/b" result: <nil>`, kind: "request_timeout", request: pod},
		{
			text: `"HTTP" verb="LIST" URI="/apis/apps/v1/deployments?limit=5" latency="6ms" userAgent="k/1" srcIP="[::1]:4" resp=200`, kind: "http_request",
			fields: "verb=LIST|URI=/apis/apps/v1/deployments?limit=5|latency=6ms|userAgent=k/1|srcIP=[::1]:4|resp=200",
			request: &parser.Request{
				Verb: "LIST", URL: "/apis/apps/v1/deployments?limit=5", APIGroup: "apps", APIVersion: "v1", Resource: "deployments",
				ClientIP: "::1", UserAgent: "k/1", Component: "k", Status: 200, Duration: 6 * time.Millisecond,
			},
		},
		{text: `verb="GET" URI="/api/v1/namespaces/a/pods/b" latency=2.5s resp=200 UserAgent="k/1" srcIP="10.0.0.1:4": `, kind: "http_request", request: &served},
		{text: "GET /api/v1/namespaces/a/pods/b: (2.5s) 200 [k/1 10.0.0.1:4]", kind: "http_request", request: &served},
		{text: "GET /api/v1/namespaces/a/pods/b: (2.5s) 200\ngoroutine 1 [running]:\n [k/1 10.0.0.1:4]", kind: "http_request", request: &served},
		{text: "GET /api is allowed", kind: "log"},
		{text: "apiserver panic'd on GET /api/v1/namespaces/a/pods/b", kind: "request_timeout", request: pod},
		{text: `"apiserver panic'd" method="GET" URI="/api/v1/namespaces/a/pods/b"`, kind: "panic", fields: "method=GET|URI=" + pod.URL, request: pod},
		{text: call + "context canceled", kind: "webhook_error", webhook: hook("", "canceled")},
		{text: call + "dial tcp: no route to host", kind: "webhook_error", webhook: hook("", "unreachable")},
		{text: `failed calling webhook "w.io": received invalid webhook response: expected response.uid="a", got ""`, kind: "webhook_error", webhook: &parser.Webhook{Name: "w.io", Reason: "bad_response"}},
		{text: "Version:  0.1.0", kind: "log"},
		{text: "Version: vendor", kind: "log"},
		{text: "HTTP server started", kind: "log"},
		{text: "Waited for 1.04s due to client-side throttling, not priority and fairness", kind: "client_throttled", fields: "delay=1.04s"},
		{text: `"Waited before sending request" delay="1.1s"`, kind: "client_throttled", fields: "delay=1.1s"},
		{text: "Waited for godot", kind: "log"},
		{text: `"Observed a panic" panic="x"`, kind: "panic", fields: "panic=x"},
		{text: "external host was not specified, using 10.0.0.1", kind: "process_start", fields: "program=apiserver"},
		{text: `"Kubelet version" kubeletVersion="v1.33.4"`, kind: "process_start", fields: "kubeletVersion=v1.33.4|version=v1.33.4|program=kubelet"},
		{text: `"Starting" controller="taint-eviction-controller"`, kind: "log", fields: "controller=taint-eviction-controller"},
		{text: `FLAG: --etcd-servers="[https://a:2379]"`, kind: "flag", fields: "flag=etcd-servers|value=[https://a:2379]"},
		{text: "Shutting down kubernetes service endpoint reconciler", kind: "shutdown", fields: "program=apiserver"},
		{text: "Shutting down kubernetes-service-cidr-controller", kind: "log"},
		{text: "Found stale data, removed previous endpoints on kubernetes service, apiserver didn't exit successfully previously", kind: "unclean_restart"},
		{text: "attempting to acquire leader lease a/b...", kind: "lease_waiting", fields: "lock=a/b"},
		{text: `"Successfully acquired lease" lock="a/b"`, kind: "lease_acquired", fields: "lock=a/b"},
		{text: `failed to ensure lease exists, error: Get "https://c:6443/apis/d": connection refused`, kind: "lease_failure", fields: "call=connection_refused|address=c:6443"},
		{text: "restarting local member", kind: "etcd_member"},
		{text: "removed member", kind: "etcd_member_removed"},
		{text: "ready to serve client requests", kind: "etcd_ready"},
		{text: "peer 9e became active", kind: "etcd_peer_active", fields: "peer-id=9e"},
		{text: "5e1d90c4a7b3f208 [term 11] received MsgTimeoutNow from c8 and starts an election", kind: "etcd_leader_transfer", fields: "member=5e1d90c4a7b3f208"},
		{
			text: "GET /api/v1/pods?watch=true: (7m0s) 0", kind: "http_request",
			request: &parser.Request{Verb: "WATCH", URL: "/api/v1/pods?watch=true", APIVersion: "v1", Resource: "pods", Duration: 7 * time.Minute},
		},
		{text: "Version: v1.28.13", kind: "version", fields: "version=v1.28.13"},
		{text: "Serving securely on [::]:6443", kind: "serving", fields: "address=[::]:6443"},
		{text: "Loaded 2 mutating admission controller(s) successfully in the following order: A,B.", kind: "admission_plugins_loaded", fields: "type=mutating|plugins=A,B"},
		{text: "Adding GroupVersion apps v1 to ResourceManager", kind: "api_added", fields: "group=apps|version=v1"},
		{text: "Adding GroupVersion  v1 to ResourceManager", kind: "api_added", fields: "version=v1"},
		{text: "Skipping API batch/v1beta1 because it has no resources.", kind: "api_skipped", fields: "group=batch|version=v1beta1"},
		{text: `API group "resource.k8s.io" is not enabled, skipping.`, kind: "api_skipped", fields: "group=resource.k8s.io"},
		{text: "quota admission added evaluator for: jobs.batch", kind: "quota_evaluator_added", fields: "resource=jobs.batch"},
		{text: `"allocated clusterIPs" service="a/b" clusterIPs={"IPv6":"fd::1"}`, kind: "cluster_ip_allocated", fields: `service=a/b|clusterIPs={"IPv6":"fd::1"}|cluster_ip=fd::1`},
		{text: `"allocated clusterIPs" clusterIPs=map[IPv4:10.0.0.1]`, kind: "cluster_ip_allocated", fields: "clusterIPs=map[IPv4:10.0.0.1]|cluster_ip=10.0.0.1"},
		{text: "Waiting for caches to sync for autoregister controller", kind: "cache_waiting", fields: "controller=autoregister"},
		{text: `"Caches are synced" controller="c"`, kind: "cache_synced", fields: "controller=c"},
		{text: `"Failed to ensure lease exists, will retry" interval="200ms"`, kind: "lease_failure", fields: "interval=200ms"},
		{text: "failed to renew lease a/b: timed out", kind: "lease_failure"},
		{text: `Resetting endpoints for master service "kubernetes" to [10.0.0.1 10.0.0.2]`, kind: "endpoints_reset", fields: "endpoints=10.0.0.1 10.0.0.2"},
	} {
		ev := parseOne(t, head+c.text)
		expect(t, c.text, []any{ev.Kind, pairs(ev.Fields), ev.Webhook, ev.Request}, []any{c.kind, c.fields, c.webhook, c.request})
		seen = append(seen, c.kind)
	}
	expect(t, "kinds tested", slices.Compact(slices.Sorted(slices.Values(seen))), slices.Sorted(slices.Values(parser.Kinds())))
}
