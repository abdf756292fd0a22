//go:build integration

package integration

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// BenchmarkPage times a page of 100,000 slow requests in Chromium, each time until the next frame is painted.
func BenchmarkPage(b *testing.B) {
	const requests = 100_000
	g, log := testlog.NewGenerator(1, true), filepath.Join(b.TempDir(), "api.log")
	for g.Traces < requests*104/100 { // a few traces are other work
		testlog.AppendFile(b, log, testlog.Join(g.Lines(2_000)))
	}
	page, browser := writeReportPage(b, log), startChromium(b)

	b.Run("open", func(b *testing.B) {
		p := browser.show(b, page)
		testlog.Expect(b, "enough requests", p.eval(`parseInt($("#count").innerText) >= %d`, requests), "true")
		p.screenshot("100000")
		for b.Loop() {
			b.StopTimer()
			p.do(chromedp.Navigate("about:blank"))
			b.StartTimer()
			p.do(chromedp.Navigate(page.url))
			p.eval(nextFrame)
		}
		b.ReportMetric(float64(len(testlog.ReadFile(b, page.url[len("file://"):])))/1e6, "MB")
	})
	press := func(selector string) string { return fmt.Sprintf("$(%q).click()", selector) }
	for _, step := range []struct{ name, before, action string }{
		{"incident", "", press(".incident")},
		{"client", "", press("#clients td button")},
		{"cause", "", press("#classes td button")},
		{"server", "", press("#lane-names button")},
		{"stall", "", press("#stalls td button")},
		{"zoom", "", press("#zoom-in")},
		{"search", "", `($("#search").value = "lease", $("#search").dispatchEvent(new Event("input")))`},
		{"request", "", press("#requests tbody tr:nth-child(9)")},
		{"undo", press("#clients td button"), press(".chip")},
	} {
		b.Run(step.name, func(b *testing.B) {
			p := browser.show(b, page)
			for b.Loop() {
				b.StopTimer()
				before := p.eval(`(select(without(FACETS)), %s, await %s, location.hash)`, "["+step.before+"]", nextFrame)
				b.StartTimer()
				after := p.eval(`(%s, await %s, location.hash)`, step.action, nextFrame)
				testlog.Expect(b, "the selection has changed", after != before, true)
			}
		})
	}
}
