//go:build integration

package integration

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func testPhone(t *testing.T, browser chromium) {
	p := browser.open(t, pageThreeServers)
	p.usePhone()
	p.do(chromedp.TapXY(p.markOf(`spot.row?.server === "kube-apiserver-cp-3"`)))
	p.eval(nextFrame)
	testlog.Expect(t, "the tapped request", p.fact("Server"), "kube-apiserver-cp-3")
	testlog.Expect(t, "it is on the screen", p.isInView("#request h3") && p.isInView("#request .waterfall"), true)

	p.do(chromedp.TapXY(p.middleOf("#requests tbody tr:nth-child(3)", "")))
	p.eval(nextFrame)
	testlog.Expect(t, "the tapped row", p.fact("Client")+" "+p.eval(`$$("#chips .chip").length`), "inventory-exporter 0")
	testlog.Expect(t, "it is on the screen", p.isInView("#request h3"), true)
}

func testNothingIsClipped(t *testing.T, browser chromium) {
	const clipped = `$$("html, .box, #request, #story, td, dd").filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.closest("[id]")?.id ?? "the page")`
	for _, log := range []string{pageLab, pageCluster, pageAllLogs} {
		p := browser.open(t, log)
		testlog.Expect(t, "clipped at 1280 px", p.eval(clipped), "")
		if log == pageLab {
			testlog.ExpectContains(t, p.text("#webhooks"), "validating-timeout-ignore.lab.example.com", "connection refused")
		}
		p.usePhone()
		testlog.Expect(t, "clipped at 390 px", p.eval(clipped), "")
		testlog.Expect(t, "width", p.eval("innerWidth"), "390")
	}
}

func testColours(t *testing.T, browser chromium) {
	const brightness = `[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color]
		.map((colour) => colour.match(/\d+/g)[1]).map((green) => green > 190 ? "light" : green < 65 ? "dark" : "grey")`
	const hasColourOfEtcd = `((canvas) => new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer).includes(%s))($("#timeline"))`
	for name, log := range map[string]string{"three-servers": pageThreeServers, "all-logs": pageAllLogs} {
		p := browser.open(t, log)
		for _, width := range []int{1280, 390} {
			if width == 390 {
				p.usePhone()
			}
			for scheme, want := range map[string][2]string{"light": {"light,dark", "0xff005ed5"}, "dark": {"dark,light", "0xff337aff"}} {
				p.useScheme(scheme)
				testlog.Expect(t, "background and text", p.eval(brightness), want[0])
				testlog.Expect(t, "the timeline is painted for "+scheme, p.eval(hasColourOfEtcd, want[1]), "true")
				p.screenshot(fmt.Sprintf("%s-%s-%d", name, scheme, width))
			}
		}
	}
}
