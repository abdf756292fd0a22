//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

type hits struct {
	Hits []struct {
		Source testlog.Event `json:"_source"`
	}
}

func (h hits) events() (events []testlog.Event) {
	for _, hit := range h.Hits {
		events = append(events, hit.Source)
	}
	return events
}

type searchResult struct {
	Hits         hits
	Aggregations map[string]struct {
		Buckets []struct {
			Key     string
			Count   int `json:"doc_count"`
			MS      struct{ Value float64 }
			Slowest struct{ Hits hits }
		}
	}
}

// A queryPage is one part of docs/queries.md. It notes which queries were read.
type queryPage struct {
	text string
	read []string
}

func newQueryPage(part string) *queryPage {
	_, text, _ := strings.Cut(testlog.ReadRoot("docs/queries.md"), "\n## "+part)
	text, _, _ = strings.Cut(text, "\n## ")
	return &queryPage{text: text}
}

func (p *queryPage) block(heading string) string {
	p.read = append(p.read, heading)
	return blockAfter(p.text, "### "+heading+"\n")
}

func (p *queryPage) unread() (headings []string) {
	for line := range strings.Lines(p.text) {
		if heading, ok := strings.CutPrefix(strings.TrimSpace(line), "### "); ok && !slices.Contains(p.read, heading) {
			headings = append(headings, heading)
		}
	}
	return headings
}

// blockAfter returns the first block of code after a heading.
func blockAfter(text, heading string) string {
	_, text, _ = strings.Cut(text, heading)
	_, text, _ = strings.Cut(text, "```")
	_, text, _ = strings.Cut(text, "\n")
	text, _, _ = strings.Cut(text, "```")
	return text
}

// runQuery runs the command under a heading, as written.
func runQuery(t *testing.T, s openSearch, page *queryPage, heading string) (result searchResult) {
	t.Helper()
	need(t, "curl", "the package curl")
	cmd := exec.Command("sh", "-c", blockAfter(page.text, "")+page.block(heading))
	cmd.Env = append(os.Environ(), "ES="+s.url)
	testlog.Must(t, json.Unmarshal([]byte(process.Output(t, cmd)), &result))
	return result
}

// evidence is the command's arguments for logs in which every query finds something.
func evidence() []string {
	arguments := []string{"--year", "2026", "--default-server", "cp1", testlog.Path(testlog.ClusterA)}
	for _, name := range []string{"apiserver", "audit", "etcd1"} {
		arguments = append(arguments, testlog.Path("logs/incidents/v1.34-v2/"+name+".log.gz"))
	}
	return arguments
}

func parseEvidence(t *testing.T) string {
	return process.Output(t, exec.Command(host.Command, append([]string{"parse"}, evidence()...)...))
}

// number is 0 for a key that an event lacks.
func number(ev testlog.Event, key string) float64 {
	value, _ := strconv.ParseFloat(ev.Get(key), 64)
	return value
}

func millis(ev testlog.Event) float64 { return number(ev, "trace.duration_ms") }

func those(events []testlog.Event, keep func(testlog.Event) bool) []testlog.Event {
	return slices.DeleteFunc(slices.Clone(events), func(ev testlog.Event) bool { return !keep(ev) })
}

func having(events []testlog.Event, key string) []testlog.Event {
	return those(events, func(ev testlog.Event) bool { return ev.Get(key) != "" })
}

func over(events []testlog.Event, key string, limit float64) []testlog.Event {
	return those(events, func(ev testlog.Event) bool { return number(ev, key) > limit })
}

func slowAudits(events []testlog.Event) []testlog.Event {
	return having(testlog.Where(events, "kind", "audit"), "cause.class")
}

// totals sums a key, or counts if that is "", by the values of other keys.
func totals(events []testlog.Event, key string, by ...string) map[string]float64 {
	sums := make(map[string]float64)
	for _, ev := range events {
		var name []string
		for _, part := range by {
			name = append(name, ev.Get(part))
		}
		if key == "" {
			sums[strings.Join(name, " ")]++
		} else {
			sums[strings.Join(name, " ")] += number(ev, key)
		}
	}
	return sums
}

func expectSameTotals(t *testing.T, what string, got, want map[string]float64) {
	t.Helper()
	same := maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 0.001 })
	testlog.Expect(t, fmt.Sprintf("%s: %v has rows, and equals %v", what, got, want), same && len(want) > 0, true)
}

// requests returns the traces of API requests, slowest first.
func requests(events []testlog.Event) []testlog.Event {
	found := slices.DeleteFunc(testlog.Where(events, "kind", "trace"), func(ev testlog.Event) bool { return ev["request"] == nil })
	slices.SortFunc(found, func(a, b testlog.Event) int { return int(1e6 * (millis(b) - millis(a))) })
	return found
}

func expectSlowestByResource(t *testing.T, result searchResult, events []testlog.Event) {
	t.Helper()
	got, want := map[string]string{}, map[string]string{}
	for _, bucket := range result.Aggregations["by"].Buckets {
		got[bucket.Key] = testlog.Column(bucket.Slowest.Hits.events(), "message")
	}
	for _, ev := range slices.Backward(having(requests(events), "request.resource")) {
		want[ev.Get("request.resource")] = ev.Get("message")
	}
	testlog.Expect(t, "the slowest of each resource", fmt.Sprint(got), fmt.Sprint(want))
	t.Log(got)
}

// bucketTotals gives each bucket's sum, or without one its count.
func (r searchResult) bucketTotals() map[string]float64 {
	sums := make(map[string]float64)
	for _, bucket := range r.Aggregations["by"].Buckets {
		sums[bucket.Key] = max(bucket.MS.Value, float64(bucket.Count))
	}
	return sums
}

func hasSlowTxn(ev testlog.Event) bool {
	steps, _ := ev["trace"].(map[string]any)["steps"].([]any)
	return slices.ContainsFunc(steps, func(step any) bool {
		return step.(map[string]any)["name"] == "Txn call completed" && step.(map[string]any)["duration_ms"].(float64) >= 600
	})
}

// fieldsAsText returns the fields of an event, its trace and its steps.
func fieldsAsText(ev testlog.Event) string {
	trace, _ := ev["trace"].(map[string]any)
	steps, _ := trace["steps"].([]any)
	text := fmt.Sprint(ev["fields"], trace["fields"])
	for _, step := range steps {
		text += fmt.Sprint(step.(map[string]any)["fields"])
	}
	return text
}

func testQueries(t *testing.T, s openSearch) {
	s.backfill(evidence()...)
	events, page := testlog.Events(t, parseEvidence(t)), newQueryPage("Elasticsearch")
	run := func(heading string) searchResult { return runQuery(t, s, page, heading) }
	expectHits := func(heading string, want []testlog.Event) {
		// Hits with equal keys come in any order.
		testlog.Expect(t, heading, sortedMessages(run(heading).Hits.events()), sortedMessages(want))
		testlog.Expect(t, heading+" has rows", len(want) > 0, true)
	}
	expectTotals := func(heading string, want map[string]float64) {
		expectSameTotals(t, heading, run(heading).bucketTotals(), largestTen(want))
	}
	expectHits("The ten slowest requests", requests(events)[:10])
	expectHits("Stalls", testlog.Where(events, "kind", "stall"))
	expectHits("Requests with one slow step", those(requests(events), hasSlowTxn))
	expectHits("Events with a field of one value", testlog.Where(events, "fields.logger", "UnhandledError"))
	expectHits("Events with some words in any field", those(events, func(ev testlog.Event) bool { return strings.Contains(fieldsAsText(ev), "connection refused") }))
	expectSlowestByResource(t, run("The slowest trace of each resource"), events)
	expectTotals("Slow time by cause", totals(requests(events), "trace.duration_ms", "cause.class"))
	expectTotals("Slow time by user, from the audit log", totals(having(slowAudits(events), "request.user"), "request.duration_ms", "request.user"))
	expectTotals("Failing webhooks", totals(testlog.Where(events, "kind", "webhook_failure"), "", "webhook.name"))
	testlog.Expect(t, "queries that were not run", fmt.Sprint(page.unread()), "[]")
	testDashboard(t, s)
}

func sortedMessages(events []testlog.Event) string {
	var messages []string
	for _, ev := range events {
		messages = append(messages, ev.Get("message"))
	}
	slices.Sort(messages)
	return testlog.Join(messages)
}
