package pipeline

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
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
		"all": "fast slow watch 404 401 429 503 cut ", "slow": "slow cut ", "failed": "401 429 503 cut ", "Slow, failed": "slow 401 429 503 cut  ",
	} {
		testlog.Expect(t, keep, testlog.Column(newRig(t, "", "audit_keep", keep).events(event.Origin{}, lines...), "request.audit_id"), want)
	}
	for _, bad := range []string{"none", "all,slow", ","} {
		_, err := config.Load(testlog.Lookup("audit_keep", bad))
		testlog.ExpectError(t, bad, err, "audit_keep")
	}
}

func TestOnlyKeepRawShowsBodies(t *testing.T) {
	record := testlog.AuditWithBodies(8)
	shown := func(r *rig, line string) string {
		r.output = nil
		r.events(event.Origin{}, line)
		return string(r.output) + r.reports
	}
	testlog.ExpectContains(t, shown(newRig(t, "", "keep_raw", "on"), record), testlog.Secret)

	panicking := newRig(t, "")
	panicking.parse = func(*assemble.Entry) *parser.Event { panic("a fault of ours") }
	testlog.ExpectLacks(t, shown(panicking, record), testlog.Secret)

	r, damages := newRig(t, "agent"), []string{"", "x", `"`, "}", `\`}
	for at := range len(record) {
		// Every damage is tried on the punctuation, and one on each other byte.
		tried := damages[at%len(damages):][:1]
		if strings.ContainsAny(record[at:at+1], `{}[]:,`) {
			tried = damages
		}
		for _, damage := range tried {
			testlog.ExpectLacks(t, shown(r, record[:at]+damage+record[at+1:]), testlog.Secret)
		}
	}
}

func TestTheIDOfAnAuditRecordDoesNotDependOnTheAgent(t *testing.T) {
	lines := []string{testlog.AuditWithBodies(8)}
	ids := func(agent string) string {
		return testlog.Column(newRig(t, agent).events(event.Origin{Chunk: event.Hash(agent, nil)}, lines...), "id")
	}
	testlog.Expect(t, "ids", ids("a"), ids("b"))
}
