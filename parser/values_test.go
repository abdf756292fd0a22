package parser_test

import (
	"testing"

	"github.com/klogtrace/klogtrace/parser"
)

func TestWithoutValues(t *testing.T) {
	for text, want := range map[string]string{
		`Post "https://n:10250/exec/a/b/c?command=sh&command=SECRET": EOF`:    `Post "https://n:10250/exec/a/b/c?command=sh&command=…": EOF`,
		`/exec?command=PASS%3DSECRET+mysql&tty=1`:                             `/exec?command=PASS…&tty=1`,
		`GET /api/v1/nodes/a/proxy/logs?key=SECRET: (1s) 200`:                 `GET /api/v1/nodes/a/proxy/logs?…: (1s) 200`,
		`/api/v1/pods?watch=true&access_token=SECRET`:                         `/api/v1/pods?watch=true&access_token=…`,
		`/api/v1/namespaces/proxy/pods?limit=5`:                               `/api/v1/namespaces/proxy/pods?limit=5`,
		`/api/v1/namespaces/a/services/proxy?timeout=5s`:                      `/api/v1/namespaces/a/services/proxy?timeout=5s`,
		`Job "a" is invalid: spec.template: Invalid value: {"env":"SECRET"}`:  `Job "a" is invalid: spec.template: Invalid value: …`,
		`container &Container{Env:[]EnvVar{{Value:SECRET}}} start failed`:     `container &Container{…`,
		`obj: &v1.WatchEvent{Object:runtime.RawExtension{Raw:[]uint8{0x53}}}`: `obj: &v1.WatchEvent{Object:runtime.RawExtension{Raw:[]uint8{…`,
		`Failed to set admission audit annotation w/k to SECRET for mutating`: `Failed to set admission audit annotation …`,
		`error in txn put:<key:"/a" value:"SECRET" > : context canceled`:      `error in txn put:<key:"/a" value:… > : context canceled`,
		`Slow SQL (total time: 1s): INSERT values(?) : [[/a [83 69 67]]]`:     `Slow SQL (total time: 1s): INSERT values(?) : …`,
		status + `&errors.errorString{s:"map: map[a:SECRET] has no key"}`:     status + "map…",
		status + `&errors.errorString{s:"map: map[a:SECR`:                     status + "map…",
		status + `typed.ValidationErrors{{Path:"SECRET"}}`:                    status + "typed…",
		status + `rpctypes.EtcdError{code:0xe, desc:"etcdserver: no leader"}`: status + `rpctypes.EtcdError{code:0xe, desc:"etcdserver: no leader"}`,
	} {
		got := parser.WithoutValues(text)
		expect(t, text, got, want)
		expect(t, text+", a second time", parser.WithoutValues(got), want)
	}
}

func TestAFailedStepKeepsOnlyTheServersWords(t *testing.T) {
	ev := parseOne(t, head+`Trace[7]: "Create" url:/api/v1/secrets (12-May-2026 07:00:00.000) (total time: 900ms):`,
		`Trace[7]: ---"Write to database call failed" len:9,err:Secret "a" is invalid: data: a,b:SECRET 900ms (07:00:00.900)`,
		`Trace[7]: [900ms] [900ms] END`)
	expect(t, "fields", pairs(ev.Trace.Steps[0].Fields), `len=9|err=Secret "a" is invalid…`)
}

func TestAnnotationsOfAnAuditRecord(t *testing.T) {
	ev := parseOne(t, `{"auditID":"a","stage":"ResponseComplete","verb":"create","requestReceivedTimestamp":"2026-05-12T07:00:00.0Z",`+
		`"stageTimestamp":"2026-05-12T07:00:03.0Z","annotations":{"k8s.io/deprecated":"true","k8s.io/removed-release":"1.32",`+
		`"apiserver.latency.k8s.io/validating-webhook":"3s","failed-open.validating.webhook.admission.k8s.io/round_0_index_0":"w.io"}}`)
	expect(t, "audit", []any{ev.Audit.Deprecated, ev.Audit.RemovedRelease, ev.Audit.FailedOpen}, []any{true, "1.32", []string{"w.io"}})
	expect(t, "webhook", ev.Webhook, &parser.Webhook{Name: "w.io", Type: "validating"})
}

func TestA401FromBehindAProxyEndsOnce(t *testing.T) {
	var ends []string
	for _, stage := range []string{parser.StageResponseStarted, parser.StageResponseComplete} {
		ev := parseOne(t, `{"auditID":"a","stage":"`+stage+`","verb":"get","user":{"username":"fern"},"responseStatus":{"code":401}}`)
		if ev.EndsRequest() {
			ends = append(ends, stage)
		}
	}
	expect(t, "last records", ends, []string{parser.StageResponseComplete})
}

func TestAWatchListIsAList(t *testing.T) {
	ev := parseOne(t, head+`Trace[9]: "WatchList" url:/api/v1/pods,user-agent:a,verb:WATCH (12-May-2026 07:00:00.000) (total time: 900ms):`,
		`Trace[9]: ---"Writing initial events done" 900ms (07:00:00.900)`, `Trace[9]: [900ms] [900ms] END`)
	expect(t, "message", ev.Request.Verb+": "+ev.Message, "LIST: WatchList pods took 900ms (response)")
}

func TestAFirstLineCutByATerminal(t *testing.T) {
	ev := parseOne(t, head+`Trace[2]: "GuaranteedUpdate etcd3" type:*coordination.Lease (st`, `Trace[2]: [7s] [7s] END`)
	expect(t, "message and problem", ev.Message+" "+ev.Problem, "GuaranteedUpdate etcd3 took 7s (storage) incomplete")
}

func FuzzValues(f *testing.F) {
	for _, c := range troubles {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parser.TroubleIn(text)
		parse(errorHead+text, errorHead+status+text)
	})
}
