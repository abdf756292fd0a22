//go:build integration

package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// pageControlPlane has all the logs of three machines.
var pageControlPlane = testlog.Path("logs/control-planes/v1.33")

func testEachIncidentHasARow(t *testing.T, browser chromium) {
	p := browser.open(t, pageControlPlane)
	const lefts = `$$("#overview-rows .overview-row").map((row) => row.querySelector(".episode").getBoundingClientRect().left)`
	testlog.Expect(t, "rows", p.eval(lefts+".length"), p.eval("data.incidents.length"))
	before := p.eval(lefts)
	testlog.Expect(t, "in order of time", p.eval(lefts+".sort((a, b) => a - b)"), before)
	testlog.Expect(t, "changes", p.eval(`$$("#overview .change").length`), p.eval(`data.changes.length || "some"`))
	testlog.Expect(t, "rows that only scrolling would show", p.eval(`$("#overview-rows").scrollHeight - $("#overview-rows").clientHeight`), "0")
	p.screenshot("control-plane")

	p.click("#overview-rows .overview-row:nth-child(3)", "")
	testlog.ExpectContains(t, p.eval("location.hash"), "#incident=")
	testlog.Expect(t, "the others after a selection", p.eval(lefts), before)
	testlog.Expect(t, "the list after a selection", p.eval(`$$(".incident").length`), p.eval("data.incidents.length"))
}

func testStoryNamesItsChain(t *testing.T, browser chromium) {
	p := browser.open(t, pageControlPlane)
	symptom, root, _ := strings.Cut(p.eval(`(({ number, root }) => [number, root])(data.incidents.find(({ root }) => root))`), ",")
	p.click(".incident:nth-child("+symptom+")", "")
	testlog.ExpectContains(t, p.text("#story"), "Root")
	p.click("#story button", "#"+root)
	testlog.ExpectContains(t, p.text("#story"), "Incident "+root+" of", "Led to", "#"+symptom+" ")
	testlog.ExpectContains(t, p.eval(`data.incidents.flatMap(({ story }) => story.filter(({ topic }) => topic === "Nearby").map(({ text }) => text))`), "the logs show no link")
}

func testWaterfallPointsAtTheCause(t *testing.T, browser chromium) {
	p := browser.open(t, pageAllLogs)
	p.search("Trace[1319277052]")
	testlog.ExpectContains(t, p.text("#request .waterfall p"), "963ms", "retries together")
	for search, want := range map[string]string{"lab-mutating-webhook": "Call mutating webhook", "Trace[572193279]": "serialize_response_object (in all)"} {
		p.search(search)
		testlog.Expect(t, search, p.text("#request .step.slow span"), want)
	}
}

func testWebhookFailuresFollowTheClient(t *testing.T, browser chromium) {
	p := browser.open(t, pageLab)
	p.click("#webhooks button", "mutating-timeout-fail.lab.example.com")
	p.click("#clients button", "lab-mutating-timeout-fail")
	testlog.Expect(t, "failed closed, and why", p.column("#webhooks", "failed closed")+" "+p.column("#webhooks", "why"), "1 timeout")
}

func testUnknownCountIsNotZero(t *testing.T, browser chromium) {
	p := browser.open(t, testlog.Path("logs/incidents/v1.34-v0/apiserver.log.gz"))
	testlog.ExpectContains(t, p.text("#count"), "Slow requests unknown (there are no traces and no audit log)")
	testlog.Expect(t, "slow requests of the namespaces", strings.Trim(p.column("#namespaces", "slow"), ",?"), "")
}

func testMissingRequestIsSaidToBe(t *testing.T, browser chromium) {
	p := browser.open(t, pageAllLogs)
	p.visit("request=0123456789")
	testlog.ExpectContains(t, p.text("#request"), "does not hold the request that the link names")
	testlog.Expect(t, "it is said in view", p.isInView("#request .empty"), true)

	healthy := testlog.Events(t, testlog.Join(testlog.Lines("logs/incidents/v1.33-v2/audit.log.gz")[:1]))[0].Get("auditID")
	p = browser.open(t, "--audit-id", healthy, pageAllLogs)
	testlog.ExpectContains(t, p.text("#request"), "does not hold the request "+healthy, "neither slow nor failed")
}

// visit loads the page afresh, as following a link does.
func (p tab) visit(fragment string) {
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(p.url+"#"+fragment))
	p.eval(nextFrame)
}

func testSharedLinkShowsItsRequest(t *testing.T, browser chromium) {
	var log strings.Builder
	for i := range 500 {
		log.WriteString(slowUpdate(i, "kubelet", pageDay.Add(time.Duration(i)*time.Second), time.Duration(600+i)*time.Millisecond))
	}
	p := browser.open(t, testlog.WriteFile(t, "api.log", log.String()))
	p.click("#requests th button", "start (UTC)")
	p.eval(`openRow(allRows[10])`)
	p.visit(strings.TrimPrefix(p.eval("location.hash"), "#"))
	testlog.Expect(t, "sorted by", p.text("#requests th[aria-sort=ascending]"), "start (UTC)")
	testlog.Expect(t, "the marked row", p.text(`#requests tr[aria-current="true"] .object`), "a/p489")
	testlog.Expect(t, "the row is in view", p.isInView(`#requests tr[aria-current="true"]`), true)
	testlog.Expect(t, "the request is in view", p.isInView("#request h3"), true)
}

func testFocusFollows(t *testing.T, browser chromium) {
	const isFocusSeen = `(({ top, bottom }) => top < innerHeight && bottom > 0 && getComputedStyle(document.activeElement).outlineStyle !== "none")(document.activeElement.getBoundingClientRect())`
	p := browser.open(t, pageThreeServers)
	for _, step := range []struct{ from, to string }{{"#story .evidence button", "#request"}, {"#request .around dd button", "#request"}, {"#chips .chip", "#selection"}} {
		p.eval(`$(%q).focus()`, step.from)
		p.press(kb.Enter)
		testlog.Expect(t, "the focus after Enter on "+step.from, p.eval(`"#" + document.activeElement.id`), step.to)
		testlog.Expect(t, "it shows after Enter on "+step.from, p.eval(isFocusSeen), "true")
	}
}

func testSearchFindsOrHints(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	p.search("timed out")
	testlog.Expect(t, "badges", p.eval(`$$("#requests .badge").map((badge) => badge.innerText)`), "timed out,timed out")

	id := p.fact("Trace")
	p.visit("client=kubelet")
	p.search(id)
	testlog.ExpectContains(t, p.text("#count"), "Outside the selection, 1 matches")
	p.click("#count button", "Search everywhere")
	testlog.Expect(t, "found", p.fact("Trace"), id)
}
