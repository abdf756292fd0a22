package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/input/export"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// These fakes are for faults on demand. test/integration reads from the real servers.

var start = time.Date(2026, 12, 25, 7, 0, 0, 0, time.UTC)

type entry struct {
	nanos int64
	line  string
}

// tiedEntries has runs of one time that are shorter than a page, as long, and far longer.
// Every other run is on a whole millisecond, and the rest come a nanosecond before one.
func tiedEntries() (entries []entry) {
	for i, run := range []int{1, 7, 30, 1, 20, 200, 3, 25, 40} {
		at := start.Add(time.Duration((i+1)/2)*time.Millisecond - time.Duration(i%2))
		for range run {
			entries = append(entries, entry{at.UnixNano(), fmt.Sprintf("line %d.", len(entries))})
		}
	}
	return entries
}

var lineFilter = regexp.MustCompile(`([|!])= ("[^"]*")`)

func fakeLoki(entries []entry) http.HandlerFunc { return lokiWithLimit(entries, 20) }

func lokiWithLimit(entries []entry, mostEntries int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number := func(name string) int64 {
			n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
			return n
		}
		if strings.HasSuffix(r.URL.Path, "limits") {
			http.NotFound(w, r)
			return
		}
		if number("limit") > mostEntries {
			http.Error(w, "max entries limit per query exceeded", http.StatusBadRequest)
			return
		}
		values := [][2]string{}
		for _, e := range entries {
			wanted := e.nanos >= number("start") && e.nanos < number("end") && int64(len(values)) < number("limit")
			// As if a flushed chunk ended on every whole millisecond.
			wanted = wanted && (e.nanos != number("start") || e.nanos%1e6 != 0)
			for _, filter := range lineFilter.FindAllStringSubmatch(r.FormValue("query"), -1) {
				text, _ := strconv.Unquote(filter[2])
				wanted = wanted && strings.Contains(e.line, text) == (filter[1] == "|")
			}
			if wanted {
				values = append(values, [2]string{fmt.Sprint(e.nanos), e.line})
			}
		}
		_ = json.NewEncoder(w).Encode(object{"status": "success", "data": object{"resultType": "streams", "result": []object{{"stream": object{}, "values": values}}}})
	}
}

func fakeElasticsearch(entries []entry) http.HandlerFunc {
	var left []object
	total := 0
	return func(w http.ResponseWriter, r *http.Request) {
		var body testlog.Event
		_ = json.NewDecoder(r.Body).Decode(&body)
		if r.Method == http.MethodDelete {
			return
		}
		if body["query"] != nil {
			gte := regexp.MustCompile(`gte:(\S+)`).FindStringSubmatch(fmt.Sprint(body["query"]))[1]
			since, _ := time.Parse(time.RFC3339, gte)
			left = []object{}
			for i, e := range entries {
				if e.nanos >= since.UnixNano() {
					left = append(left, object{"_index": "a", "_id": fmt.Sprint(i), "_source": object{"log": e.line}, "sort": []int64{e.nanos, int64(i)}})
				}
			}
			total = len(left)
		}
		page := left[:min(len(left), 20)]
		left = left[len(page):]
		_ = json.NewEncoder(w).Encode(object{"_scroll_id": "s", "hits": object{"total": object{"value": total}, "hits": page}})
	}
}

type reader interface {
	Read(context.Context, *export.Decoder, func(float64)) error
}

var stores = map[string]struct {
	fake func([]entry) http.HandlerFunc
	open func(*httpclient.Client, Query) (reader, *pager)
}{
	"loki": {fakeLoki, func(c *httpclient.Client, q Query) (reader, *pager) {
		l := NewLoki(c, q)
		l.patience = 200 * time.Millisecond
		return l, &l.pager
	}},
	"elasticsearch": {fakeElasticsearch, func(c *httpclient.Client, q Query) (reader, *pager) {
		e := NewElasticsearch(c, q)
		return e, &e.pager
	}},
}

// readFrom returns what a reading gave, with its gaps and notes.
func readFrom(t *testing.T, name string, query Query, handler http.HandlerFunc) (lines, said []string, err error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	cfg, err := config.Load(testlog.Lookup("url", server.URL))
	testlog.Must(t, err)
	client, err := httpclient.NewClient(&cfg.Target, "")
	testlog.Must(t, err)
	store, pager := stores[name].open(client, query)
	pager.backoff.First = 0
	say := func(message string) { said = append(said, message) }
	decoder := export.NewDecoder(export.Options{}, export.Output{Record: func(rec *export.Record) { lines = append(lines, rec.Text) }, Note: say, Gap: say})
	err = store.Read(t.Context(), decoder, func(float64) {})
	return lines, said, err
}

var firstHour = Query{Since: start, Until: start.Add(time.Hour), Index: "a"}

// read lets spoil change the answer to each request, by its number.
func read(t *testing.T, name string, entries []entry, spoil func(request int, answer *httptest.ResponseRecorder)) (lines []string, err error) {
	fake, requests := stores[name].fake(entries), 0
	lines, _, err = readFrom(t, name, firstHour, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		fake(answer, r)
		if answer.Code == http.StatusOK && r.Method != http.MethodDelete {
			requests++
			spoil(requests, answer)
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
	return lines, err
}

func rewrite(answer *httptest.ResponseRecorder, old, with string) {
	body := regexp.MustCompile(old).ReplaceAllString(answer.Body.String(), with)
	answer.Body.Reset()
	answer.Body.WriteString(body)
}

func TestEveryEntryComesOnceThroughTiesAndFailures(t *testing.T) {
	var want []string
	for _, e := range tiedEntries() {
		want = append(want, e.line)
	}
	for name := range stores {
		for _, failing := range [][]int{{3, 4, 5}, {2, 6, 9}} {
			got, err := read(t, name, tiedEntries(), func(request int, answer *httptest.ResponseRecorder) {
				if slices.Contains(failing, request) {
					answer.Code = http.StatusBadGateway
				}
			})
			testlog.Must(t, err)
			testlog.Expect(t, fmt.Sprint(name, failing), fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(want))))
		}
	}
}

func TestAnAnswerThatIsCutShortIsAnError(t *testing.T) {
	for _, c := range []struct{ store, old, with, want string }{
		{"loki", `^\{`, `{"warnings":["some data is missing"],`, "some data is missing"},
		{"loki", `(?s).{20}$`, ``, "no answer of Loki"},
		{"loki", `"streams"`, `"matrix"`, "not compute a metric"},
		{"elasticsearch", `^\{`, `{"timed_out":true,`, "the search timed out"},
		{"elasticsearch", `^\{`, `{"_shards":{"total":2,"failed":1},`, "1 of 2 shards failed"},
		{"elasticsearch", `"hits":\[.*\]`, `"hits":[]`, "ended before the last"},
		{"elasticsearch", `(?s).*`, `{"error":"no"}`, "no answer of Elasticsearch"},
	} {
		got, err := read(t, c.store, tiedEntries(), func(request int, answer *httptest.ResponseRecorder) {
			if request > 1 {
				rewrite(answer, c.old, c.with)
			}
		})
		testlog.ExpectContains(t, fmt.Sprint(err), c.want)
		if len(got) == 0 {
			t.Errorf("%s gave no lines before %v, want its first page", c.store, err)
		}
	}
}

func TestAnEmptyAnswerSaysWhatToCheck(t *testing.T) {
	for name := range stores {
		_, err := read(t, name, nil, func(int, *httptest.ResponseRecorder) {})
		testlog.ExpectContains(t, fmt.Sprint(err), "has nothing", "from 2026-12-25T07:00:00Z to", "--selector")
	}
}

func TestTiesThatCannotBeToldApartAreAnError(t *testing.T) {
	_, err := read(t, "loki", slices.Repeat([]entry{{start.UnixNano(), "same"}}, 50), func(int, *httptest.ResponseRecorder) {})
	testlog.ExpectContains(t, fmt.Sprint(err), "cannot be told apart")
}

func TestSelectors(t *testing.T) {
	for selector, want := range map[string]string{
		"":                        `{job="klogtrace"}`,
		`cluster=prod, env="e u"`: `{cluster="prod",env="e u",job="klogtrace"}`,
		"job=fluent-bit":          `{job="fluent-bit"}`,
		`{a="b"} |= "Trace"`:      `{a="b"} |= "Trace"`,
	} {
		testlog.Expect(t, selector, logQLOf(&Query{Selector: selector}), want)
	}
}
