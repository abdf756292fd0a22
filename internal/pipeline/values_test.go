package pipeline

import (
	"strconv"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// expectNoValue looks for the values of the bad requests that real API servers quote in logs/values.
func expectNoValue(t *testing.T, what string, output []byte) {
	t.Helper()
	if len(output) == 0 {
		t.Errorf("%s: no output", what)
	}
	testlog.ExpectLacks(t, what+": "+string(output), "CANARY", "Q0FOQVJZ", "9081726354")
}

func TestNoValueOfARequestIsInAnEvent(t *testing.T) {
	for _, name := range testlog.Names("logs/values/*") {
		testlog.ExpectContains(t, testlog.Read(name), "CANARY")
		for _, options := range [][]string{nil, {"keep_raw", "on", "redact", "ips"}} {
			r := newRig(t, "", options...)
			r.events(event.Origin{}, testlog.Read(name))
			expectNoValue(t, name+" "+strings.Join(options, " "), r.output)
		}
	}
}

func TestNoValueIsInADamagedLineOrItsRecord(t *testing.T) {
	for _, line := range testlog.Lines("logs/values/v1.33-audit.log.gz") {
		r := newRig(t, "")
		for cut := len(line) - 1; cut > 0; cut -= 29 {
			r.events(event.Origin{}, line[:cut])
			expectNoValue(t, "a cut record", r.output)
			r.output = nil
		}
		r.events(event.Origin{Keys: `,"record":{"parsed":` + auditjson.WithoutBodies(line) + `,"copy":` + strconv.Quote("?command=a&command=CANARY") + `}`}, line)
		expectNoValue(t, "a record that repeats its line", r.output)
	}
}

func TestCleanedLinesGiveTheSameEvents(t *testing.T) {
	for _, name := range append(testlog.Names("logs/values/*"), testlog.ClusterB, "logs/lab/v1.25.log") {
		cleaned := redact.Line(testlog.Read(name))
		expectNoValue(t, name, []byte(cleaned))
		got, want := newRig(t, "").events(event.Origin{}, cleaned), newRig(t, "").events(event.Origin{}, testlog.Read(name))
		for _, key := range []string{"kind", "problem", "request.url", "audit.message", "audit.denied_by", "cause.class"} {
			testlog.Expect(t, name+": "+key, testlog.Column(got, key), testlog.Column(want, key))
		}
	}
}

func TestATenantCannotForgeAnErrorOfEtcd(t *testing.T) {
	for _, name := range testlog.Names("logs/values/*") {
		r := newRig(t, "")
		testlog.ExpectContains(t, testlog.Read(name), "etcdserver: no leader")
		for _, ev := range r.events(event.Origin{}, testlog.Read(name)) {
			if kind, _ := parser.TroubleIn(ev.Get("audit.message")); kind == parser.KindEtcdError {
				t.Errorf("%s: %v names an error of etcd", name, ev)
			}
		}
		testlog.ExpectLacks(t, string(r.output)+string(r.Metrics.Text()), `"etcd_error"`)
	}
}

func TestWhatStaysOfARefusedRequest(t *testing.T) {
	r := newRig(t, "")
	r.events(event.Origin{}, testlog.Read("logs/values/v1.33-audit.log.gz"))
	testlog.ExpectContains(t, string(r.output),
		`"message":"failed to create typed patch object…"`, `/exec?command=mysql&command=…&container=c&stdout=true"`, `/proxy/login?…"`,
		`{"stage":"ResponseComplete","denial":"webhook","denied_by":"w.lab.example"}`, `"denial":"policy","denied_by":"no-keys"`,
		`"user":"ann","impersonated_user":"bob"`)
}
