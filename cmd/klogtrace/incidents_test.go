package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func incidentEvent(number int, node, cause, severity string) string {
	return fmt.Sprintf(`{"time":"2026-03-30T12:03:00Z","id":"%032x","kind":"incident","level":"warning","message":"Ended","incident":`+
		`{"transition":"ended","node":%q,"id":"i%[1]d","cluster":"prod","start":"2026-03-30T12:00:00Z","end":"2026-03-30T12:02:10Z",`+
		`"cause":%[3]q,"severity":%q,"state":"over","subject":"a\tb\u001b"}}`+"\n", number, node, cause, severity)
}

func TestIncidents(t *testing.T) {
	events := testlog.WriteFile(t, "events", incidentEvent(1, "cp1", "ours", "degraded")+incidentEvent(2, "cp2", "ours", "outage")+incidentEvent(3, "cp1", "mild", "notice"))
	testlog.Expect(t, "the list", run("incidents", events).stdout, `START (UTC)          LASTED  CLUSTER  SEVERITY  STATE  CAUSE  AGENTS  WHAT
2026-03-30 12:00:00  2m10s   prod     outage    over   ours   2       ours (a\tb\x1b).
`)
	listed := run("incidents", "--json", "--notices", events).expect(t, 0)
	testlog.Expect(t, "causes", testlog.Column(listed, "cause"), "ours mild")
	testlog.Expect(t, "agents", fmt.Sprint(listed[0]["seen_by"]), "[cp1 cp2]")

	testlog.ExpectContains(t, run("incidents", "--cluster", "prod", events).stdout, "outage")
	testlog.ExpectContains(t, run("incidents", "--cluster", "prdo", events).stdout, "left out: 2, in prod.")
	testlog.ExpectContains(t, run("incidents", clusterB).stdout, "No agent has told of an incident")
	withoutKey, _, _ := strings.Cut(incidentEvent(1, "cp1", "ours", "outage"), `,"incident":`)
	run("incidents", testlog.WriteFile(t, "events", withoutKey+"}\n")).expect(t, exitFailure, "hold no incident")
	run("incidents").expect(t, exitUsage, "name the store")
	run("incidents", "--from", "cluster").expect(t, exitUsage, "name the store")
}
