package parser_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type labTrace struct {
	parsed
	phase   testlog.Phase
	request testlog.LabRequest
}

// labTraces pairs each slow request of a lab log with its trace, by time and path alone.
func labTraces(t *testing.T, name string) (found []labTrace) {
	t.Helper()
	events := traces(parseSample(name))
	for _, phase := range testlog.Truth(name) {
		for _, request := range phase.Requests {
			target, err := url.Parse(request.Path)
			if err != nil {
				t.Fatal(err)
			}
			best, distance := -1, 100*time.Millisecond
			for i, ev := range events {
				if d := ev.Trace.Start.Sub(request.Start).Abs(); ev.Request != nil && ev.Request.URL == target.Path && d < distance &&
					ev.Trace.Duration.Milliseconds() <= int64(request.Millis) {
					best, distance = i, d
				}
			}
			if best >= 0 {
				found = append(found, labTrace{events[best], phase, request})
				events[best].Request = nil
			}
		}
	}
	for _, ev := range events {
		if ev.Request != nil && ev.Request.Component != "kube-apiserver" {
			t.Errorf("%s: no request of the lab matches %s", name, ev.Raw)
		}
	}
	return found
}

func TestLabRequests(t *testing.T) {
	for _, name := range testlog.Names("logs/lab/*.log") {
		for _, lab := range labTraces(t, name) {
			got, agent, what := lab.Request, lab.phase.UserAgent, name+" "+lab.phase.Phase
			switch {
			case agent == "":
				agent = "unknown"
			case len(agent) > 1024 && len(got.UserAgent) < len(agent):
				agent, got.UserAgent = agent[:1000], got.UserAgent[:1000]
			}
			expect(t, what+" user agent", got.UserAgent, agent)
			expect(t, what+" client", got.ClientIP, "127.0.0.1")
			if !strings.Contains(name, "v1.17") {
				expect(t, what+" audit id", got.AuditID, lab.request.AuditID)
			}
			expect(t, what+" verb", strings.Replace(got.Verb, "LIST", "GET", 1), lab.request.Method)
			testlog.ExpectContains(t, got.URL, "/"+got.Namespace+"/"+got.Resource)
			testlog.ExpectContains(t, got.URL+"$", got.Name+"$")
		}
	}
}

// TestLabCauses logs the figures of docs/events.md.
func TestLabCauses(t *testing.T) {
	classes := map[string]string{"etcd": "etcd", "slow-reader": "response", "slow-uploader": "request_body"}
	for _, release := range []string{"v1.17", "v1.25", "v1.34", "v1.34-json", "v1.34-v4"} {
		var named, storage, silent int
		labs := labTraces(t, "logs/lab/"+release+".log")
		for _, lab := range labs {
			want := classes[lab.phase.Cause]
			if strings.Contains(lab.phase.Cause, "webhook") {
				want = "webhook"
			}
			switch got := lab.Cause.Class; {
			case got == want:
				named++
			case got == "storage" && want == "etcd":
				storage++
			case got == "unknown" || got == "storage" || got == "other":
				silent++
			default:
				t.Errorf("%s %s: blamed %s:\n%s", release, lab.phase.Phase, got, lab.Raw)
			}
			if lab.Cause.Class == "webhook" {
				expect(t, "webhook", lab.Webhook.Name+" "+lab.Webhook.Type, lab.phase.Webhook+" "+lab.phase.WebhookType)
			}
		}
		right, least := 100*float64(named+storage)/float64(len(labs)), 95.0
		if release < "v1.26" {
			least = 70
		}
		row := fmt.Sprintf("| `%s` | %d | %d | %d | %d | 0 | %.0f%% |", release, len(labs), named, storage, silent, right)
		if t.Log(row); right < least {
			t.Errorf("below %v%%: %s", least, row)
		}
	}
}
