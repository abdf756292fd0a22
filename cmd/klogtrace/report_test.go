package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var (
	threeServers = testlog.Path("exports/kubectl-logs.txt")
	inducedRun   = testlog.Path("logs/incidents/v1.33-v2")
)

// figuresOf returns some values of the JSON report, with spaces between them.
func figuresOf(t *testing.T, keys string, args ...string) string {
	t.Helper()
	var figures testlog.Event
	testlog.Must(t, json.Unmarshal([]byte(run(append([]string{"report", "--json"}, args...)...).stdout), &figures))
	var values []string
	for key := range strings.FieldsSeq(keys) {
		values = append(values, figures.Get(key))
	}
	return strings.Join(values, " ")
}

func TestReport(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	testlog.Expect(t, "figures", figuresOf(t, "traces requests.count all_stalls.count", "--html", page, clusterB), "23 22 4")
	testlog.ExpectContains(t, run("report", clusterB).stdout, "22 slow requests", "stalled 4 times")
	testlog.ExpectContains(t, testlog.ReadFile(t, page), "22 slow requests")
	testlog.ExpectContains(t, run("report", "--markdown", threeServers).stdout, "- **Verdict:** etcd was slow", "## Incident 2", "| kube-apiserver-cp-2 | 57 |")

	log := testlog.WriteFile(t, "api.log", "x")
	run("report", "--html", log).expect(t, 2, "would overwrite a log")
}

func TestReportNarrows(t *testing.T) {
	for flags, want := range map[string]string{
		"--server cp-1":                "5",
		"--client inventory":           "5",
		"--client 10.244.7.31":         "5",
		"--namespace payments":         "10",
		"--resource secrets":           "5",
		"--verb list --resource pods":  "5",
		"--since 21:10 --until 21:11":  "22",
		"--since 2026-12-25T21:30:00Z": "3",
	} {
		testlog.Expect(t, flags, figuresOf(t, "requests.count", append(strings.Fields(flags), threeServers)...), want)
	}
	testlog.ExpectContains(t, run("report", "--tables", "--top", "2", threeServers).stdout, "kubectl", "… and 7 more")
}

func TestReportComparesRates(t *testing.T) {
	text := strings.Join(strings.Fields(run("report", "--since", "21:00", "--until", "21:20", "--compare", "21:10", threeServers).stdout), " ")
	testlog.ExpectContains(t, text, "after 2026-12-25 21:10:00 UTC", "slow or failed, client inventory-exporter 0.00", "slow requests 0.30 5.40 ×18.00")
	testlog.ExpectContains(t, run("report", "--compare", "2020-01-01", threeServers).stdout, "nothing to compare")
}

func TestReportTellsOneIncident(t *testing.T) {
	second := run("report", "--incident", "2", threeServers).stdout
	testlog.ExpectContains(t, second, "Incident:    #2 ")
	_, id, _ := strings.Cut(second, "Id:")
	testlog.Expect(t, "by its id", run("report", "--incident", strings.TrimSpace(id), threeServers).stdout, second)
	run("report", "--incident", "99", threeServers).expect(t, exitFailure, `no incident "99"`)
}

func TestReportOnOneRequest(t *testing.T) {
	slow := testlog.Where(run("parse", inducedRun+"/apiserver.log.gz").expect(t, 0), "cause.class", "etcd")[4].Get("request.audit_id")
	testlog.ExpectContains(t, run("report", "--audit-id", slow, inducedRun).stdout, "audit, ", "trace, ", "user: client", "Meanwhile:", "part of incident #", "Txn call")
	missing := run("report", "--audit-id", "none", inducedRun)
	testlog.Expect(t, "status", missing.code, exitFailure)
	testlog.ExpectContains(t, missing.stdout, "No entry has this audit id")
}

func TestReportFailsOnlyOnWhatIsAsked(t *testing.T) {
	exitFailedOn := new(console).exitCode(errFailedOn)
	healthy, nonsense := testlog.Path("cases/log-follow-blamed.log"), testlog.WriteFile(t, "notes", "hello")
	onlyNotices := testlog.Path("logs/cluster/v1.28-c-flattened.log")
	for _, test := range []struct {
		failOn, file string
		want         int
	}{
		{"incident", threeServers, exitFailedOn}, {"incident", healthy, 0}, {"kms,etcd", threeServers, exitFailedOn}, {"kms", threeServers, 0},
		{"incident", onlyNotices, 0}, {"notice", onlyNotices, exitFailedOn}, {"degraded", threeServers, exitFailedOn}, {"outage", threeServers, 0},
		{"unreadable", nonsense, exitFailedOn}, {"unreadable", nonsense + ".missing", exitFailedOn}, {"unreadable", clusterB, 0}, {"etdc", clusterB, exitUsage},
	} {
		testlog.Expect(t, test.failOn+" "+test.file, run("report", "--fail-on", test.failOn, test.file).code, test.want)
	}
	testlog.Expect(t, "without the flag", run("report", clusterB).code, 0)
}

func TestRedactedReportNamesNothingOfOnesOwn(t *testing.T) {
	log := testlog.WriteFile(t, "acme-prod.log", testlog.Read("exports/kubectl-logs.txt"))
	page := filepath.Join(t.TempDir(), "page.html")
	for _, form := range []string{"--tables", "--markdown", "--json"} {
		ran := run("report", "--redact", "all", form, "--html", page, log, "/absent/acme-edge.log")
		testlog.ExpectContains(t, ran.stdout, "etcd was slow", "Some input is missing", "kube-controller-manager")
		testlog.ExpectLacks(t, ran.stdout+testlog.ReadFile(t, page), "acme", "inventory", "payments", "10.244.7.31", "worker-5")
	}
	for flags, want := range map[string]string{
		"--namespace payments": "10", "--client inventory-exporter": "5", "--client 10.244.7.31": "5", "--server kube-apiserver-cp-1": "5", "--client inventory": "0",
	} {
		testlog.Expect(t, flags, figuresOf(t, "requests.count", append(strings.Fields(flags), "--redact", "all", log)...), want)
	}
}

func TestReportOnAnExportThatLacksRowsSaysSoAndFails(t *testing.T) {
	ran := run("report", "--fail-on", "unreadable", testlog.Path("cases/es-skipped-cluster.json"))
	testlog.Expect(t, "status", ran.code, exitFailedOn)
	testlog.ExpectContains(t, ran.stdout, "Some input is missing.", "Missing:", "skipped")
}

func TestReportOnALeanAuditLogHasTheSameTotals(t *testing.T) {
	whole := testlog.Path("logs/control-planes/v1.34/cp-2/audit.log.gz")
	lean := testlog.WriteFile(t, "lean.jsonl", run("parse", "--audit-keep", "slow,failed", whole).stdout)
	const totals = "audit.requests audit.slow audit.failed audit.verbs requests.count failed_requests health"
	testlog.Expect(t, totals, figuresOf(t, totals, lean), figuresOf(t, totals, whole))
	testlog.ExpectContains(t, run("report", "--tables", lean).stdout, "from summaries", "Lists without a limit", "Load by user")
	testlog.Expect(t, "a share of what summaries cannot narrow", figuresOf(t, "audit.requests", "--namespace", "kube-system", lean), "")
	testlog.ExpectContains(t, run("parse", "--table", "--verb", "get", lean).stderr, "only counted")
}

func TestReportFollowsRulesOfOnesOwn(t *testing.T) {
	rules := testlog.WriteFile(t, "rules.yaml", `
signatures: [{cause: vault_sidecar, match: ACME-4711, next: Restart the sidecar.}]
silences: [{cause: etcd}, {match: harmless}]
runbooks: {vault_sidecar: "https://wiki.example.com/vault"}
`)
	log := testlog.WriteFile(t, "kube-apiserver.log", testlog.Read("cases/recurring-timeouts-fragmented.log")+
		"E1225 21:14:00.000000       1 a.go:1] ACME-4711: sealed\nE1225 21:14:01.000000       1 a.go:1] this is harmless\n")
	ran := run("report", "--rules", rules, "--fail-on", "vault_sidecar", log)
	testlog.Expect(t, "status", ran.code, exitFailedOn)
	testlog.ExpectContains(t, ran.stdout, "#1 vault_sidecar", "Restart the sidecar.", "https://wiki.example.com/vault", "Your rules hid 1 incident and 1 line.")
	run("report", "--fail-on", "vault_sidecar", log).expect(t, exitUsage, `"vault_sidecar" is none of`)
	run("report", "--rules", testlog.WriteFile(t, "bad.yaml", "silences:\n  - cuase: etcd\n"), log).expect(t, exitUsage, "--rules: ", "bad.yaml:2")
}

func TestReportNamesAWrongFlag(t *testing.T) {
	run("report", "--since", "noon", clusterB).expect(t, exitUsage, `--since: "noon" is not a time`)
	run("report", "--compare", "noon", clusterB).expect(t, exitUsage, "--compare: ")
	run("report", "--json", "--markdown", clusterB).expect(t, exitUsage, "not both")
	run("report", "--top", "0", clusterB).expect(t, exitUsage, "--top")
}

func TestFollowPrintsLinesAndTheReportOnInterrupt(t *testing.T) {
	stdin, feed, err := os.Pipe()
	testlog.Must(t, err)
	output, stdout := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- (&console{stdin: stdin, stdout: stdout, stderr: io.Discard}).run([]string{"report", "--follow"})
		_ = stdout.Close()
	}()
	// The last line moves the log's time on, so that the incident need not wait for the wall clock.
	_, err = feed.WriteString(testlog.Read("cases/lease-lost.log") + "I1225 21:14:00.000000       1 a.go:1] later\n")
	testlog.Must(t, err)
	lines := bufio.NewReader(output)
	first, _ := lines.ReadString('\n') // the pipe is still open
	testlog.ExpectContains(t, first, "21:13:08 failed", "kube-controller-manager")

	testlog.Must(t, syscall.Kill(os.Getpid(), syscall.SIGINT))
	rest, err := io.ReadAll(lines)
	testlog.Must(t, err)
	testlog.ExpectContains(t, string(rest), "OPENED", "Verdict:     etcd was slow", "2 slow requests")
	testlog.Expect(t, "status", <-code, 0)
	testlog.Must(t, feed.Close())
}
