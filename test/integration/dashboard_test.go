//go:build integration

package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Annotations struct {
		List []struct{ Expr, TitleFormat string }
	}
	Panels []panel
}

// incidentPanels is how many panels on incidents each dashboard starts with. They are tested in incidents_test.go.
const incidentPanels = 2

type panel struct {
	Type, Title string
	Datasource  struct{ Type string }
	Targets     []struct{ Expr, LegendFormat string }
	Options     struct{ ReduceOptions struct{ Values bool } }
}

func readDashboard(t *testing.T, name string) (d dashboard) {
	testlog.Must(t, json.Unmarshal([]byte(testlog.ReadRoot("conf/monitoring/"+name)), &d))
	d.Panels = slices.DeleteFunc(d.Panels, func(p panel) bool { return p.Type == "row" })
	return d
}

// Grafana makes one table of an instant query to Loki, and reduces it to one unnamed bar unless it is told to show each row.
func TestLokisBarGaugesHaveABarForEachSeries(t *testing.T) {
	for _, p := range readDashboard(t, "dashboard-loki.json").Panels {
		if p.Type == "bargauge" && !p.Options.ReduceOptions.Values {
			t.Errorf("%q lacks reduceOptions.values", p.Title)
		}
	}
}

// A view is a choice of the dashboard's variables, and the sites that it should show.
type view struct {
	cluster, server string
	sites           []*site
}

// The window of Prometheus's queries holds the whole test. Loki's take steps through the incident.
const (
	prometheusWindow = time.Hour
	lokiStep         = time.Minute
)

func (v view) fill(query string) string {
	return strings.NewReplacer("$cluster", v.cluster, "$server", v.server, "$instance", ".*",
		"$__range", "1h", "$__rate_interval", "1h", "$__interval", "1m").Replace(query)
}

// Every series is born in one burst, which is the case that increase() is apt to miss.
func TestEveryPanelShowsAReplayedIncident(t *testing.T) {
	r := replayIncident(t)
	prod, test := r.sites[0], r.sites[1]
	for name, views := range map[string][]view{
		"dashboard.json":      {{".*", ".*", r.sites}, {"prod", ".*", []*site{prod}}, {".*", test.node, []*site{test}}},
		"dashboard-loki.json": {{".*", ".*", r.sites}, {"prod", ".*", []*site{prod}}, {"test", test.server, []*site{test}}, {"prod", test.server, nil}},
	} {
		for _, p := range readDashboard(t, name).Panels[incidentPanels:] {
			t.Run(name+"/"+p.Title, func(t *testing.T) {
				if name == "dashboard-loki.json" {
					testlog.Expect(t, "the data source", p.Datasource.Type, "loki")
				}
				want, known := panelValues[p.Title]
				if !known {
					t.Fatal("panelValues does not say what it should show")
				}
				for i, v := range views {
					expected := values{}
					for _, s := range v.sites {
						want(expected, s, p.Datasource.Type)
					}
					if i == 0 && len(expected) == 0 {
						t.Error("the replayed logs have nothing for it to show")
					}
					expectShown(t, fmt.Sprintf("cluster %s, server %s", v.cluster, v.server), r.show(t, p, v), expected, p.Type == "bargauge")
				}
			})
		}
	}

	t.Run("variables", func(t *testing.T) {
		offered := map[string]string{}
		for _, variable := range readDashboard(t, "dashboard.json").Templating.List {
			if call := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); call != nil {
				var answer struct{ Data []string }
				path := "/api/v1/label/" + call[2] + "/values?match[]=" + url.QueryEscape(view{cluster: "test", server: ".*"}.fill(call[1]))
				testlog.Must(t, json.Unmarshal([]byte(r.prometheus.call("GET", path, "")), &answer))
				offered[variable.Name] = strings.Join(answer.Data, " ")
			}
		}
		testlog.Expect(t, "what they offer", fmt.Sprint(offered), fmt.Sprintf("map[cluster:prod test instance:%s server:%s]", test.address, test.node))
	})
}

func TestTheLokiDashboardCountsWhatLeanAuditSumsUp(t *testing.T) {
	r := &replay{loki: startLokiForAnyDate(t)}
	lines := testlog.Lines("logs/incidents/v1.33-v2/audit.log.gz")
	for i := range 200 { // a flood, of which only samples are stored
		lines = append(lines, fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%d","stage":"ResponseStarted","verb":"get",`+
			`"requestURI":"/api/v1/nodes/a","userAgent":"expired","user":{},"responseStatus":{"code":401},`+
			`"requestReceivedTimestamp":"2026-12-26T11:00:00.%03[1]d000Z","stageTimestamp":"2026-12-26T11:00:00.%03[1]d500Z"}`, i))
	}
	log := testlog.WriteFile(t, "audit.log", testlog.Join(lines))
	whole := &site{events: host.Parse(t, log)}
	stored := process.Output(t, exec.Command(host.Command, "parse", "--audit-keep", "slow,failed", log))
	testlog.ExpectContains(t, stored, `"kind":"audit_summary"`, `"count":`)
	process.Output(t, exec.Command(host.Command, "send", "--sink", "loki", "--url", r.loki.URL, testlog.WriteFile(t, "lean.jsonl", stored)))
	r.awaitInLoki(t, strings.Count(stored, "\n"))

	for _, p := range readDashboard(t, "dashboard-loki.json").Panels {
		want := values{}
		show := func() values { return r.show(t, p, view{cluster: ".*", server: ".*"}) }
		switch p.Title {
		case "Requests":
			var total float64
			for _, count := range show() {
				total += count
			}
			expectShown(t, p.Title, values{"all": total}, values{"all": whole.count(allOf(isRequest, not(is("request.verb", "WATCH"))))}, false)
		case "Busiest clients":
			sumOf(isRequest, "", "request.component")(want, whole, "loki")
			busiest := slices.MaxFunc(slices.Collect(maps.Keys(want)), func(a, b string) int { return cmp.Compare(want[a], want[b]) })
			testlog.ExpectBetween(t, "the requests of "+busiest, show()[busiest], want[busiest]/2, want[busiest])
		case "Failed requests", "Clients whose requests fail", "Slow requests by cause", "Clients that wait":
			panelValues[p.Title](want, whole, "loki")
			expectShown(t, p.Title, show(), want, p.Type == "bargauge")
		}
	}
}

// show returns what a panel shows, with a rate added up over time, and a list of events counted.
func (r *replay) show(t *testing.T, p panel, v view) values {
	shown := values{}
	for _, target := range p.Targets {
		query, legend := v.fill(target.Expr), target.LegendFormat
		overIncident := url.Values{"query": {query}, "start": {seconds(incidentEnd.Add(-incidentLength))}, "end": {seconds(incidentEnd)}}
		switch {
		case p.Datasource.Type == "prometheus" && strings.Contains(query, "rate("):
			shown.addAnswer(t, r.prometheus.query(query, r.scraped), legend, prometheusWindow.Seconds())
		case p.Datasource.Type == "prometheus":
			shown.addAnswer(t, r.prometheus.query(query, r.scraped), legend, 1)
		case p.Type == "bargauge":
			shown.addAnswer(t, r.loki.Get("/loki/api/v1/query?"+url.Values{"query": {query}, "time": {seconds(incidentEnd)}}.Encode()), legend, 1)
		case p.Type == "logs":
			overIncident.Set("limit", "5000")
			shown.addAnswer(t, r.loki.Get("/loki/api/v1/query_range?"+overIncident.Encode()), "", 1)
		default:
			overIncident.Set("step", seconds(time.Unix(0, 0).Add(lokiStep)))
			shown.addAnswer(t, r.loki.Get("/loki/api/v1/query_range?"+overIncident.Encode()), legend, lokiStep.Seconds())
		}
	}
	return shown
}

func seconds(at time.Time) string { return fmt.Sprintf("%.3f", float64(at.UnixMilli())/1000) }

// values are numbers by their legend. For a list of events, the legend is the line.
type values map[string]float64

// addAnswer reads an answer of Prometheus or Loki.
func (v values) addAnswer(t *testing.T, answer, legendFormat string, scale float64) {
	var parsed struct {
		Data struct {
			ResultType string
			Result     []struct {
				Metric map[string]string
				Value  []any
				Values [][]any
			}
		}
	}
	testlog.Must(t, json.Unmarshal([]byte(answer), &parsed))
	for _, series := range parsed.Data.Result {
		legend := regexp.MustCompile(`{{\w+}}`).ReplaceAllStringFunc(legendFormat, func(label string) string {
			return series.Metric[strings.Trim(label, "{}")]
		})
		if series.Value != nil {
			series.Values = append(series.Values, series.Value)
		}
		for _, sample := range series.Values {
			if parsed.Data.ResultType == "streams" {
				v[sample[1].(string)]++
				continue
			}
			number, err := strconv.ParseFloat(sample[1].(string), 64)
			testlog.Must(t, err)
			v[legend] += number * scale
		}
	}
}

// expectShown allows for Prometheus's extrapolation to the ends of a window. Of a top list, it
// wants the ten largest numbers, each under its right legend.
func expectShown(t *testing.T, what string, got, want values, topTen bool) {
	t.Helper()
	const tolerance = 0.03
	legends := slices.Collect(maps.Keys(got))
	if largest := slices.Sorted(maps.Values(want)); topTen && len(largest) > 10 {
		testlog.Expect(t, what+": bars", len(got), 10)
		for legend, value := range want {
			if value > largest[len(largest)-10]*(1+tolerance) {
				legends = append(legends, legend)
			}
		}
	} else {
		legends = slices.AppendSeq(legends, maps.Keys(want))
	}
	slices.Sort(legends)
	for _, legend := range slices.Compact(legends) {
		value, shown := got[legend]
		if isRight := shown && math.Abs(value-want[legend]) <= tolerance*want[legend]; !isRight {
			t.Errorf("%s: %.200q is %v (shown: %v), want %v", what, legend, value, shown, want[legend])
		}
	}
}
