package report

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

const (
	threeServers = "exports/kubectl-logs.txt"
	inducedRun   = "logs/incidents/v1.33-v2"
	auditLog     = "logs/incidents/v1.33-v2/audit.log.gz"
)

// feed reads files as the command does. A path may start with "CLUSTER=".
func feed(t testing.TB, consumer input.Consumer, paths ...string) {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup())
	testlog.Must(t, err)
	result, err := input.Read(context.Background(), &cfg.Pipeline, input.Request{Files: paths, ForReport: true, Say: func(string) {}}, consumer)
	testlog.Must(t, err)
	testlog.Expect(t, fmt.Sprint("unread files: ", result.Gaps), result.Unread, 0)
}

func reportWith(t *testing.T, options Options, paths ...string) *Report {
	t.Helper()
	options.LeaseDeadline = 10 * time.Second
	c := NewCollector(options)
	feed(t, c, paths...)
	r, err := c.Report()
	testlog.Must(t, err)
	return r
}

func reportOn(t *testing.T, log string) *Report {
	t.Helper()
	return reportWith(t, Options{Tables: true}, testlog.WriteFile(t, "api.log", log))
}

func textOf(t *testing.T, r *Report) string {
	t.Helper()
	var out strings.Builder
	testlog.Must(t, r.WriteText(&out))
	return out.String()
}

// wordsOf returns the text with single spaces, so that a test does not depend on the widths of columns.
func wordsOf(t *testing.T, r *Report) string {
	t.Helper()
	return strings.Join(strings.Fields(textOf(t, r)), " ")
}

var noon = time.Date(2026, 5, 12, 12, 0, 0, 0, time.UTC)

// audited returns an audit record. Extra is more keys, each after a comma.
func audited(start time.Time, took time.Duration, verb, uri string, status int, extra string) string {
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%x","stage":"ResponseComplete","requestURI":%q,"verb":%q,"user":{"username":"fern"},`+
		`"userAgent":"tool/1","responseStatus":{"code":%d},"requestReceivedTimestamp":%q,"stageTimestamp":%q%s}`+"\n",
		start.UnixNano(), uri, verb, status, start.Format(time.RFC3339Nano), start.Add(took).Format(time.RFC3339Nano), extra)
}

func block(number int, agent, step string, millis int) string {
	return fmt.Sprintf("I0512 07:00:01.000000       1 a.go:1] Trace[%d]: \"Get\" url:/api/v1/namespaces/a/pods/p,user-agent:%s,client:1 "+
		"(12-May-2026 07:00:00.000) (total time: %[4]dms):\nTrace[%[1]d]: ---%[3]q %[4]dms (07:00:09.000)\nTrace[%[1]d]: [%[4]dms] [%[4]dms] END\n", number, agent, step, millis)
}

func TestFirstLinesTellTheHealthAndTheWorstIncident(t *testing.T) {
	text := wordsOf(t, reportWith(t, Options{}, testlog.Path(threeServers)))
	start, _, _ := strings.Cut(text, " The logs show")
	testlog.Expect(t, "first line", start, "Health: Degraded. It is over.")
	testlog.ExpectContains(t, text, "Incident: #1 etcd (degraded, over)", "Verdict: etcd was slow", "21:10:03 to 21:12:07", "on kube-apiserver-cp-2", "inventory-exporter (10.244.7.31)",
		"kube-system/kube-controller-manager", "etcdserver: request timed out", "Check next:", "67 slow requests took 2m32s", "audit log")
	testlog.ExpectLacks(t, text, "Timeline", "Top clients")
}

func TestSentencesAreTheSameWithoutTheTables(t *testing.T) {
	log := testlog.Path(auditLog)
	testlog.Expect(t, "text", textOf(t, reportWith(t, Options{OnlySentences: true}, log)), textOf(t, reportWith(t, Options{}, log)))
}

func TestTablesAddTheFigures(t *testing.T) {
	text := textOf(t, reportWith(t, Options{Tables: true}, testlog.Path(threeServers)))
	testlog.ExpectContains(t, text, "Incidents, worst first", "Servers", "Top namespaces", "Top clients", "Errors", "Expensive lists", "48211", "went to Txn call failed")
	_, timeline, _ := strings.Cut(text, "Timeline")
	timeline, _, _ = strings.Cut(timeline, "\n\n")
	testlog.ExpectContains(t, timeline, "█", "!", "└21:00:00")
}

func TestReportFitsOneScreen(t *testing.T) {
	logs := []string{"big=" + testlog.Path("logs/control-planes/v1.34/cp-2")}
	for i := range 11 {
		logs = append(logs, fmt.Sprintf("edge-%d=%s", i, testlog.Path("cases/lease-lost.log")))
	}
	r := reportWith(t, Options{}, logs...)
	for _, r.options.Width = range []int{0, 80, 120} {
		text := textOf(t, r)
		if lines := strings.Count(text, "\n"); lines > screenLines {
			t.Errorf("at %d columns the report has %d lines:\n%s", r.options.Width, lines, text)
		}
		testlog.ExpectContains(t, text, "Health:", "big: ", "edge-9: ", "Evidence:", "Check next:", "Other incidents", "--incident N")
	}
}

func TestHealthyReportSaysWhyItsNoticesNeedNoAction(t *testing.T) {
	r := reportWith(t, Options{}, testlog.Path(testlog.ClusterA))
	testlog.Expect(t, "health", r.Health, diagnose.Healthy)
	for _, inc := range only(r.Incidents, func(inc *diagnose.Incident) bool { return !inc.Scattered }) {
		testlog.ExpectContains(t, textOf(t, r), inc.Why)
	}
	testlog.ExpectContains(t, textOf(t, r), "race with an install", "Scattered:")
}

func TestWrappingLosesNoWord(t *testing.T) {
	wrapped := textOf(t, reportWith(t, Options{Width: 80, Incident: "1"}, testlog.Path(threeServers)))
	for line := range strings.SplitSeq(wrapped, "\n") {
		if len([]rune(line)) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	testlog.Expect(t, "words", strings.Join(strings.Fields(wrapped), " "), wordsOf(t, reportWith(t, Options{Incident: "1"}, testlog.Path(threeServers))))
}

func TestStoryNamesItsChainAndItsNeighbours(t *testing.T) {
	r := reportOn(t, block(1, "a", "Txn call completed", 900))
	incident := func(id string, cause diagnose.Cause, causedBy string, second int) *diagnose.Incident {
		span := observe.AtTime(noon.Add(time.Duration(second)*time.Second)).Extended(0, 10*time.Second)
		return &diagnose.Incident{ID: id, Cause: cause, CausedBy: causedBy, Span: span, Episodes: []diagnose.Span{span}, Severity: diagnose.Degraded, State: diagnose.Over}
	}
	r.Incidents = []*diagnose.Incident{
		incident("a", "admission_webhook", "", 0), incident("b", "etcd_disk", "", 5), incident("c", "kms", "", 600),
		incident("d", "queue", "a", 2), incident("e", "lease_lost", "d", 8),
	}
	r.Incidents[2].State = diagnose.Ongoing
	for i, inc := range r.Incidents {
		r.numbers[incidentKey{"", inc.ID}] = i + 1
	}
	story := func(i int) string { return strings.Join(strings.Fields(r.textOf(r.Story(r.Incidents[i], true))), " ") }
	testlog.ExpectContains(t, story(0), "Led to: #4 queue at", "#5 lease_lost (through #4) at", "Nearby: #2 etcd_disk (the logs show no link).")
	testlog.ExpectContains(t, story(4), "Root: #4 queue at", "#1 admission_webhook at", "Nearby: #2 etcd_disk (the")
	testlog.Expect(t, "health", r.HealthDetail(), "The worst is over, but not #3 kms. The logs show 3 degradations.")
}

func TestRequestOfUnknownCauseSaysWhyTheLinesAroundItAreNotBlamed(t *testing.T) {
	const failedOpen = `W0512 12:00:02.000000       1 dispatcher.go:210] Failed calling webhook, failing open a.example.com: failed calling webhook "a.example.com": connection refused`
	log := audited(noon, 30*time.Second, "get", "/api/v1/pods/p", 200, "") + failedOpen
	r := reportWith(t, Options{AuditID: fmt.Sprintf("%x", noon.UnixNano())}, testlog.WriteFile(t, "kube-apiserver.log", log))
	testlog.Expect(t, "cause", r.Request.Request.Cause, unknownCause)
	testlog.ExpectContains(t, textOf(t, r), "Meanwhile:", "a.example.com", "They are not blamed")
}

func TestMarkdownStartsWithFiveSentences(t *testing.T) {
	for _, log := range []string{threeServers, testlog.ClusterA, "logs/cluster/v1.28-c-flattened.log", "logs/lab/v1.34-v0.log"} {
		var markdown strings.Builder
		testlog.Must(t, reportWith(t, Options{}, testlog.Path(log)).WriteMarkdown(&markdown))
		first := strings.Split(markdown.String(), "\n\n")[1]
		testlog.Expect(t, "sentences in "+first, strings.Count(first+" ", ". "), 5)
	}
}

func TestUnknownCountIsNeverZero(t *testing.T) {
	r := reportWith(t, Options{Tables: true}, testlog.Path("logs/incidents/v1.34-v0/apiserver.log.gz"))
	text := wordsOf(t, r)
	testlog.ExpectContains(t, text, "How many requests were slow is unknown, as there are no traces and no audit log", "at least", "! marks failed requests", "resource slow failed leases ?")
	testlog.ExpectLacks(t, text, " 0 slow", " 0 requests", " 0ms")
}

func TestImpactCountsEveryVictim(t *testing.T) {
	for clients, want := range map[int]string{5: "c03 and c04.", 8: "c03 and 4 more.", 30: "c03 and 26 more."} {
		var log strings.Builder
		for i := range clients {
			log.WriteString(block(i+1, fmt.Sprintf("c%02d", i), "Txn call completed", 1000))
		}
		testlog.ExpectContains(t, textOf(t, reportOn(t, log.String())), "It hit c00, c01, c02, "+want)
	}
}

func TestDurationsAreShort(t *testing.T) {
	testlog.Expect(t, "durations", fmt.Sprint(Millis(time.Hour), Millis(130*time.Minute), Millis(10*time.Minute), Millis(70*time.Second)), "1h 2h10m 10m 1m10s")
}

func TestHealthIsClaimedOnlyAsFarAsTheLogCanTell(t *testing.T) {
	const version = "I0512 07:00:01.000000       1 server.go:1] Version: "
	healthy := audited(noon, time.Millisecond, "list", "/api/v1/pods", 200, "")
	for log, want := range map[string]string{
		"":                  "Unknown. There is nothing to report on: the log is empty",
		"hello":             "Unknown. There are no klog lines",
		version + "v1.34.3": "cannot tell whether requests were slow",
		healthy:             "Healthy. No incident shows. Of 1 audited request, none was slow or failed",
		healthy + audited(noon.Add(time.Second), time.Millisecond, "list", "/api/v1/pods", 401, ""): "but 1 request failed",
		version + "v1.28.1\nE0512 07:00:02.000000       1 a.go:1] the flux capacitor is on fire":    "but no rule knows 1 error line",
	} {
		testlog.ExpectContains(t, reportOn(t, log).Summary[0].Text, want)
	}
	narrowed := reportWith(t, Options{Scope: Scope{Server: "cp-9"}}, testlog.Path(threeServers))
	testlog.ExpectContains(t, narrowed.Summary[0].Text, "Unknown. No entry matches", "from 2026-12-25 20:30:00 to 21:36:23", "kube-apiserver-cp-1, kube-apiserver-cp-2")
}

func TestMissingInputIsSaidFirst(t *testing.T) {
	c := NewCollector(Options{})
	feed(t, c, testlog.Path(threeServers))
	r, err := c.Report("The export has exactly 10,000 rows.")
	testlog.Must(t, err)
	lines := strings.Split(textOf(t, r), "\n")
	testlog.ExpectContains(t, lines[0], "Some input is missing.")
	testlog.ExpectContains(t, lines[1], "Missing:", "exactly 10,000 rows")
}

func TestLogsThatDoNotLineUpAreSaidFirst(t *testing.T) {
	var audit strings.Builder
	for i := range 10 {
		audit.WriteString(audited(noon.Add(time.Duration(i)*time.Minute), time.Millisecond, "get", "/api/v1/pods/p", 200, ""))
	}
	dir := filepath.Dir(testlog.WriteFile(t, "audit.log", audit.String()))
	testlog.AppendFile(t, filepath.Join(dir, "kube-apiserver.log"), "I0512 07:00:01.000000       1 server.go:1] Version: v1.34.3\nI0512 07:09:00.000000       1 a.go:1] later\n")
	testlog.ExpectContains(t, strings.Split(textOf(t, reportWith(t, Options{}, dir)), "\n")[1], "Clocks:", "--timezone")
}

func TestClustersStayApart(t *testing.T) {
	const troubled = "exports/plain/kube-apiserver-cp-2.log"
	logs := map[string]string{"calm": "logs/cluster/v1.28-c-flattened.log", "east": troubled, "twin": troubled, "west": "cases/lease-lost.log"}
	var all []string
	for name, log := range logs {
		all = append(all, name+"="+testlog.Path(log))
	}
	entryID := regexp.MustCompile(`"[0-9a-f]{32}"`) // a line that two clusters share has another in the second
	incidentsOf := func(r *Report, cluster string) string {
		encoded, err := json.Marshal(only(r.Incidents, func(inc *diagnose.Incident) bool { return inc.Cluster == cluster }))
		testlog.Must(t, err)
		return entryID.ReplaceAllString(string(encoded), "")
	}
	together := reportWith(t, Options{}, all...)
	for name, log := range logs {
		testlog.Expect(t, name+" among the others", incidentsOf(together, name), incidentsOf(reportWith(t, Options{}, name+"="+testlog.Path(log)), name))
	}
	narrowed := reportWith(t, Options{Scope: Scope{Cluster: "twin"}}, all...)
	testlog.Expect(t, "by --cluster", incidentsOf(narrowed, "twin")+incidentsOf(narrowed, "east"), incidentsOf(together, "twin")+"[]")
	lines := strings.Split(textOf(t, together), "\n")
	testlog.ExpectLacks(t, strings.Join(lines[:3], "\n"), "healthy")
	testlog.ExpectContains(t, lines[3], "calm: healthy")
	testlog.ExpectContains(t, reportWith(t, Options{Scope: Scope{Cluster: "north"}}, all...).Summary[0].Text, "The clusters are calm, east, twin, west.")
}

func TestClockGivesTheSameAsItsDate(t *testing.T) {
	onDay := func(day string, number int) string {
		return strings.NewReplacer("I0512", "I05"+day, "12-May", day+"-May").Replace(block(number, "on-"+day, "Txn call completed", 900))
	}
	// Only the earlier day shows that the store is kine.
	const kine = `time="2026-05-11T06:00:00Z" level=info msg="Kine available at unix://kine.sock"` + "\n"
	older, newer := testlog.WriteFile(t, "api.log", kine+onDay("11", 1)), testlog.WriteFile(t, "api.log", onDay("12", 2))
	reportSince := func(since string, files ...string) string {
		w, err := timerange.Parse(since, "", time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		testlog.Must(t, err)
		return textOf(t, reportWith(t, Options{Scope: Scope{Window: w}, Tables: true}, files...))
	}
	want := reportSince("2026-05-12 06:59", older, newer)
	testlog.ExpectContains(t, want, "1 slow request", "on-12", "since 2026-05-12 06:59:00 UTC")
	testlog.Expect(t, "oldest first", reportSince("06:59", older, newer), want)
	testlog.Expect(t, "newest first", reportSince("06:59", newer, older), want)
}

func TestLogTextStaysText(t *testing.T) {
	const attack = "<img\x1b]0;x\a\u202e\"'&|[a](http://www.b)`*"
	r := reportOn(t, block(1, attack, "</script><!--"+attack, 900))
	var markdown strings.Builder
	testlog.Must(t, r.WriteMarkdown(&markdown))
	testlog.ExpectContains(t, textOf(t, r), `<img\x1b]0;x\a\u202e`)
	testlog.ExpectLacks(t, textOf(t, r)+markdown.String(), "\x1b", "\a", "\u202e")
	testlog.Expect(t, "escaped", markdownText("<b>&|[a](http://WWW.b)`*_\\\n@x"), "\\<b\\>\\&\\|\\[a\\](http\\://WWW\\.b)\\`\\*\\_\\\\\\\\n\\@x")
	testlog.ExpectContains(t, markdown.String(), `| \<img`, `It hit \<img`)
	for line := range strings.Lines(markdown.String()) {
		if isCode := strings.HasPrefix(line, "    "); !isCode {
			testlog.ExpectLacks(t, strings.ReplaceAll(line, `\<`, ""), "<")
		}
	}
}
