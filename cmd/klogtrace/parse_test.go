package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func auditRecord(id, day, stage, verb, name, user string, status int) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":%q,"stage":%q,"requestURI":"/api/v1/namespaces/shop/secrets/%s","verb":%q,`+
		`"user":{"username":%q},"sourceIPs":["10.0.0.7"],"userAgent":"kubectl/v1.33.0","responseStatus":{"code":%d},`+
		`"requestReceivedTimestamp":"2026-05-%[7]sT07:00:00.1Z","stageTimestamp":"2026-05-%[7]sT07:00:00.2Z"}`+"\n", id, stage, name, verb, user, status, day)
}

var threeRequests = auditRecord("a", "12", "ResponseComplete", "delete", "db", "fern", 200) +
	auditRecord("b", "11", "ResponseComplete", "update", "db", "moss", 503) +
	auditRecord("c", "12", "ResponseComplete", "get", "tls", "moss", 403)

func TestParseNarrows(t *testing.T) {
	log := testlog.WriteFile(t, "audit.log", threeRequests)
	for flags, want := range map[string]string{
		"--verb delete": "a", "--verb DELETE": "a", "--verb update": "b", "--verb put": "b", "--verb Get,PUT": "b c",
		"--name db": "a b", "--user moss": "b c", "--status 403": "c", "--status 5xx,200": "a b", "--resource secrets --namespace shop --client kubectl": "a b c",
		"--since 2026-05-12": "a c", "--until 2026-05-12": "b", "--since 06:59 --until 07:01": "a c", "--cluster other": "",
	} {
		ran := run(append([]string{"parse", log}, strings.Fields(flags)...)...)
		testlog.Expect(t, flags, strings.Join(strings.Fields(testlog.Column(testlog.Events(t, ran.stdout), "request.audit_id")), " "), want)
	}
	run("parse", "--status", "bad", log).expect(t, exitUsage, `--status: "bad"`)
}

func TestParseTableHasOneRowForEachRequest(t *testing.T) {
	// The client has used the id "a" for two requests.
	log := auditRecord("a", "12", "RequestReceived", "delete", "db", "fern", 0) + threeRequests + auditRecord("a", "13", "ResponseComplete", "delete", "db", "e\u202evil", 200)
	table := run("parse", "--table", "--name", "db", testlog.WriteFile(t, "audit.log", log)).stdout
	var rows []string
	for row := range strings.Lines(table) {
		rows = append(rows, strings.Join(strings.Fields(row), " "))
	}
	testlog.ExpectContains(t, strings.Join(rows, "\n"), "2026-05-11 07:00:00.100", "PUT secrets shop/db 503 100ms moss kubectl 10.0.0.7 b\n2026-05-12 07:00:00.100",
		"DELETE secrets shop/db 200 100ms fern kubectl 10.0.0.7 a\n2026-05-13", `e\u202evil`)
	testlog.Expect(t, "lines of\n"+table, len(rows), 4)
	testlog.ExpectContains(t, run("parse", "--table", "--name", "none", testlog.WriteFile(t, "audit.log", log)).stderr, "no request matches")
}
