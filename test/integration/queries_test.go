//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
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
			Key   string
			Count int `json:"doc_count"`
			MS    struct{ Value float64 }
		}
	}
}

// A queryPage is the queries of docs/sinks.md for one store. It notes which were read.
type queryPage struct {
	text, prefix string
	read         []string
}

// newQueryPage takes the word that starts the headings of a store's queries.
func newQueryPage(store string) *queryPage {
	_, text, _ := strings.Cut(testlog.ReadRoot("docs/sinks.md"), "\n## Queries")
	return &queryPage{text: text, prefix: "### " + store + ": "}
}

func (p *queryPage) block(heading string) string {
	p.read = append(p.read, heading)
	return blockAfter(p.text, p.prefix+heading+"\n")
}

func (p *queryPage) unread() (headings []string) {
	for line := range strings.Lines(p.text) {
		if heading, ok := strings.CutPrefix(strings.TrimSpace(line), p.prefix); ok && !slices.Contains(p.read, heading) {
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

// runQuery sends the search under a heading, as written.
func runQuery(t *testing.T, s openSearch, page *queryPage, heading string) (result searchResult) {
	t.Helper()
	testlog.Must(t, json.Unmarshal([]byte(s.call("POST", "/klogtrace/_search", page.block(heading))), &result))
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
	if !same || len(want) == 0 {
		t.Errorf("%s: got %v, want %v, which must have rows", what, got, want)
	}
}

// requests returns the traces of API requests, slowest first.
func requests(events []testlog.Event) []testlog.Event {
	found := slices.DeleteFunc(testlog.Where(events, "kind", "trace"), func(ev testlog.Event) bool { return ev["request"] == nil })
	slices.SortFunc(found, func(a, b testlog.Event) int { return int(1e6 * (millis(b) - millis(a))) })
	return found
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

func testQueries(t *testing.T, s openSearch) {
	s.backfill(evidence()...)
	events, page := testlog.Events(t, parseEvidence(t)), newQueryPage("Search")
	withSlowStep := those(requests(events), hasSlowTxn)
	testlog.ExpectBetween(t, "requests with a slow step", len(withSlowStep), 1, 100)
	testlog.Expect(t, "their messages", sortedMessages(runQuery(t, s, page, "one slow step").Hits.events()), sortedMessages(withSlowStep))
	byCause := largestTen(totals(requests(events), "trace.duration_ms", "cause.class"))
	expectSameTotals(t, "by cause", runQuery(t, s, page, "slow time by cause").bucketTotals(), byCause)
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
