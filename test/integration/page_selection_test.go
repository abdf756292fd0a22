//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func testClientSelectsItself(t *testing.T, browser chromium) {
	p := browser.open(t, pageCluster)
	for _, choose := range []func(){func() { p.click("#clients button", "manager") }, func() { p.search("manager") }} {
		choose()
		testlog.Expect(t, "requests", p.column("#requests", "client"), "manager,manager,manager,manager")
		testlog.Expect(t, "tables", p.column("#clients", "client")+" "+p.column("#resources", "slow")+" "+p.column("#namespaces", "time"), "manager 4 2.47s")
		testlog.Expect(t, "marks", p.eval("timeline.painter.spots.filter((spot) => spot.row).every((spot) => spot.row.text('client') === 'manager')"), "true")
		testlog.Expect(t, "open", p.fact("Client"), "manager")
		p.click("#chips .chip", "")
		testlog.ExpectContains(t, p.text("#count"), "26 slow requests")
	}
}

func testClassSelectsItself(t *testing.T, browser chromium) {
	p := browser.open(t, pageCluster)
	for _, place := range []string{"#legend", "#classes", "#requests"} {
		p.click(place+" button", "in etcd")
		testlog.Expect(t, "from "+place, p.distinct("time spent")+" "+p.column("#classes", "time spent")+" "+p.column("#classes", "slow"), "in etcd in etcd 14")
		p.click(place+" button", "in etcd")
		testlog.Expect(t, "pressed again", p.distinct("time spent"), ",in etcd,in storage")
	}
}

func testWebhookOpensItsRequest(t *testing.T, browser chromium) {
	const webhook = "mutating-slow.lab.example.com"
	p := browser.open(t, pageLab)
	for _, choose := range []func(){func() { p.click("#webhooks button", webhook) }, func() { p.search(webhook) }} {
		testlog.Expect(t, "another is open before", p.fact("Webhook") != webhook, true)
		choose()
		testlog.Expect(t, "open", p.fact("Webhook"), webhook)
		testlog.Expect(t, "table", p.column("#webhooks", "webhook")+" "+p.column("#webhooks", "slow calls"), webhook+" 4")
		p.click("#chips .chip", "")
	}
}

// Each row of a table promises a count, and pressing its name must leave just that.
func testEveryNameNarrows(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	for table, counted := range map[string]string{
		"#servers": "slow", "#clients": "slow", "#namespaces": "slow", "#resources": "slow", "#classes": "slow", "#leases": "requests", "#stalls": "requests",
	} {
		for i, want := range strings.Split(p.column(table, counted), ",")[:3] {
			p.click(fmt.Sprintf("%s tbody tr:nth-child(%d) button", table, i+1), "")
			testlog.Expect(t, fmt.Sprint(table, " row ", i+1), p.eval(`[parseInt($("#count").innerText), $$("#chips .chip").length]`), want+",1")
			p.press(kb.Escape)
		}
	}
	p.click("#story button", "inventory-exporter")
	testlog.Expect(t, "a suspect", p.distinct("client"), "inventory-exporter")
	p.press(kb.Escape)
	p.click("#lane-names button", "kube-apiserver-cp-3")
	testlog.Expect(t, "a lane", p.text("#lane-names button")+" "+p.column("#servers", "slow"), "kube-apiserver-cp-3 5")
	testlog.ExpectContains(t, p.text("#incident-count"), " touch the selection")
}

func testSelectionLivesInURL(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	view := func(p tab) string { return p.eval(`$("#search").value + $("main").innerText`) }
	whole := view(p)
	p.click(".incident", "")
	p.click("#clients button", "kubelet")
	narrowed := view(p)
	p.click("#search", "")
	p.press("worker-3")
	searched := view(p)
	p.click("#requests tbody tr:nth-child(2) td.number", "")
	opened := view(p)
	testlog.Expect(t, "different views", len(map[string]bool{whole: true, narrowed: true, searched: true, opened: true}), 4)

	p.do(chromedp.Reload())
	testlog.Expect(t, "after a reload", view(p), opened)
	p.goBack()
	testlog.Expect(t, "after Back", view(p), searched)
	address := p.eval("location.href")
	p.goBack()
	testlog.Expect(t, "after Back again", view(p), narrowed)

	p = browser.show(t, reportPage{url: address})
	testlog.Expect(t, "in another tab", view(p), searched)
	p.do(chromedp.Navigate("about:blank"))
	p.eval("history.back()")
	p.do(chromedp.WaitVisible(chromedp.CSS("#chips .chip")))
	testlog.Expect(t, "back from another page", view(p), searched)

	p.click(`.chip[data-facet="client"]`, "")
	testlog.Expect(t, "one piece is undone", p.eval("location.hash"), "#incident=1&search=worker-3")
	p.click("#chips button", "Clear all")
	testlog.Expect(t, "all is undone", view(p), whole)
}

func testIDsAreFound(t *testing.T, browser chromium) {
	p := browser.open(t, pageLab)
	_, block, _ := strings.Cut(testlog.ReadFile(t, pageLab), "Trace[14265445]")
	_, id, _ := strings.Cut(block, "audit-id:")
	id, _, _ = strings.Cut(id, ",")
	for _, words := range []string{"Trace[14265445]", "Trace[14265445]:", "14265445", id, "audit-id:" + id + ",", `"auditID":"` + id + `"`, " " + strings.ToUpper(id)} {
		p.search(words)
		testlog.Expect(t, words, p.eval(`$$("#requests tbody tr").length`)+" "+p.fact("Trace"), "1 Trace[14265445]")
	}
	p.search("Trace[1426544]")
	testlog.ExpectContains(t, p.text("#request"), "No slow or failed request matches")

	p = browser.open(t, "--audit-id", id, pageLab)
	testlog.Expect(t, "with --audit-id", p.fact("Trace"), "Trace[14265445]")
}

func testTimelineMarks(t *testing.T, browser chromium) {
	testlog.ExpectContains(t, browser.open(t, pageAllLogs).text("#legend"), "error", "etcd election")
	p := browser.open(t, pageLab)
	testlog.ExpectContains(t, p.text("#legend"), "failed webhook")

	p = browser.open(t, pageThreeServers)
	p.click(`.overview-row[data-name*='"1"']`, "")
	testlog.Expect(t, "an incident", p.eval("location.hash"), "#incident=1")
	p.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	x, y := p.markOf(`spot.mark?.shape === "lease"`)
	p.do(chromedp.MouseEvent("mouseMoved", x, y))
	p.eval(nextFrame)
	testlog.ExpectContains(t, p.text("#tip"), "21:10:43", "kube-system/kube-controller-manager, and lost it")

	x, y = p.markOf("spot.stall?.number === 1")
	p.do(chromedp.MouseClickXY(x, y))
	testlog.Expect(t, "a stall", p.eval("location.hash"), "#incident=1&stall=1")
	p.goBack()
	p.do(chromedp.MouseEvent("mousePressed", x-60, y-20, chromedp.ButtonLeft), chromedp.MouseEvent("mouseMoved", x+60, y-20, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", x+60, y-20, chromedp.ButtonLeft))
	testlog.ExpectContains(t, p.text(`.chip[data-facet="time"]`), "2026-12-25 21:10:")
	testlog.Expect(t, "stalls in the dragged time", p.column("#stalls", "lasted"), "5.2s")
}

func testKeyboard(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	tabTo := func(selector string) {
		for range 80 {
			if p.press(kb.Tab); p.eval("document.activeElement.matches(%q)", selector) == "true" {
				return
			}
		}
		t.Fatalf("Tab does not reach %s", selector)
	}
	tabTo(".incident")
	p.press(kb.Enter)
	testlog.Expect(t, "selected, and the focus stays", p.eval(`[location.hash, document.activeElement.matches(".incident")]`), "#incident=1,true")
	p.press("/")
	testlog.Expect(t, "/ goes to the search box", p.eval("document.activeElement.id"), "search")
	p.search("kubelet")
	testlog.Expect(t, "searched", p.distinct("client"), "kubelet")

	tabTo("#timeline")
	began := p.fact("Began")
	p.press(kb.ArrowLeft)
	testlog.Expect(t, "an earlier request", p.fact("Began") < began, true)
	p.press("+")
	testlog.ExpectContains(t, p.eval("location.hash"), "time=")
	p.press("-")

	tabTo("#requests tbody tr")
	p.press(kb.ArrowDown)
	testlog.Expect(t, "the focused row is open", p.eval(`document.activeElement.cells[1].innerText`), p.text("#request .took"))
	testlog.Expect(t, "it is the second", p.eval(`document.activeElement.sectionRowIndex > 0`), "true")
	p.press(kb.Enter)
	testlog.Expect(t, "Enter goes to the request", p.eval("document.activeElement.id"), "request")

	tabTo("#clients th.number button")
	p.press(kb.Escape)
	p.press(kb.Escape)
	testlog.Expect(t, "Escape undoes it all", p.eval("location.hash"), "")
	p.press(kb.Enter + kb.Enter)
	testlog.Expect(t, "sorted twice", p.column("#clients", "slow"), "1,1,1,3,3,5,7,15,31")
}
