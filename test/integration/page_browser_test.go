//go:build integration

package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

// A chromium is a running browser, in which each test opens tabs of its own.
type chromium struct{ ctx context.Context }

func startChromium(t testing.TB) chromium {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	testlog.Must(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	return chromium{ctx}
}

// A reportPage is what one run of the command wrote.
type reportPage struct{ url, terminal string }

func writeReportPage(t testing.TB, args ...string) reportPage {
	path := filepath.Join(t.TempDir(), "report.html")
	terminal := process.Output(t, exec.Command(host.Command, append([]string{"report", "--year", "2026", "--html", path}, args...)...))
	return reportPage{"file://" + path, terminal}
}

// A tab shows a page. Its test fails if the page logs anything, such as an exception or a refusal by its own policy.
type tab struct {
	reportPage
	t   testing.TB
	ctx context.Context
}

func (c chromium) open(t testing.TB, args ...string) tab {
	return c.show(t, writeReportPage(t, args...))
}

func (c chromium) show(t testing.TB, page reportPage) tab {
	ctx, closeTab := chromedp.NewContext(c.ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && !strings.Contains(message.Text, "willReadFrequently") { // the tests' own reading of the canvas
				t.Errorf("the page logged %v", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-done
	})
	p := tab{page, t, ctx}
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(page.url))
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	testlog.Must(p.t, chromedp.Do(p.ctx, steps...))
}

// eval returns the value of an expression as text. In it, $ and $$ find elements.
func (p tab) eval(format string, args ...any) string {
	p.t.Helper()
	const prelude = `const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];`
	asUser := func(params *runtime.EvaluateParams) { params.UserGesture = new(true) }
	script := fmt.Sprintf("(async () => { %s return String(await (%s)) })()", prelude, fmt.Sprintf(format, args...))
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise, asUser))
	testlog.Must(p.t, err)
	return value
}

// nextFrame is an expression that waits until the page has been laid out and painted.
const nextFrame = `new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`

func (p tab) text(selector string) string {
	p.t.Helper()
	return p.eval("$(%q).innerText", selector)
}

// column returns the cells of a table's column, with commas between them.
func (p tab) column(table, name string) string {
	p.t.Helper()
	return p.eval(`$$('%s td[data-column=%q]').map((cell) => cell.innerText)`, table, name)
}

// distinct returns a column of the requests without repeats, in the order of the alphabet.
func (p tab) distinct(name string) string {
	p.t.Helper()
	return p.eval(`[...new Set($$('#requests td[data-column=%q]').map((cell) => cell.innerText))].sort()`, name)
}

// fact returns one of the things that the open request says of itself.
func (p tab) fact(name string) string {
	p.t.Helper()
	return p.eval(`$$("#request dt").find((term) => term.innerText === %q)?.nextSibling.innerText`, name)
}

func (p tab) pointOf(expression string) (x, y float64) {
	p.t.Helper()
	_, err := fmt.Sscanf(p.eval("%s", expression), "%g,%g", &x, &y)
	testlog.Must(p.t, err)
	return x, y
}

// middleOf scrolls to the first element that fits a selector and has a text, and returns where it then is.
func (p tab) middleOf(selector, text string) (x, y float64) {
	p.t.Helper()
	return p.pointOf(fmt.Sprintf(`((element) => {
		element.scrollIntoView({ block: "center" });
		const box = element.getBoundingClientRect();
		return [box.left + box.width / 2, box.top + box.height / 2];
	})($$(%q).find((element) => !%[2]q || element.innerText === %[2]q))`, selector, text))
}

// click uses the mouse. An empty text fits any element.
func (p tab) click(selector, text string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.middleOf(selector, text)))
}

// markOf scrolls to the timeline, and returns the place of the first mark that passes a test.
func (p tab) markOf(test string) (x, y float64) {
	p.t.Helper()
	return p.pointOf(fmt.Sprintf(`((spot) => {
		$("#timeline").scrollIntoView({ block: "center" });
		const box = $("#timeline").getBoundingClientRect();
		return [box.left + (spot.left + spot.right) / 2, box.top + spot.y];
	})(timeline.painter.spots.find((spot) => %s))`, test))
}

func (p tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// search replaces what is in the box, as pasting does.
func (p tab) search(words string) {
	p.t.Helper()
	p.eval(`[$("#search").focus(), $("#search").select(), document.execCommand("insertText", false, %q)]`, words)
}

func (p tab) goBack() {
	p.t.Helper()
	p.eval(`new Promise((done) => { addEventListener("popstate", () => setTimeout(done)); history.back() })`)
}

// isInView reports whether nothing hides the top left corner of an element.
func (p tab) isInView(selector string) bool {
	p.t.Helper()
	return p.eval(`((element, box = element.getBoundingClientRect()) => element.contains(document.elementFromPoint(box.left + 3, box.top + 3)))($(%q))`, selector) == "true"
}

func (p tab) usePhone() {
	p.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateScale(2), chromedp.EmulateMobile, chromedp.EmulateTouch))
	p.eval(nextFrame)
}

func (p tab) useScheme(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	testlog.Must(p.t, err)
	p.eval(nextFrame)
}

// screenshot saves the whole page in the directory that SCREENSHOTS names, if any.
func (p tab) screenshot(name string) {
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		testlog.Must(p.t, err)
		testlog.Must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644))
	}
}
