//go:build integration

package integration

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
)

// Both runs that are replayed lie in this time.
var incidentEnd = time.Date(2026, 12, 26, 11, 15, 0, 0, time.UTC)

const incidentLength = time.Hour

// moreLines has what the runs lack: a webhook that is down, a leader that loses its lease, and a trace without a duration.
const moreLines = `W1226 10:43:00.000001       1 dispatcher.go:225] Failed calling webhook, failing closed down.example.com: failed calling webhook "down.example.com": Post "https://down.example.svc/": dial tcp 192.0.2.1:443: connect: connection refused
E1226 10:43:01.000001       1 leaderelection.go:429] Failed to update lock: etcdserver: request timed out
I1226 10:43:02.000001       1 leaderelection.go:297] failed to renew lease kube-system/kube-scheduler: context deadline exceeded
Trace[77]: ---"Object stored in database" 700ms (10:43:03.000)
I1226 10:43:04.000001       1 main.go:1] the end`

// A site is a control plane node with its plugin.
type site struct {
	cluster, node, server string
	run                   string
	options               []string
	address               string          // of its metrics
	events                []testlog.Event // as a plugin prints them
}

// A replay is a real Prometheus and a real Loki that have taken an incident from each of two clusters.
type replay struct {
	sites      []*site
	loki       *loki.Server
	prometheus prometheus
	scraped    time.Time
}

func replayIncident(t *testing.T) *replay {
	r := &replay{sites: []*site{
		// One names its cluster in its events, and has late streams. The other names it in a label.
		{cluster: "prod", node: "cp-1", server: "api-1", run: "v1.33-v2", options: []string{"attributes", "cluster=prod", "labels", "job=klogtrace,$kind,$level,node=cp-1"}},
		{cluster: "test", node: "cp-2", server: "api-2", run: "v1.29-v0", options: []string{"late_after", "0", "labels", "job=klogtrace,$kind,$level,node=cp-2,cluster=test"}},
	}}
	r.loki = startLokiForAnyDate(t)
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	t.Cleanup(func() { testlog.Must(t, h.Close()) })

	var targets []string
	var plugins []host.Instance
	for _, s := range r.sites {
		s.address = testlog.FreeAddress(t)
		in, code := h.Init(append(s.options, "sink", "loki", "url", r.loki.URL, "state_dir", t.TempDir(), "metrics_listen", s.address,
			"default_server", s.server, "year", "2026", "trace_timeout", "1s", "diagnose", "off")...)
		testlog.Expect(t, "the start", code, host.OK)
		plugins = append(plugins, in)
		targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {cluster: %s, node: %s}}", s.address, s.cluster, s.node))
	}
	r.prometheus = startPrometheus(t, targets...)

	for i, s := range r.sites {
		s.send(t, plugins[i])
	}
	for _, s := range r.sites {
		r.prometheus.await(fmt.Sprintf("klogtrace_sent_events_total{cluster=%q} == %d", s.cluster, len(s.events)))
	}
	r.awaitInLoki(t, len(r.sites[0].events)+len(r.sites[1].events))
	// Extrapolation adds up to a scrape's share of the time that a series has existed.
	r.prometheus.await("min(count_over_time(klogtrace_events_total[1h])) > 80")
	r.scraped = time.Now()
	testlog.Expect(t, "entries that Loki discarded", r.loki.Discarded(), 0)
	return r
}

// startLokiForAnyDate is for logs with a fixed date, which Loki has to take on any day.
func startLokiForAnyDate(t *testing.T) *loki.Server {
	return loki.Start(t, "-validation.reject-old-samples=false", "-validation.create-grace-period=87600h")
}

func (r *replay) awaitInLoki(t *testing.T, events int) {
	r.loki.Flush()
	r.loki.Await(fmt.Sprint(events, " events show"), func() bool {
		shown := values{}
		count := url.Values{"query": {`sum(count_over_time({job="klogtrace"}[1h]))`}, "time": {seconds(incidentEnd)}}
		shown.addAnswer(t, r.loki.Get("/loki/api/v1/query?"+count.Encode()), "", 1)
		return int(shown[""]) == events
	})
}

func (s *site) send(t *testing.T, plugin host.Instance) {
	for _, name := range testlog.Names("logs/incidents/" + s.run + "/*.log.gz") {
		lines := testlog.Lines(name)
		if strings.Contains(name, "apiserver") {
			lines = append(lines, strings.Split(moreLines, "\n")...)
		}
		var chunk []byte
		for i, line := range lines {
			// An entry without a time of its own takes that of its record.
			chunk = append(chunk, testlog.Record(incidentEnd.Add(-time.Minute+time.Duration(i)), testlog.Map{"log", line})...)
		}
		testlog.Expect(t, name, plugin.Flush(name[strings.LastIndex(name, "/")+1:], chunk), host.OK)
		s.events = append(s.events, host.Send(t, lines, len(lines), "diagnose", "off")...)
	}
}
