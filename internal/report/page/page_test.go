package page

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

func reportOn(t *testing.T, log string, options report.Options) *report.Report {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup("keep_raw", "on"))
	testlog.Must(t, err)
	options.ForPage = true
	c := report.NewCollector(options)
	request := input.Request{Files: []string{testlog.WriteFile(t, "api.log", log)}, ForReport: true, Say: func(string) {}}
	_, err = input.Read(context.Background(), &cfg.Pipeline, request, c)
	testlog.Must(t, err)
	r, err := c.Report()
	testlog.Must(t, err)
	return r
}

func writeEveryForm(t *testing.T, log string) {
	t.Helper()
	compare, err := timerange.From("07:00", time.Now())
	testlog.Must(t, err)
	for _, options := range []report.Options{{Width: 80}, {Tables: true, Compare: compare, AuditID: "id-1"}} {
		r := reportOn(t, log, options)
		testlog.Must(t, errors.Join(r.WriteText(io.Discard), r.WriteMarkdown(io.Discard), Write(io.Discard, r, ""), json.NewEncoder(io.Discard).Encode(r)))
	}
}

// FuzzEveryForm takes any text through the parser and the diagnosis to every form of the report.
func FuzzEveryForm(f *testing.F) {
	f.Add(testlog.ReadRoot("internal/report/page/testdata/client-error-in-audit.log"))
	for _, name := range testlog.Names("cases/*.log") {
		if log := testlog.Read(name); len(log) < 8<<10 {
			f.Add(log)
		}
	}
	f.Fuzz(writeEveryForm)
}

// Changed digits give absurd times, durations and statuses in lines that still parse.
func TestAbsurdFiguresBreakNoForm(t *testing.T) {
	var lines []string
	for _, name := range []string{"logs/incidents/v1.33-v2/audit.log.gz", "logs/incidents/v1.33-v2/etcd1.log.gz", "logs/lab/v1.17.log", "exports/plain/kube-apiserver-cp-2.log"} {
		lines = append(lines, testlog.Lines(name)...)
	}
	numbers := regexp.MustCompile(`\d+`)
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := random.IntN(len(lines) - 100)
		writeEveryForm(t, numbers.ReplaceAllStringFunc(testlog.Join(lines[first:first+100]), func(number string) string {
			absurd := []string{strings.Repeat("0", len(number)), strings.Repeat("9", len(number)), "9000000000", "-" + number}
			if i := random.IntN(100); i < len(absurd) {
				return absurd[i]
			}
			return number
		}))
	}
}

func TestLogTextOpensNoElement(t *testing.T) {
	const log = `I0512 07:00:01.000000       1 a.go:1] Trace[1]: "Get" url:/api/v1/pods,user-agent:<img,client:1 (12-May-2026 07:00:00.000) (total time: 900ms):
Trace[1]: ---"</script><!--<img" 900ms (07:00:00.900)
Trace[1]: [900ms] [900ms] END
`
	var page strings.Builder
	testlog.Must(t, Write(&page, reportOn(t, log, report.Options{}), "</title><img"))
	for markup, want := range map[string]int{"</script>": 2, "</title>": 1, "<img": 0, "<!--": 0} {
		testlog.Expect(t, markup, strings.Count(page.String(), markup), want)
	}
}
