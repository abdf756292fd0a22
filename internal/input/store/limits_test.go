package store

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestAPageThatLokiNeverAnswersIsAskedForInParts(t *testing.T) {
	var entries []entry
	for i := range 600 {
		entries = append(entries, entry{start.UnixNano() + int64(i), fmt.Sprint(i, strings.Repeat("x", 10_000))})
	}
	lines, said, err := readFrom(t, "loki", firstHour, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		lokiWithLimit(entries, 5000)(answer, r)
		if answer.Body.Len() > 4<<20 {
			<-r.Context().Done()
		}
		_, _ = answer.Body.WriteTo(w)
	})
	testlog.Must(t, err)
	testlog.Expect(t, "lines", len(lines), len(entries))
	testlog.ExpectContains(t, fmt.Sprint(said), "asking for less")
}

func TestTimeIsDividedForLokisLimits(t *testing.T) {
	var entries []entry
	for i := range 60 {
		entries = append(entries, entry{start.Add(time.Duration(i) * time.Minute).UnixNano(), fmt.Sprint("line ", i)})
	}
	for _, refusal := range []string{"the query time range exceeds the limit", "query too large to execute on a single querier", "the query would read too many bytes"} {
		lines, _, err := readFrom(t, "loki", firstHour, func(w http.ResponseWriter, r *http.Request) {
			from, _ := strconv.Atoi(r.FormValue("start"))
			to, _ := strconv.Atoi(r.FormValue("end"))
			if time.Duration(to-from) > 10*time.Minute {
				http.Error(w, refusal, http.StatusBadRequest)
				return
			}
			fakeLoki(entries)(w, r)
		})
		testlog.Must(t, err)
		testlog.Expect(t, refusal, len(lines), len(entries))
	}
}

func TestALimitThatCutsTheStartIsAGap(t *testing.T) {
	now := start.Add(48 * time.Hour)
	recent := now.Add(-time.Hour).UnixNano()
	for _, c := range []struct {
		limits lokiLimits
		oldest int64
		want   string
	}{
		{lokiLimits{Lookback: "1d6h", Retention: "0s"}, recent, "gives nothing from before 2026-12-26T01:00:00Z, as its max_query_lookback is 1d6h"},
		{lokiLimits{Retention: "1d"}, 0, "gives nothing from before 2026-12-26T07:00:00Z, as its retention_period is 1d"},
		{lokiLimits{Retention: "1d"}, start.UnixNano(), ""},
		{lokiLimits{Lookback: "2d"}, recent, ""},
		{lokiLimits{}, recent, ""},
	} {
		testlog.Expect(t, fmt.Sprint(c.limits), c.limits.gap(start.Add(-2*time.Minute), c.oldest, now), c.want)
	}
}

func TestWhatAReplySaysOfItself(t *testing.T) {
	for _, c := range []struct{ store, added, wantSaid string }{
		{"loki", `"warnings":["Query was executed using the new experimental query engine."]`, "[]"},
		{"elasticsearch", `"_clusters":{"total":2,"skipped":1}`, "[holds only part of the result: 1 of the 2 clusters that were searched did not answer in full]"},
	} {
		fake := stores[c.store].fake(tiedEntries())
		lines, said, err := readFrom(t, c.store, firstHour, func(w http.ResponseWriter, r *http.Request) {
			answer := httptest.NewRecorder()
			fake(answer, r)
			rewrite(answer, `^\{`, "{"+c.added+",")
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
		})
		testlog.Must(t, err)
		testlog.Expect(t, c.store+": lines", len(lines), len(tiedEntries()))
		testlog.Expect(t, c.store+": said", fmt.Sprint(said), c.wantSaid)
	}
}

func TestAskingForIncidents(t *testing.T) {
	query := firstHour
	query.OnlyIncidents = true
	for name, want := range map[string]string{"loki": `{kind=~"incident|",job="klogtrace"} |= "\"kind\":\"incident\""`, "elasticsearch": "match_phrase:map[kind:incident]"} {
		var asked string
		_, _, err := readFrom(t, name, query, func(w http.ResponseWriter, r *http.Request) {
			var body any
			_ = json.NewDecoder(r.Body).Decode(&body)
			asked += fmt.Sprint(r.FormValue("query"), body)
			_, _ = fmt.Fprint(w, `{"status":"success","data":{"resultType":"streams"},"hits":{"hits":[]}}`)
		})
		testlog.Must(t, err)
		testlog.ExpectContains(t, asked, want)
	}
}
