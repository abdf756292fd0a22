package parser_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/parser"
)

const (
	errorHead = "E0512 07:00:01.000000       1 a.go:1] "
	etcdHead  = `{"level":"warn","ts":"2026-05-12T07:00:01.001Z","caller":"a/b.go:1","msg":`
	oldEtcd   = "2026-05-12 07:00:01.000001 W | etcdserver: "
	kineHead  = `time="2026-05-12T07:00:01Z" level=error msg=`
	retrying  = etcdHead + `"retrying of unary invoker failed","target":"etcd-endpoints://0xc0/10.0.0.5:2379","error":`
	status    = "apiserver received an error that is not an metav1.Status: "
	dialing   = errorHead + "grpc: addrConn.createTransport failed to connect to "
)

// troubles has a line for each row of the known messages that reports one, and some that only look like it.
var troubles = []struct{ line, want string }{
	{errorHead + `apiserver received an error that is not an metav1.Status: rpctypes.EtcdError{code:0xe, desc:"etcdserver: request timed out"}`, "etcd_error timeout"},
	{errorHead + "watch chan error: etcdserver: no leader", "etcd_error no_leader"},
	{errorHead + `"Failed to update lease" err="etcdserver: leader changed"`, "etcd_error leader_changed"},
	{errorHead + "failed: etcdserver: mvcc: database space exceeded", "etcd_error no_space"},
	{errorHead + "failed: etcdserver: too many requests", "etcd_error overloaded"},
	{errorHead + "watch chan error: etcdserver: mvcc: required revision has been compacted", "log"},
	{retrying + `"rpc error: code = Unavailable desc = etcdserver: no leader"}`, "etcd_error 10.0.0.5:2379 no_leader"},
	{retrying + `"rpc error: code = DeadlineExceeded desc = context deadline exceeded"}`, "etcd_error 10.0.0.5:2379 deadline"},
	{retrying + `"rpc error: code = Canceled desc = context canceled"}`, "etcd_error 10.0.0.5:2379 canceled"},
	{retrying + `"rpc error: code = OutOfRange desc = etcdserver: mvcc: required revision has been compacted"}`, "log"},
	{retrying + `"last connection error: connection error: desc = \"transport: x509: unknown\""}`, "etcd_unreachable 10.0.0.5:2379 tls"},
	{dialing + `{https://10.0.0.5:2379 0  <nil>}. Err :connection error: desc = "connect: connection refused". Reconnecting...`, "etcd_unreachable https://10.0.0.5:2379 connection_refused"},
	{dialing + `{Addr: "10.0.0.5:2379", A: {"b": "c" }}. Err: dial tcp: operation was canceled`, "etcd_unreachable 10.0.0.5:2379 canceled"},
	{dialing + `{Addr: "/run/kms.sock", }. Err: no such file or directory`, "kms_failure /run/kms.sock unreachable"},
	{dialing + `{Addr: "127.0.0.1:4317", }. Err: connection refused`, "grpc_unreachable 127.0.0.1:4317 connection_refused"},
	{dialing + `{Addr: "unix:///b/kine.sock:12379", }. Err: connection refused`, "datastore_error unix:///b/kine.sock:12379 connection_refused"},

	{etcdHead + `"slow fdatasync","took":"1.1s"}`, "etcd_slow_sync 1.1s"},
	{etcdHead + `"apply request took too long","took":"2s","prefix":"read-only range ","request":"key:\"/registry/pods/\" "}`, "etcd_slow_request /registry/pods/ read 2s"},
	{etcdHead + `"apply request took too long","took":"2s","prefix":"","request":"txn:<compare:<key:\"/a\" >>"}`, "etcd_slow_request /a write 2s"},
	{etcdHead + `"request stats","time spent":"400ms","response type":"/etcdserverpb.KV/Txn"}`, "etcd_slow_call /etcdserverpb.KV/Txn write 400ms"},
	{etcdHead + `"trace[8] range","duration":"3s","steps":["trace[8] 'agreement among raft nodes'  (duration: 1s)","trace[8] 'range keys from bolt db'  (duration: 2s)"]}`, "etcd_trace range size 3s"},
	{etcdHead + `"trace[8] transaction","duration":"3s","steps":["trace[8] 'process raft request'  (duration: 2s)"]}`, "etcd_trace transaction raft 3s"},
	{etcdHead + `"timed out waiting for read index response (local node might have slow network)","timeout":"7s"}`, "etcd_slow_read_index timeout 7s"},
	{etcdHead + `"waiting for ReadIndex response took too long, retrying","retry-timeout":"500ms"}`, "etcd_slow_read_index retry 500ms"},
	{etcdHead + `"leader failed to send out heartbeat on time; took too long","to":"9e","expected-duration":"200ms","exceeded-duration":"1s"}`, "etcd_heartbeat_late 9e 1.2s"},
	{etcdHead + `"raft.node: aa lost leader bb at term 3"}`, "etcd_election bb leader_lost"},
	{etcdHead + `"raft.node: aa elected leader cc at term 3"}`, "etcd_election cc leader_elected"},
	{etcdHead + `"raft.node: aa changed leader from bb to cc at term 3"}`, "etcd_election cc leader_changed"},
	{etcdHead + `"peer became inactive (message send to peer failed)","peer-id":"bb"}`, "etcd_peer_lost bb"},
	{etcdHead + `"lost TCP streaming connection with remote peer","remote-peer-id":"bb"}`, "etcd_peer_lost bb"},
	{etcdHead + `"alarm raised","alarm":"NOSPACE","from":"aa"}`, "etcd_alarm aa no_space"},
	{oldEtcd + `read-only range request "key:\"/a took too long (9s)\" " with result "size:5" took too long (3.4s) to execute`, "etcd_slow_request /a took too long (9s) read 3.4s"},
	{oldEtcd + `request "txn:<compare:<key:\"/a\" >>" with result "size:16" took too long (200ms) to execute`, "etcd_slow_request /a write 200ms"},
	{oldEtcd + "failed to send out heartbeat on time (exceeded the 100ms timeout for 1s, to 9e)", "etcd_heartbeat_late 9e 1.2s"},
	{oldEtcd + "alarm CORRUPT raised by peer aa", "etcd_alarm aa corrupt"},
	{"2026-05-12 07:00:01.000001 W | wal: sync duration of 1.5s, expected less than 1s", "etcd_slow_sync 1.5s"},
	{"2026-05-12 07:00:01.000001 I | rafthttp: peer bb became inactive", "etcd_peer_lost bb"},
	{"2026-05-12 07:00:01.000001 W | rafthttp: lost the TCP streaming connection with peer bb (stream Message reader)", "etcd_peer_lost bb"},
	{"raft2026/05/12 07:00:01 INFO: raft.node: aa lost leader bb at term 3", "etcd_election bb leader_lost"},
	{kineHead + `"Slow SQL (started: 2026-05-12 07:00:00 +0000 UTC m=+7.0) (total time: 6.5s): SELECT 1"`, "datastore_slow 6.5s"},
	{kineHead + `"Compact failed: x"`, "datastore_error compaction"},
	{kineHead + `"error in txn: query (try: 500): database is locked"`, "datastore_error locked"},
	{kineHead + `"error in txn compare:<key:\"/ timeout\" > : context canceled"`, "datastore_error canceled"},

	{errorHead + `v1.a.io failed with: failing or missing response from https://a/apis: bad status from https://a/apis: 404`, "aggregated_api_failure v1.a.io bad_response"},
	{errorHead + `loading OpenAPI spec for "v1.a.io" failed with: dial tcp: i/o timeout`, "aggregated_api_failure v1.a.io timeout"},
	{errorHead + `Error updating APIService "v1.a.io" with err: resource not found`, "aggregated_api_failure v1.a.io other"},
	{errorHead + `failed to prepare current and previous objects: conversion webhook for a.io/v1, Kind=Pear returned 0 objects, expected 1`, "conversion_failure Pear.a.io bad_response"},
	{errorHead + "Unable to authenticate the request due to an error: x509: certificate has expired or is not yet valid", "certificate_expired"},
	{errorHead + `"Unable to authenticate the request" err="[invalid bearer token, service account token has expired]"`, "authentication_failure expired_token"},
	{errorHead + `Failed to make webhook authenticator request: Post "https://a/t": context deadline exceeded`, "authentication_webhook_failure https://a/t timeout"},
	{errorHead + `Failed to make webhook authorizer request: Post https://a/t: no such host`, "authorization_webhook_failure https://a/t unreachable"},
	{errorHead + `failed to list *core.Secret: unable to transform key "/registry/secrets/a/ timeout": no matching prefix found`, "kms_failure secrets other"},
	{errorHead + "failed to decrypt DEK, error: context deadline exceeded", "kms_failure timeout"},
	{head + `"Error getting keys" err="Timeout: Too large resource version: 9100, current: 8800"`, "watch_cache_behind"},
	{errorHead + `apiserver received an error that is not an metav1.Status: &errors.errorString{s:"error dialing backend: No agent available"}`, "tunnel_failure no_agent"},
	{errorHead + "error dialing backend: dial tcp 10.0.0.9:10250: i/o timeout", "tunnel_failure 10.0.0.9:10250 timeout"},
	{head + "etcd,kms-providers check failed: readyz\n[-]etcd failed: etcdserver: no leader\n[-]kms-providers failed: x", "health_check_failure etcd,kms-providers"},
	{head + "healthz check failed: etcd", "health_check_failure etcd"},
	{errorHead + "Cache consistency check failed: pods", "log"},
	{errorHead + "failed to list *core.Secret: rpc error: code = ResourceExhausted desc = grpc: message too large (5 bytes)", "list_too_large *core.Secret"},
	{errorHead + "error retrieving resource lock a/b: Unauthorized", "lease_failure a/b renewal"},
	{errorHead + `"Error retrieving lease lock" err="EOF" lock="a/b"`, "lease_failure a/b renewal"},
	{errorHead + `Failed to update lock optimitically: conflict, falling back to slow path`, "log"},
	{head + `"Failed to renew lease" lock="a/b" err="context deadline exceeded"`, "lease_failure a/b lost"},
	{head + "failed to renew lease a/b: context canceled", "lease_failure a/b canceled"},
	{errorHead + `"leaderelection lost"`, "leadership_lost lost"},
	{errorHead + "apiserver was unable to write a JSON response: http: Handler timeout", "handler_timeout"},
	{errorHead + status + `context.deadlineExceededError{}: context deadline exceeded`, "handler_timeout"},
	{errorHead + status + `&errors.errorString{s:"context canceled"}: context canceled`, "request_canceled"},
	{errorHead + status + `&status.Error{s:(*status.Status)(0xc0)}: rpc error: code = ResourceExhausted desc = grpc: message too large`, "list_too_large"},
	{errorHead + `"ListPodSandbox failed" err="rpc error: code = ResourceExhausted desc = grpc: received message larger than max (9 vs. 8)"`, "log"},
	{errorHead + `"kms plugin failed health check probe" err="rpc error: code = DeadlineExceeded desc = context deadline exceeded"`, "kms_failure timeout"},
	{errorHead + "failed to create connection to unix socket: /k.sock, error: no such file or directory", "kms_failure unreachable"},
	{errorHead + `"Unable to authenticate the request" err="[invalid bearer token, go-jose: error in cryptographic primitive]"`, "authentication_failure bad_signature"},
	{errorHead + `Unable to authenticate the request due to an error: [invalid bearer token, Post "https://a/t": x509: unknown]`, "authentication_webhook_failure https://a/t tls"},
	{errorHead + `unable to sync: events "x" is forbidden: not yet ready to handle request`, "server_not_ready"},

	{errorHead + `"command failed" err="open /a.crt: no such file or directory"`, "process_exit error"},
	{"F" + errorHead[1:] + "Error creating leases: timed out", "process_exit fatal"},
	{"fatal error: concurrent map writes", "process_exit crash"},
	{head + "panic: this is only quoted", "log"},

	{errorHead + `"Failed to watch" err="failed to list *v1.Pod: Get \"https://a:6443/api/v1/pods?limit=5\": dial tcp: connection refused"`, "api_call_failure a:6443 connection_refused"},
	{errorHead + `"Failed to watch" err="context canceled"`, "api_call_failure canceled"},
	{errorHead + `"Failed to watch" err="pods is forbidden: User \"a\" cannot watch"`, "api_call_failure forbidden"},
	{errorHead + `"Error updating node status" err="Unauthorized"`, "api_call_failure unauthorized"},
	{errorHead + `Failed to update lock optimistically: Put "https://a/apis/b": (Client.Timeout exceeded), falling back`, "api_call_failure a timeout"},
	{errorHead + `Failed to make webhook authenticator request: Post "https://a/apis/authentication.k8s.io/v1/tokenreviews": connection refused`, "api_call_failure a connection_refused"},
	{errorHead + `failed to pull: Get "https://registry.example/v2/": connection refused`, "log"},
	{errorHead + `sync "a/b" failed with admission webhook "w.io" denied the request: no`, "admission_denial w.io webhook"},
	{errorHead + `sync "a/b" failed with pods "c" is forbidden: exceeded quota: compute, requested: pods=1`, "admission_denial compute quota"},
	{errorHead + `sync "a/b" failed with pods "c" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no`, "admission_denial p policy"},
	{errorHead + `sync "a/b" failed with pods "c" is forbidden: violates PodSecurity "restricted:latest": root`, "admission_denial restricted:latest pod_security"},
	{errorHead + `deletion of namespace a failed: unable to retrieve the complete list of server APIs: a.io/v1: stale`, "aggregated_api_failure v1.a.io other"},
	{head + `"Event occurred" object="elm-1" kind="Node" reason="NodeNotReady"`, "node_not_ready elm-1"},
	{head + `"Event occurred" object="a/b" kind="Pod" reason="NodeNotReady"`, "log"},
	{head + `"Controller detected that all Nodes are not-Ready. Entering master disruption mode"`, "node_not_ready all_nodes"},
	{head + `"Probe failed" probeType="Liveness" pod="kube-system/etcd-a"`, "control_plane_pod_failure kube-system/etcd-a probe"},
	{head + `"Probe failed" probeType="Liveness" pod="shop/etcd-a"`, "log"},
	{errorHead + `"Error syncing pod, skipping" err="with CrashLoopBackOff" pod="kube-system/kube-apiserver-a"`, "control_plane_pod_failure kube-system/kube-apiserver-a crash_loop"},

	{etcdHead + `"trace","operation":"range","duration":"3s","steps":["'agreement among raft nodes'  (duration: 1s)","'range keys from bolt db'  (duration: 2s)"]}`, "etcd_trace range size 3s"},
	{etcdHead + `"defragmenting","path":"/db"}`, "etcd_defrag started"},
	{etcdHead + `"finished defragmenting directory","took":"2s"}`, "etcd_defrag finished 2s"},
	{etcdHead + `"Detected compaction hash mismatch"}`, "etcd_corrupt corrupt"},
	{etcdHead + `"5e1d90c4a7b3f208 stepped down to follower since quorum is not active"}`, "etcd_quorum_lost 5e1d90c4a7b3f208"},
	{etcdHead + `"serving /health false due to an alarm","alarm":"memberID:1 alarm:NOSPACE "}`, "etcd_alarm no_space"},
	{etcdHead + `"message exceeded backend quota; raising alarm"}`, "etcd_alarm no_space"},
	{kineHead + `"Errors present on etcd cluster: memberID:4 alarm:NOSPACE "`, "etcd_alarm no_space"},
	{kineHead + `"Slow SQL: SELECT 1" duration=5.5s`, "datastore_slow 5.5s"},
	{kineHead + `"error while range on /registry/health : dial tcp 10.0.0.9:5432: connect: connection refused"`, "datastore_error connection_refused"},
	{"\x1b[33mWARN\x1b[0m[2026-10-09T10:21:09.1Z] Slow SQL: SELECT 1  \x1b[33mduration\x1b[0m=5.5s", "datastore_slow 5.5s"},
	{`{"duration":5500000000,"message":"Slow SQL: SELECT 1","severity":"warning","time":"2026-10-09T10:21:10.1Z"}`, "datastore_slow 5.5s"},
}

// troubleOf returns the kind of an event, and the values of its Trouble that are not zero.
func troubleOf(ev *parser.Event) string {
	words := []string{ev.Kind}
	if t := ev.Trouble; t != nil {
		words = append(words, t.Subject, t.Reason)
		if t.Duration != 0 {
			words = append(words, t.Duration.String())
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestTroubles(t *testing.T) {
	for _, c := range troubles {
		forms := []string{c.line, "May 12 07:00:01 elm-1 k3s[900]: " + c.line}
		if text, isKlog := strings.CutPrefix(c.line, errorHead); isKlog {
			forms = append(forms, text)
			if text[0] != '"' {
				forms = append(forms, errorHead+`"Unhandled Error" err=`+strconv.Quote(text)+` logger="UnhandledError"`)
				forms = append(forms, fmt.Sprintf(`{"ts":1778569201000.5,"caller":"a.go:1","msg":%s}`, show(text)))
			}
		}
		for _, line := range forms {
			ev := parseOne(t, line)
			expect(t, line, troubleOf(&ev.Event), c.want)
		}
	}
}

func TestOwnTimeAndLevel(t *testing.T) {
	for line, want := range map[string]string{
		`{"level":"error","ts":"2024-10-09T01:00:05.250+0200","caller":"a/b.go:1","msg":"x","n":1}`: "2024-10-08T23:00:05.25Z error a/b.go:1 x n=1 true",
		`{"level":"warn","ts":"2024-10-09T01:00:05.250Z","caller":"a/b.go:1","msg":"x","took":"4`:   "2024-10-09T01:00:05.25Z warning a/b.go:1 x  true incomplete",
		`{"level":"warn","ts":"2024-10-09T01:00:05.250Z","caller":"a/b.go:1","msg":"x"}{"a":1}`:     "2024-10-09T01:00:05.25Z warning a/b.go:1 x  true malformed",
		"2019-11-05 10:00:03.123456 C | etcdmain: x":                                                "2019-11-05T10:00:03.123456Z fatal etcdmain x  true",
		`time="2025-08-12 09:00:00" level=warning msg="x" component=kine`:                           "2025-08-12T09:00:00Z warning  x component=kine false",
		`time="2025-08-12 09:00:00" level=info msg=` + strconv.Quote(etcdHead+`"x"}`):               "2026-05-12T07:00:01.001Z warning a/b.go:1 x  true",
	} {
		ev := parseOne(t, line)
		got := fmt.Sprintln(stamp(ev.Time), ev.Level, ev.Caller, ev.Message, pairs(ev.Fields), ev.PreciseTime, ev.Problem)
		expect(t, line, strings.TrimSpace(got), want)
	}
}

func TestWhatAClientChoosesGivesNoKind(t *testing.T) {
	for _, words := range []string{"etcdserver: no leader", "No agent available", "database is locked", "Too large resource version: 2, current: 1"} {
		for line, want := range map[string]string{
			errorHead + `failed to get role: roles "` + words + `" not found`:                                                                 "log",
			errorHead + `not an metav1.Status: &errors.errorString{s:"role \"` + words + `\" is gone"}`:                                       "log",
			errorHead + `"Unhandled Error" err="role \"` + words + `\" is gone"`:                                                              "log",
			errorHead + status + `&errors.errorString{s:"x"}: failed to create typed patch object (a/b; /v1, Kind=ConfigMap): .data.` + words: "log",
			errorHead + status + `&fmt.wrapError{msg:"unknown patch type: ` + words + `"}`:                                                    "log",
			errorHead + "unable to parse requirement: found '" + words + "', expected a key":                                                  "log",
			errorHead + "StorageError: invalid object, Code: 4, Key: /registry/roles/a/" + words:                                              "log",
			errorHead + `sync failed with admission webhook "w.io" denied the request: ` + words:                                              "admission_denial",
			errorHead + `"Denied" userAgent="` + words + `"`:                                                                                  "log",
			errorHead + `rejected by webhook "w.io": ` + words:                                                                                "webhook_denial",
			head + "GET /api: (1s) 200 [failed " + words + " 10.0.0.1:4]":                                                                     "http_request",
			`"Get" url:/api,user-agent:` + words:                                                                                              "log",
			`{"kind":"Event","userAgent":"` + words:                                                                                           "log",
		} {
			expect(t, line, parseOne(t, line).Kind, want)
		}
	}
}

func TestTroubleIn(t *testing.T) {
	for message, want := range map[string]string{
		"etcdserver: leader changed": "etcd_error leader_changed",
		`Internal error occurred: failed calling webhook "w.io": Post "https://w": connection refused`: "webhook_error w.io connection_refused",
		"context deadline exceeded": "",
		`Internal error occurred: encryptedDEKSource with keyID hash "sha256:6b" expired at 2026-10-09T10:20:00Z`:                                                "kms_failure expired_key",
		`pods "a" is forbidden: error looking up service account a/b: etcdserver: request timed out`:                                                             "etcd_error timeout",
		`storage is (re)initializing: failed to list a.io/v1, Kind=Pear: conversion webhook for a.io/v2, Kind=Pear failed: Post "https://w": connection refused`: "conversion_failure Pear.a.io connection_refused",
		`Failed to update lease: Put "https://10.0.0.9:6443/apis/x": connection refused`:                                                                         "",
		`failed to create typed patch object (a/etcdserver: no leader; rbac.authorization.k8s.io/v1, Kind=Role): .x: field not declared in schema`:               "",
		`unknown patch type: etcdserver: no leader`:                          "",
		`roles "etcdserver: no leader" not found`:                            "",
		`admission webhook "w.io" denied the request: etcdserver: no leader`: "admission_denial w.io webhook",
	} {
		kind, trouble := parser.TroubleIn(message)
		expect(t, message, troubleOf(&parser.Event{Kind: kind, Trouble: &trouble}), want)
	}
}
