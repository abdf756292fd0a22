package report

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

func TestAuditLogGivesSharesAndLoad(t *testing.T) {
	r := reportWith(t, Options{Tables: true}, testlog.Path(auditLog))
	for _, rows := range [][]*Share{r.Audit.Users, r.Audit.Verbs, r.Audit.Resources, r.Audit.Calls} {
		var sum Share
		for _, row := range rows {
			sum = Share{"", sum.Requests + row.Requests, sum.Slow + row.Slow, sum.Failed + row.Failed}
		}
		testlog.Expect(t, "rows add up", sum, Share{"", r.Servers[0].All, r.Requests.Count, r.Failed})
	}
	testlog.ExpectContains(t, textOf(t, r), "%) failed, out of ", "Load by user", "LIST namespaces by client")
}

func TestThinnedAuditLogGivesNoSharesOrLoad(t *testing.T) {
	failed := only(testlog.Lines(auditLog), func(line string) bool { return strings.Contains(line, `"code":5`) })
	r := reportOn(t, testlog.Join(failed))
	encoded, err := json.Marshal(r)
	testlog.Must(t, err)
	testlog.ExpectContains(t, textOf(t, r), "audit_keep slow,failed")
	testlog.Expect(t, "a share or a load", regexp.MustCompile(`out of \d|Load by|"all":|"audit":`).FindString(textOf(t, r)+string(encoded)), "")
}

func TestRequestThatAWebhookRejectedHasFailed(t *testing.T) {
	r := reportWith(t, Options{}, testlog.Path("logs/lab/v1.34.log"))
	rejected, inIncidents := 0, 0
	for _, w := range r.Webhooks {
		rejected += w.FailedClosed
	}
	for _, inc := range r.Incidents {
		inIncidents += inc.Requests.Failed
	}
	testlog.Expect(t, "by webhook, in all, by server and by incident", fmt.Sprint(rejected, r.Failed, r.Servers[0].Failed, inIncidents), "6 6 6 6")
}

func TestRequestWithTwoAuditRecordsFailsOnce(t *testing.T) {
	testlog.Expect(t, "failed", reportWith(t, Options{}, testlog.Path("cases/one-401-two-records.log")).Failed, 1)
}

func TestCappedTableSaysSo(t *testing.T) {
	var log strings.Builder
	for i := range 120 {
		log.WriteString(block(i, fmt.Sprint("client-", i), "Txn call completed", 600+i))
	}
	r := reportOn(t, log.String())
	testlog.Expect(t, "heaviest and left out", fmt.Sprint(r.Clients[0].Name, " ", r.LeftOut["clients"]), "client-119 20")
	testlog.ExpectContains(t, textOf(t, r), "… and 110 more")
}

func TestShortlistKeepsTheLongestOfEachGroup(t *testing.T) {
	list := shortlist[int]{budget: 4}
	list.add(1, "rare", 1, 1)
	for i := 2; i <= 1000; i++ {
		list.add(i, "flood", time.Duration(i), 1)
	}
	testlog.Expect(t, "kept", fmt.Sprint(list.longestFirst()), "[1000 999 998 1]")
}

func TestSlotsWidenAndLoseNothing(t *testing.T) {
	var counted slots
	for i := range 2 * maxSlots {
		counted.at(place{server: fmt.Sprint(i % 3)}, noon.Add(time.Duration(i)*time.Second)).All++
	}
	total := 0
	for _, server := range counted.servers() {
		total += server.All
	}
	testlog.Expect(t, "requests and width", fmt.Sprint(total, counted.width), "200000 10s")
}

func TestWeeklyReview(t *testing.T) {
	const deprecated = `,"annotations":{"k8s.io/deprecated":"true","k8s.io/removed-release":"1.32"}`
	var log strings.Builder
	for i := range 100 {
		at := noon.Add(time.Duration(i) * 30 * time.Second)
		log.WriteString(audited(at, time.Duration(i+1)*time.Millisecond, "get", "/api/v1/namespaces/a/pods/p", 200, ""))
		log.WriteString(audited(at.Add(time.Second), time.Millisecond, "list", "/api/v1/pods?resourceVersion=0", 200, ""))
		log.WriteString(audited(at.Add(2*time.Second), time.Millisecond, "list", "/api/v1/secrets?limit=500", 200, ""))
	}
	log.WriteString(audited(noon.Add(5*time.Second), time.Minute, "watch", "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas?watch=true", 200, deprecated))
	r := reportOn(t, log.String())
	testlog.ExpectContains(t, wordsOf(t, r), "flowcontrol.apiserver.k8s.io/v1beta3 flowschemas 1.32 tool fern 1 ", "tool fern pods (all) 100 30s 1ms Latency")
	gets := r.Audit.Latencies[slices.IndexFunc(r.Audit.Latencies, func(l *Latency) bool { return l.Name == "GET pods" })]
	for want, got := range map[float64]Millis{50e6: gets.P50, 90e6: gets.P90, 99e6: gets.P99, 100e6: gets.Longest} {
		if math.Abs(float64(got)/want-1) > 0.05 {
			t.Errorf("got %v, want %v to within 5%%", got, time.Duration(want))
		}
	}
}

func TestComparisonDividesByTimeWithLogs(t *testing.T) {
	var log strings.Builder
	// Two stretches of ten minutes with a request a second, and a day without logs between them.
	for _, start := range []time.Time{noon, noon.AddDate(0, 0, 1)} {
		for i := range 600 {
			log.WriteString(audited(start.Add(time.Duration(i)*time.Second), time.Millisecond, "get", "/api/v1/pods/p", 200, ""))
		}
	}
	const errors = "E0512 12:01:00.000000       1 a.go:1] an old worry\nE0513 12:06:00.000000       1 a.go:1] an old worry\nE0513 12:07:00.000000       1 b.go:1] the moon has gone missing\n"
	files := []string{testlog.WriteFile(t, "audit.log", log.String()), testlog.WriteFile(t, "kube-apiserver.log", audited(noon, 0, "watch", "/api/v1/pods", 200, "")+errors)}
	for _, moment := range []string{"12:05", "2026-05-13 12:05"} {
		at, err := timerange.From(moment, noon.AddDate(1, 0, 0))
		testlog.Must(t, err)
		r := reportWith(t, Options{Compare: at}, files...)
		testlog.ExpectContains(t, wordsOf(t, r), "in the 15m of logs before and the 4m59s after 2026-05-13 12:05:00", "all requests 60.00 60.20")
		testlog.Expect(t, "new errors", fmt.Sprint(len(r.Comparison.NewErrors), " ", r.Comparison.NewErrors[0].Example), "1 the moon has gone missing")
	}
}

func TestWaterfallPointsAtTheStepsOfItsCause(t *testing.T) {
	r := reportWith(t, Options{ForPage: true}, testlog.Path(inducedRun))
	for number, want := range map[string]string{
		"1319277052": `^963ms \(\d+%\) went to its retries together`,
		"572193279":  `went to serialize_response_object`,
	} {
		found := slices.IndexFunc(r.Kept.Requests, func(r *Request) bool { return r.Waterfall().Number == number })
		if got := r.Kept.Requests[found].Waterfall().TimeWent; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("Trace[%s]: got %q, want %s", number, got, want)
		}
	}
	for _, request := range r.Kept.Requests {
		testlog.ExpectLacks(t, request.Waterfall().TimeWent, "Request completed")
	}
}
