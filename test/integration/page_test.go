//go:build integration

package integration

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var (
	pageCluster      = testlog.Path(testlog.ClusterA)
	pageLab          = testlog.Path("logs/lab/v1.34.log")
	pageThreeServers = testlog.Path("exports/kubectl-logs.txt")
	// pageAllLogs has a server's log, its audit log and etcd's logs.
	pageAllLogs = testlog.Path("logs/incidents/v1.33-v2")
)

// TestPage runs in a network namespace, so the page is offline for certain. PAGE_TESTS is a pattern that picks some of its parts.
func TestPage(t *testing.T) {
	need(t, "chromium", "the package chromium")
	withOnlyLoopback(t, func() {
		browser, wanted := startChromium(t), regexp.MustCompile(os.Getenv("PAGE_TESTS"))
		for _, test := range []struct {
			name string
			run  func(*testing.T, chromium)
		}{
			{"incidents come first", testIncidentsComeFirst},
			{"a client selects only itself", testClientSelectsItself},
			{"each incident has a row", testEachIncidentHasARow},
			{"a story names its chain", testStoryNamesItsChain},
			{"the waterfall points at the cause", testWaterfallPointsAtTheCause},
			{"a webhook's failures follow its client", testWebhookFailuresFollowTheClient},
			{"an unknown count is not 0", testUnknownCountIsNotZero},
			{"a missing request is said to be", testMissingRequestIsSaidToBe},
			{"a shared link shows its request", testSharedLinkShowsItsRequest},
			{"the focus follows", testFocusFollows},
			{"a search finds or hints", testSearchFindsOrHints},
			{"a class selects only itself", testClassSelectsItself},
			{"a webhook opens its request", testWebhookOpensItsRequest},
			{"every name narrows", testEveryNameNarrows},
			{"the selection lives in the URL", testSelectionLivesInURL},
			{"ids are found", testIDsAreFound},
			{"a request shows all", testRequestShowsAll},
			{"the slow step is in view", testSlowStepIsInView},
			{"the timeline's marks", testTimelineMarks},
			{"caps are true", testCapsAreTrue},
			{"figures are the terminal's", testFiguresAreTheTerminals},
			{"sampled figures are the terminal's", testSampledFigures},
			{"rounding is the terminal's", testRounding},
			{"days have dates", testDaysHaveDates},
			{"by keyboard", testKeyboard},
			{"on a phone", testPhone},
			{"nothing is clipped", testNothingIsClipped},
			{"light and dark", testColours},
			{"logs with little in them", testSparseLogs},
			{"log text stays text", testLogTextStaysText},
			{"the URL stays text", testURLStaysText},
		} {
			if wanted.MatchString(test.name) {
				t.Run(test.name, func(t *testing.T) { test.run(t, browser) })
			}
		}
	})
}

// slowUpdate returns the trace of a request that waited for etcd.
func slowUpdate(number int, client string, start time.Time, took time.Duration) string {
	end := start.Add(took)
	return fmt.Sprintf(`I%s       1 trace.go:236] Trace[%d]: "Update" url:/api/v1/namespaces/a/pods/p%[2]d,user-agent:%s,client:10.0.0.1 (%s) (total time: %dms):
Trace[%[2]d]: ---"Txn call completed" %[5]dms (%s)
Trace[%[2]d]: [%[7]v] [%[7]v] END
`, end.Format("0102 15:04:05.000000"), number, client, start.Format("02-Jan-2006 15:04:05.000"), took.Milliseconds(), end.Format("15:04:05.000"), took)
}

var pageDay = time.Date(2026, 5, 12, 0, 0, 0, 0, time.UTC)

func testIncidentsComeFirst(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	testlog.Expect(t, "the heading", p.text("#health"), "Degraded")
	testlog.Expect(t, "the verdict is on the first screen", p.isInView("#story h3"), true)
	testlog.ExpectContains(t, p.text("#story"), "etcd was slow", "on kube-apiserver-cp-2.", "inventory-exporter (10.244.7.31)", "etcdserver: request timed out", "Check next")
	testlog.Expect(t, "lanes", p.eval(`$$("#lane-names button").map((name) => name.innerText).sort()`), "kube-apiserver-cp-1,kube-apiserver-cp-2,kube-apiserver-cp-3")
	testlog.ExpectContains(t, p.text("#contents"), "The whole log lines of all of them", "--redact")

	p.click(".incident:nth-child(2)", "")
	testlog.ExpectContains(t, p.text("#story")+p.fact("Incident"), "Incident 2 of ", "2 · ")
	p.click(".incident:nth-child(1)", "")
	p.click("#story .evidence button", "Open")
	testlog.ExpectContains(t, p.text("#request h3"), "List pods")
	testlog.Expect(t, "the evidence's request is in view", p.isInView("#request h3"), true)

	// The request that is open at first is of the worst incident, although others are slower.
	p = browser.open(t, pageAllLogs)
	testlog.ExpectContains(t, p.fact("Incident"), "1 · etcd was out of space")
}

func testRequestShowsAll(t *testing.T, browser chromium) {
	p := browser.open(t, pageAllLogs)
	p.click("#classes button", "in etcd")
	for name, want := range map[string]string{"Audit id": "-", "URL": "/api", "User": "", "Address": "127.0.0.1", "User-Agent": "/", "Trace": "Trace["} {
		if got := p.fact(name); got == "undefined" || !strings.Contains(got, want) {
			t.Errorf("%s is %q", name, got)
		}
	}
	testlog.ExpectContains(t, p.text("#request .latencies"), "etcd", "total")
	testlog.ExpectContains(t, p.text("#request .around"), "etcd")

	logged := testlog.Read("logs/incidents/v1.33-v2/audit.log.gz") + testlog.Read("logs/incidents/v1.33-v2/apiserver.log.gz")
	quoted := p.eval(`$("#request pre").textContent`)
	testlog.ExpectContains(t, quoted, `"auditID":"`+p.text("#request dd span code"), "] END")
	for line := range strings.Lines(quoted + "\n") {
		testlog.Expect(t, "the log has "+line, strings.Contains(logged, line), true)
	}
	p.eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
	p.click("#request section:last-child h4 button", "Copy")
	testlog.Expect(t, "copied", p.eval("window.copied"), quoted)
}

func testSlowStepIsInView(t *testing.T, browser chromium) {
	p := browser.open(t, testlog.Path("logs/lab/v1.34-v4.log"))
	slowSteps := map[string]bool{}
	for row := 1; row <= 27 && p.eval(`!!$("#requests tbody tr:nth-child(%d)")`, row) == "true"; row++ {
		p.eval(`$("#request").scrollTop = 9999`)
		p.click(fmt.Sprintf("#requests tbody tr:nth-child(%d) td.number", row), "")
		testlog.Expect(t, fmt.Sprint("slow step of row ", row), p.isInView("#request .step.slow"), true)
		testlog.Expect(t, "steps of 0ms in view", p.eval(`$$("#request .step").filter((step) => step.checkVisibility() && step.lastChild.innerText === "0ms").length <= 2`), "true")
		slowSteps[p.fact("Time spent")+": "+p.text("#request .step.slow span")] = true
	}
	testlog.ExpectContains(t, fmt.Sprint(slowSteps), "in etcd: Txn call completed", "in a webhook: Call mutating webhook")
}

func testDaysHaveDates(t *testing.T, browser chromium) {
	var log strings.Builder
	for day := range 3 {
		log.WriteString(slowUpdate(day, "kubelet", pageDay.AddDate(0, 0, day).Add(7*time.Hour), time.Duration(900-day)*time.Millisecond))
	}
	p := browser.open(t, testlog.WriteFile(t, "api.log", log.String()))
	testlog.Expect(t, "list", p.column("#requests", "start (UTC)"), "2026-05-12 07:00:00,2026-05-13 07:00:00,2026-05-14 07:00:00")
	testlog.ExpectContains(t, p.text("#axis"), "2026-05-12", "2026-05-13", "2026-05-14")
	testlog.ExpectContains(t, p.text("#incident-list"), "2026-05-12")
}

func testSparseLogs(t *testing.T, browser chromium) {
	for log, want := range map[string]string{
		"":                             "the log is empty",
		header + "all is well\n":       "cannot tell whether requests were slow",
		"Trace[1]: [1s] [1s] END\n":    "had no first line",
		slowUpdate(1, "a", pageDay, 0): "1 slow request",
		header + `Failed calling webhook, failing open a.example.com: failed calling webhook "a.example.com": connection refused`: "The logs show no slow or failed request",
	} {
		p := browser.open(t, testlog.WriteFile(t, "api.log", log))
		p.eval(`[location.hash = "client=a&search=b&webhook=c&incident=1", %s][1]`, nextFrame)
		p.goBack()
		testlog.ExpectContains(t, p.text("body"), want)
	}
}
