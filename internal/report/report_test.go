package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

const (
	threeServers = "exports/kubectl-logs.txt"
	auditLog     = "logs/incidents/v1.33-v2/audit.log.gz"
)

func feed(t testing.TB, consumer input.Consumer, paths ...string) {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup())
	testlog.Must(t, err)
	_, err = input.Read(context.Background(), &cfg.Pipeline, input.Request{Files: paths, ForReport: true, Say: func(string) {}}, consumer)
	testlog.Must(t, err)
}

func reportWith(t *testing.T, options Options, paths ...string) *Report {
	t.Helper()
	options.LeaseDeadline = 10 * time.Second
	c := NewCollector(options)
	feed(t, c, paths...)
	return c.Report()
}

func reportOn(t *testing.T, log string) *Report {
	t.Helper()
	return reportWith(t, Options{}, testlog.WriteFile(t, "api.log", log))
}

func textOf(t *testing.T, r *Report) string {
	t.Helper()
	var out strings.Builder
	testlog.Must(t, r.WriteText(&out))
	return out.String()
}

func block(number int, agent, step string, millis int) string {
	return fmt.Sprintf("I0512 07:00:01.000000       1 a.go:1] Trace[%d]: \"Get\" url:/api/v1/namespaces/a/pods/p,user-agent:%s,client:1 "+
		"(12-May-2026 07:00:00.000) (total time: %[4]dms):\nTrace[%[1]d]: ---%[3]q %[4]dms (07:00:09.000)\nTrace[%[1]d]: [%[4]dms] [%[4]dms] END\n", number, agent, step, millis)
}

func TestFirstLinesTellTheWorstIncident(t *testing.T) {
	text := textOf(t, reportWith(t, Options{}, testlog.Path(threeServers)))
	summary, rest, _ := strings.Cut(text, "\n\n")
	testlog.ExpectContains(t, summary, "Verdict:    etcd was slow", "21:10:03 to 21:12:07", "kube-apiserver-cp-2 alone", "inventory-exporter (10.244.7.31)",
		"Lost by the leader: kube-system/kube-controller-manager at 21:10:43", "etcdserver: request timed out", "Check next:", "67 slow requests took 2m32s", "Add the audit log")
	testlog.ExpectContains(t, testlog.ReadRoot("docs/report.md"), summary)
	testlog.ExpectContains(t, testlog.ReadRoot("README.md"), strings.Join(strings.Split(summary, "\n")[:5], "\n"))
	testlog.ExpectContains(t, rest, "Incidents, most harmful first", "Servers", "Top namespaces", "Top clients", "Errors", "etcd_error      3", "Expensive lists", "48211")
	_, timeline, _ := strings.Cut(text, "Timeline")
	timeline, _, _ = strings.Cut(timeline, "\n\n")
	testlog.ExpectContains(t, timeline, "█", "!", "1─", "└21:00:00")
	for line := range strings.Lines(timeline) {
		testlog.Expect(t, "fits 100 columns: "+line, len([]rune(line)) <= 100, true)
	}
}

func TestFirstLinesFitTheTerminalAndLoseNoWord(t *testing.T) {
	summaryAt := func(width int) string {
		summary, _, _ := strings.Cut(textOf(t, reportWith(t, Options{Width: width}, testlog.Path(threeServers))), "\n\n")
		return summary
	}
	wrapped := summaryAt(80)
	for line := range strings.SplitSeq(wrapped, "\n") {
		testlog.Expect(t, "fits: "+line, len([]rune(line)) <= 80, true)
	}
	testlog.Expect(t, "words", fmt.Sprint(strings.Fields(wrapped)), fmt.Sprint(strings.Fields(summaryAt(0))))
}

func TestVerdictSaysWhatConfirmsIt(t *testing.T) {
	for log, want := range map[string]string{
		"cases/silent-etcd-disk.log":   "Its own log confirms it",
		"cases/silent-etcd-errors.log": "An error in the logs confirms it",
		"cases/lease-lost.log":         "This is likely",
	} {
		testlog.ExpectContains(t, reportWith(t, Options{}, testlog.Path(log)).Summary[0].Text, want)
	}
}

func TestLogWithoutTracesShowsNothingEmpty(t *testing.T) {
	text := textOf(t, reportWith(t, Options{}, testlog.Path("logs/incidents/v1.34-v0/apiserver.log.gz")))
	testlog.ExpectContains(t, text, "! marks failed requests", "·!·", "─21─", "namespace    slow  failed")
	for part, want := range map[string]int{" 0ms": 0, "(not printed)": 0, "  aggregated_api  ": 1, "  watch_cache  ": 1} {
		testlog.Expect(t, part, strings.Count(text, part), want)
	}
}

func TestImpactCountsEveryVictim(t *testing.T) {
	for clients, want := range map[int]string{5: "c03, c04.", 8: "c03 and 4 more.", 30: "c03 and 26 more."} {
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

func TestEveryBlockIsCountedOnce(t *testing.T) {
	for _, name := range []string{"logs/lab/v1.17.log", "logs/lab/v1.25.log", "logs/lab/v1.34.log", testlog.ClusterA} {
		r := reportWith(t, Options{}, testlog.Path(name))
		testlog.Expect(t, name, r.Requests.Count+r.Parts+r.OtherWork.Count, r.Traces)
	}
}

func TestNoIncidentIsClaimedOnlyAsFarAsTheLogCanTell(t *testing.T) {
	const version = "I0512 07:00:01.000000       1 a.go:1] Version: "
	const healthy = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"1","stage":"ResponseComplete","requestURI":"/api/v1/pods","verb":"list",` +
		`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-05-12T07:00:00.1Z","stageTimestamp":"2026-05-12T07:00:00.2Z"}`
	for log, want := range map[string]string{
		"":                        "the log is empty",
		"hello":                   "no klog lines",
		version + "v1.34.3":       "cannot tell whether requests were slow",
		version + "v1.28.1":       "no request printed a trace",
		"Trace[1]: [1s] [1s] END": "every trace lacks its first line",
		healthy:                   "No incident. Of 1 audited request, none was slow or failed",
	} {
		testlog.ExpectContains(t, reportOn(t, log).Summary[0].Text, want)
	}
	narrowed := reportWith(t, Options{Scope: diagnose.Scope{Server: "cp-9"}}, testlog.Path(threeServers))
	testlog.ExpectContains(t, narrowed.Summary[0].Text, "No entry matches", "from 2026-12-25 20:30:00 to 21:36:23", "kube-apiserver-cp-1, kube-apiserver-cp-2")
}

func TestAuditLogGivesSharesAndLoad(t *testing.T) {
	r := reportWith(t, Options{}, testlog.Path(auditLog))
	for _, rows := range [][]*Share{r.Audit.Users, r.Audit.Verbs, r.Audit.Resources, r.Audit.Calls} {
		var sum Share
		for _, row := range rows {
			sum = Share{"", sum.Requests + row.Requests, sum.Slow + row.Slow, sum.Failed + row.Failed}
		}
		testlog.Expect(t, "rows add up", sum, Share{"", r.Servers[0].All, r.Requests.Count, r.Failed})
	}
	for _, inc := range r.Incidents {
		testlog.Expect(t, string(inc.Cause)+" is a share of all", inc.Requests.All >= max(inc.Requests.Slow, inc.Requests.Failed), true)
	}
	testlog.ExpectContains(t, textOf(t, r), "% slow and", "Load by user", "LIST namespaces by client")
}

func TestThinnedAuditLogGivesNoSharesOrLoad(t *testing.T) {
	var failed []string
	for _, line := range testlog.Lines(auditLog) {
		if strings.Contains(line, `"code":5`) {
			failed = append(failed, line)
		}
	}
	r := reportOn(t, testlog.Join(failed))
	encoded, err := json.Marshal(r)
	testlog.Must(t, err)
	testlog.ExpectContains(t, textOf(t, r), "etcd lost its leader", "as with audit_keep slow,failed")
	testlog.Expect(t, "a share or a load", regexp.MustCompile(`% slow|Load by|"all":|"audit":`).FindString(textOf(t, r)+string(encoded)), "")
}

func TestClockIsOnTheLastDayOfTheLog(t *testing.T) {
	onDay := func(day string, number int) string {
		return strings.NewReplacer("I0512", "I05"+day, "12-May", day+"-May").Replace(block(number, "on-"+day, "Txn call completed", 900))
	}
	w, err := timerange.Parse("06:59", "07:01", time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	testlog.Must(t, err)
	older, newer := testlog.WriteFile(t, "a.log", onDay("11", 1)), testlog.WriteFile(t, "b.log", onDay("12", 2))
	for _, files := range [][]string{{older, newer}, {newer, older}} {
		r := reportWith(t, Options{Scope: diagnose.Scope{Window: w}}, files...)
		testlog.Expect(t, "requests", fmt.Sprint(r.Requests.Count, r.Clients[0].Name), "1on-12")
		testlog.ExpectContains(t, textOf(t, r), "since 2026-05-12 06:59:00 UTC")
	}
}

func TestLogTextStaysText(t *testing.T) {
	const attack = "<img\x1b]0;x\a\u202e\"'&|[a](http://www.b)`*"
	r := reportOn(t, block(1, attack, "</script><!--"+attack, 900))
	var page, markdown strings.Builder
	testlog.Must(t, r.WriteHTML(&page, "</title>"+attack[:4]))
	testlog.Must(t, r.WriteMarkdown(&markdown))
	testlog.ExpectContains(t, textOf(t, r), `<img\x1b]0;x\a\u202e`)
	testlog.Expect(t, "terminal", strings.ContainsAny(textOf(t, r)+markdown.String(), "\x1b\a\u202e"), false)
	testlog.Expect(t, "page", fmt.Sprint(strings.Count(page.String(), "</script>"), strings.Count(page.String(), "<img"), strings.Count(page.String(), "<!--")), "2 0 0")
	testlog.Expect(t, "escaped", markdownText("<b>&|[a](http://WWW.b)`*_\\\n@x"), "\\<b\\>\\&\\|\\[a\\](http\\://WWW\\.b)\\`\\*\\_\\\\\\\\n\\@x")
	testlog.ExpectContains(t, markdown.String(), `| \<img`, `It hit \<img`)
	for line := range strings.Lines(markdown.String()) {
		isCode := strings.HasPrefix(line, "    ")
		testlog.Expect(t, "markup in "+line, !isCode && strings.Contains(strings.ReplaceAll(line, `\<`, ""), "<"), false)
	}
}

// Changed digits give absurd times, durations and statuses in lines that still parse.
func TestAbsurdFiguresBreakNoOutput(t *testing.T) {
	var lines []string
	for _, name := range []string{auditLog, "logs/incidents/v1.33-v2/etcd1.log.gz", "logs/lab/v1.17.log", "exports/plain/kube-apiserver-cp-2.log"} {
		lines = append(lines, testlog.Lines(name)...)
	}
	numbers := regexp.MustCompile(`\d+`)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := random.IntN(len(lines) - 100)
		log := numbers.ReplaceAllStringFunc(testlog.Join(lines[first:first+100]), func(number string) string {
			absurd := []string{strings.Repeat("0", len(number)), strings.Repeat("9", len(number)), "9000000000", "-" + number}
			if i := random.IntN(100); i < len(absurd) {
				return absurd[i]
			}
			return number
		})
		r := reportOn(t, log)
		testlog.Must(t, errors.Join(r.WriteText(io.Discard), r.WriteMarkdown(io.Discard), r.WriteHTML(io.Discard, ""), json.NewEncoder(io.Discard).Encode(r)))
	}
}

func TestFullTallyKeepsAHeavyRowThatComesLate(t *testing.T) {
	clients := newTally(timeOf)
	for i := range 10 * maxNames {
		// Between two overflows, the late row never gains as much as each of the first rows has.
		if i < maxNames {
			clients.row(fmt.Sprint(i)).addOne(100 * time.Second)
		}
		clients.row(fmt.Sprint(i)).addOne(time.Second)
		if i > 3*maxNames && i%maxNames == maxNames-1 {
			clients.row("late").addOne(60 * time.Second)
		}
	}
	rows := clients.sorted(nameLoad)
	testlog.Expect(t, "heaviest", rows[0].Name, "late")
	testlog.Expect(t, "bounded, and knows it", len(rows) <= 2*maxNames && clients.dropped > 0, true)
}

func TestCappedTableSaysSo(t *testing.T) {
	var log strings.Builder
	for i := range maxRows + 20 {
		log.WriteString(block(i, fmt.Sprint("client-", i), "Txn call completed", 600+i))
	}
	r := reportOn(t, log.String())
	testlog.Expect(t, "heaviest and left out", fmt.Sprint(r.Clients[0].Name, " ", r.LeftOut["clients"]), "client-119 20")
	testlog.ExpectContains(t, textOf(t, r), "… and 110 more")
}

func TestFollowerPrintsEachThingOnce(t *testing.T) {
	var out strings.Builder
	clock := time.Now()
	f := NewFollower(NewCollector(Options{LeaseDeadline: 10 * time.Second}), &out, func() time.Time { return clock })
	lines := testlog.Lines("exports/plain/kube-apiserver-cp-2.log")
	half := 0
	for !strings.HasPrefix(lines[half], "I1225 21:11:0") {
		half++
	}
	for _, part := range [][]string{lines[:half], lines[half:]} {
		before := out.Len()
		feed(t, f, testlog.WriteFile(t, "cp-2.log", testlog.Join(part)))
		testlog.Expect(t, "printed before it settled", out.Len(), before)
		clock = clock.Add(lookEvery)
		testlog.Must(t, f.Sync(true))
	}
	for text, want := range map[string]int{" slow  ": 55, " failed  ": 2, "INCIDENT on cp-2: etcd": 1, "21:10:43 LEASE LOST: kube-system/kube-controller-manager": 1} {
		testlog.Expect(t, text, strings.Count(out.String(), text), want)
	}
	testlog.ExpectContains(t, out.String(), "21:10:07 slow       3.44s  List pods by inventory-exporter on cp-2: etcd\n")
}
