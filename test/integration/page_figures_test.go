//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// pageTables names the page's twin of each table of the terminal, by the start of its title.
var pageTables = map[string]string{
	"Top clients": "#clients", "Top namespaces": "#namespaces", "Top resources": "#resources", "Servers": "#servers", "Errors": "#errors",
	"Expensive lists": "#lists", "Where the slow time went": "#classes", "Stalls": "#stalls", "Slow and failing webhooks": "#webhooks", "Leader leases": "#leases",
}

// markdownTable returns the rows of a table in a report, each by the names of its columns.
func markdownTable(markdown, title string) (rows []map[string]string) {
	unescape := regexp.MustCompile(`\\(.)`)
	_, rest, _ := strings.Cut(markdown, "## "+title)
	section, _, _ := strings.Cut(rest, "\n## ")
	var names []string
	for line := range strings.Lines(section) {
		if !strings.HasPrefix(line, "| ") || strings.Contains(line, "---") {
			continue
		}
		cells := strings.Split(strings.TrimSuffix(line[2:], " |\n"), " | ")
		if names == nil {
			names = cells
			continue
		}
		row := map[string]string{}
		for i, name := range names {
			row[name] = unescape.ReplaceAllString(cells[i], "$1")
		}
		rows = append(rows, row)
	}
	return rows
}

// expectTerminalTables compares every cell that both have, in a report made with --markdown. It returns the count of rows.
func expectTerminalTables(t *testing.T, p tab) (compared int) {
	// These are cut short in the terminal, or have no figure.
	prose := []string{"example", "who was hit", "status", "audited"}
	for title, table := range pageTables {
		want := markdownTable(p.terminal, title)
		if want == nil {
			continue
		}
		var got []map[string]string
		p.eval(`(() => { for (let i = 0; i < 20; i++) $("%s table + .more").click() })()`, table)
		testlog.Must(t, json.Unmarshal([]byte(p.eval(`JSON.stringify($$("%s tbody tr").map((row) =>
			Object.fromEntries([...row.cells].map((cell) => [cell.dataset.column, cell.textContent]))))`, table)), &got))
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(want[0])), func(name string) bool { return slices.Contains(prose, name) })
		linesOf := func(rows []map[string]string) (lines []string) {
			for _, row := range rows {
				line := ""
				for _, name := range names {
					line += fmt.Sprintf("%s=%s; ", name, row[name])
				}
				lines = append(lines, line)
			}
			slices.Sort(lines)
			return lines
		}
		if title == "Servers" {
			want = slices.DeleteFunc(want, func(row map[string]string) bool { return strings.Trim(row["slow"]+row["failed"], "0?") == "" })
		}
		testlog.Expect(t, title, strings.Join(linesOf(got), "\n"), strings.Join(linesOf(want), "\n"))
		compared += len(want)
	}
	return compared
}

func expectTerminalTotals(t *testing.T, p tab) {
	totals := regexp.MustCompile(`In all.*?(\d+ slow requests?)(?: \S+)? took (\S+) in all`).FindStringSubmatch(p.terminal)
	if totals == nil {
		t.Fatalf("there are no totals in:\n%s", p.terminal)
	}
	testlog.ExpectContains(t, p.text("#count"), totals[1]+" · "+totals[2]+" in all")
	testlog.ExpectContains(t, p.text("#summary"), totals[1], " took "+totals[2])
}

func testFiguresAreTheTerminals(t *testing.T, browser chromium) {
	for _, log := range []string{
		pageCluster, pageLab, pageThreeServers, pageAllLogs, testlog.Path("logs/lab/v1.17.log"), testlog.Path("logs/lab/v1.25.log"), testlog.Path("logs/incidents/v1.29-v0"),
	} {
		p := browser.open(t, "--markdown", "--top", "1000", log)
		testlog.Expect(t, "rows were compared for "+log, expectTerminalTables(t, p) > 10, true)
		expectTerminalTotals(t, p)
		for _, incident := range markdownTable(p.terminal, "Incidents") {
			p.eval(`$(".incident:nth-child(%s)").click()`, incident["#"])
			testlog.Expect(t, "slow and failed of incident "+incident["#"],
				p.eval(`[parseInt($("#count").innerText), parseInt($("#count button")?.innerText ?? 0)]`), strings.ReplaceAll(incident["slow"]+","+incident["failed"], "?", "0"))
		}
	}

	p := browser.open(t, pageCluster)
	testlog.ExpectContains(t, p.text("#count"), "longest 760ms", "1 trace of other work")
	testlog.ExpectContains(t, p.text("#requests tbody tr:first-child"), "760ms")
	testlog.ExpectContains(t, p.text("#requests tbody tr:last-child"), "806ms", "other work")
}

// The log has so many failures of webhooks that some lines stand for others.
func testSampledFigures(t *testing.T, browser chromium) {
	var log strings.Builder
	for i := range 30_000 {
		at, name := pageDay.Add(time.Duration(i)*time.Millisecond), fmt.Sprintf("hook-%d.example.com", i*i%23)
		fmt.Fprintf(&log, "W%s       1 dispatcher.go:210] Failed calling webhook, failing %s %s: failed calling webhook %[3]q: connect: connection refused\n",
			at.Format("0102 15:04:05.000000"), []string{"open", "open", "closed"}[i%3], name)
	}
	p := browser.open(t, "--markdown", "--top", "1000", testlog.WriteFile(t, "api.log", log.String()))
	testlog.Expect(t, "rows of 12 webhooks and their error", expectTerminalTables(t, p), 13)
	testlog.Expect(t, "lines", p.eval("data.marks.reduce((sum, mark) => sum + mark.count, 0)"), "30000")
}

func testRounding(t *testing.T, browser chromium) {
	durations := []time.Duration{0, time.Hour + 5*time.Second, 499999, 500000, 999500 * time.Microsecond, 2005 * time.Millisecond, 9995 * time.Millisecond, 59950 * time.Millisecond, time.Hour - 1}
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		durations = append(durations, time.Duration(random.Int64N(1<<random.IntN(50))).Round([]time.Duration{1, 5 * time.Millisecond}[random.IntN(2)]))
	}
	var given, want []string
	for _, d := range durations {
		given = append(given, fmt.Sprint(float64(d)/1e6))
		want = append(want, report.Millis(d).String())
	}
	got := strings.Split(browser.open(t, pageLab).eval("[%s].map(formatDuration)", strings.Join(given, ",")), ",")
	for i := range want {
		testlog.Expect(t, durations[i].String(), got[i], want[i])
	}
}

func testCapsAreTrue(t *testing.T, browser chromium) {
	const stalls, clients = 3000, 125
	var log strings.Builder
	for i := range 3 * stalls {
		log.WriteString(slowUpdate(i, fmt.Sprint("client-", i%clients), pageDay.Add(time.Duration(i/3)*28*time.Second), 600*time.Millisecond))
	}
	p := browser.open(t, "--tables", testlog.WriteFile(t, "api.log", log.String()))
	testlog.ExpectContains(t, p.terminal, "… and 115 more", "stalled 3000 times")
	testlog.Expect(t, "clients", p.text("#clients table + .more"), "… and 115 more")
	testlog.ExpectContains(t, p.text("#stalls h2"), "the 1000 longest of 3000")
	testlog.ExpectContains(t, p.text("#legend"), "the 1000 longest of 3000")
	p.screenshot("many-stalls")

	// The stalls take up a fiftieth of the day. A row of pixels above the requests shows how much they shade.
	shade := p.eval(`((canvas) => {
		const pixels = canvas.getContext("2d").getImageData(0, 30, canvas.width, 1).data.filter((_, i) => i %% 4 === 3);
		return pixels.filter((alpha) => alpha > 16).length / pixels.length < 0.1;
	})($("#timeline"))`)
	testlog.Expect(t, "the day is not shaded", shade, "true")
}
