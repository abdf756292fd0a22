package pipeline

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func TestAuditKeep(t *testing.T) {
	record := func(id, verb, status, end string) string {
		return `{"auditID":"` + id + `","stage":"ResponseComplete","verb":"` + verb + `","responseStatus":{"code":` + status +
			`},"requestReceivedTimestamp":"2026-05-12T07:00:00.0Z","stageTimestamp":"2026-05-12T07:00:` + end + `Z"}`
	}
	lines := []string{
		record("fast", "get", "200", "00.5"), record("slow", "get", "200", "00.6"), record("watch", "watch", "200", "30.0"),
		record("404", "get", "404", "00.1"), record("401", "get", "401", "00.1"), record("429", "get", "429", "00.1"), record("503", "get", "503", "00.1"),
		record("cut", "get", "200", "00.1")[:60], head + "no record",
	}
	for keep, want := range map[string]string{
		"all": "fast slow watch 404 401 429 503 cut ", "slow": "slow cut ", "failed": "401 429 503 cut ", "Slow, failed": "slow 401 429 503 cut ",
	} {
		testlog.Expect(t, keep, testlog.Column(newRig(t, "", "audit_keep", keep).events(event.Origin{}, lines...), "request.audit_id"), want)
	}
	for _, bad := range []string{"none", "all,slow", ","} {
		_, err := config.Load(testlog.Lookup("audit_keep", bad))
		testlog.Expect(t, bad+" is refused", err != nil, true)
	}
}

func TestOnlyKeepRawShowsBodies(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	shows := func(r *rig, line string) bool {
		r.events(event.Origin{}, line)
		return strings.Contains(string(r.output)+r.reports, testlog.Secret)
	}
	testlog.Expect(t, "with keep_raw", shows(newRig(t, "", "keep_raw", "on"), record), true)

	panicking := newRig(t, "")
	panicking.parse = func(*parser.Entry) *parser.Event { panic("a fault of ours") }
	testlog.Expect(t, "after a panic", shows(panicking, record), false)

	for at := range len(record) {
		for _, damage := range []string{"", "x", `"`, "}", `\`} {
			if line := record[:at] + damage + record[at+1:]; shows(newRig(t, "agent"), line) {
				t.Fatalf("a body is shown for %s", line)
			}
		}
	}
}

func TestIDsOfAuditAndEtcdDoNotDependOnTheAgent(t *testing.T) {
	lines := []string{testlog.AuditWithBodies(8), testlog.Lines("logs/incidents/v1.33-v2/etcd1.log.gz")[0]}
	ids := func(agent string) string {
		return testlog.Column(newRig(t, agent).events(event.Origin{Chunk: event.Hash(agent, nil)}, lines...), "id")
	}
	testlog.Expect(t, "ids", ids("a"), ids("b"))
}
