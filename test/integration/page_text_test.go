//go:build integration

package integration

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// markup would change the page's title and add elements if it were ever read as HTML.
const markup = `</script><img/src=x/onerror="document.title='run'"><b>'"&lt;#%41+(`

func expectNoMarkup(t *testing.T, p tab, title string) {
	t.Helper()
	testlog.Expect(t, "title and elements", p.eval(`[document.title, $$("img, b").length, $$("script").length]`), "klogtrace: "+title+",0,2")
}

func testLogTextStaysText(t *testing.T, browser chromium) {
	log := fmt.Sprintf(`%sTrace[1]: "Get" url:/api/v1/%[2]s,user-agent:%[2]s,client:1 (12-May-2026 07:00:00.000) (total time: 1900ms):
Trace[1]: ["Call mutating webhook" webhook:%[2]s 1900ms (07:00:00.000)
Trace[1]:  ---%[2]q 1900ms (07:00:01.900)]
Trace[1]: [1.9s] [1.9s] END
`, header, markup)
	p := browser.open(t, testlog.WriteFile(t, "<b>.log", log+slowUpdate(2, "__proto__", pageDay, 7e8)+slowUpdate(3, "a\u202eb", pageDay, 6e8)))
	for _, part := range []string{"#story", "#incident-list", "#request .waterfall", "#request dl", "#request pre", "#webhooks"} {
		testlog.ExpectContains(t, p.text(part), markup)
	}
	testlog.ExpectContains(t, p.column("#clients", "client"), "__proto__", `a\u202eb`)
	x, y := p.markOf("spot.row?.duration === 1900")
	p.do(chromedp.MouseEvent("mouseMoved", x, y))
	p.eval(nextFrame)
	testlog.ExpectContains(t, p.text("#tip"), "script")
	expectNoMarkup(t, p, "<b>.log")

	p.click("#webhooks button", markup)
	p.do(chromedp.Reload())
	testlog.Expect(t, "back from the URL", p.text(".chip bdi")+" "+p.fact("Webhook"), markup+" "+markup)
	expectNoMarkup(t, p, "<b>.log")
}

func testURLStaysText(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	visit := func(fragment string) {
		p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(p.url+"#"+fragment))
		expectNoMarkup(t, p, "kubectl-logs.txt")
	}
	var all []string
	for facet := range strings.SplitSeq(p.eval("FACETS"), ",") {
		all = append(all, facet+"="+url.QueryEscape(markup))
	}
	visit(strings.Join(all, "&") + "&request=" + url.QueryEscape(markup))
	testlog.Expect(t, "chips, of all but the time", p.eval(`$$(".chip bdi").filter((name) => name.textContent === %q).length`, markup), fmt.Sprint(len(all)-1))
	testlog.Expect(t, "the box", p.eval(`$("#search").value`), markup)

	for fragment, want := range map[string]string{
		"incident=99": "0", "incident=length&stall=-1": "0", "cause=constructor": "0", "server=nowhere": "0", "search=%5C(%5B*": "0", "search=%E0%A4%A": "0",
		"time=2026-12-25/2026-12-24": "67", "time=-271821-04-20T00:00:00Z/%2B275760-09-13T00:00:00Z": "67", "__proto__=1&request=gone": "67",
	} {
		visit(fragment)
		p.click("#zoom-out", "")
		testlog.Expect(t, fragment, p.eval(`parseInt($("#count").innerText)`), want)
	}
}
