//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// fleet is what some agents have said, and how many minutes ago. An incident's id is its cause.
var fleet = []struct {
	ago                                                 int
	cluster, node, cause, subject, severity, transition string
}{
	{3000, "prod", "cp1", "etcd_space", "", "outage", "opened"},
	{3000, "prod", "cp2", "etcd_space", "", "degraded", "opened"},
	{2998, "prod", "cp1", "etcd_space", "", "outage", "ended"},
	{2998, "prod", "cp2", "etcd_space", "", "degraded", "ended"},
	{2998, "prod", "cp3", "lease_lost", "", "degraded", "ended"},
	{60, "prod", "cp1", "tunnel", "", "degraded", "opened"}, // and its agent fell silent
	{9, "prod", "cp1", "node_not_ready", "n1", "degraded", "opened"},
	{8, "prod", "cp1", "node_not_ready", "n1, n2", "degraded", "changed"},
	{8, "prod", "cp1", "node_not_ready", "n1, n2", "degraded", "ended"},
	{6, "test", "cp1", "kms", "vault", "degraded", "opened"},
	{5, "test", "cp1", "kms", "vault", "outage", "worsened"},
	{4, "test", "cp1", "slow_client", "curl", "notice", "opened"},
}

// sendFleetsIncidents also sends a line of a log.
func sendFleetsIncidents(t *testing.T, flags ...string) {
	now := time.Now().UTC().Truncate(time.Second)
	starts := map[string]time.Time{}
	var lines strings.Builder
	for i, said := range fleet {
		at := now.Add(-time.Duration(said.ago) * time.Minute)
		if starts[said.cause].IsZero() {
			starts[said.cause] = at
		}
		state := "ongoing"
		if said.transition == "ended" {
			state = "over"
		}
		incident, err := json.Marshal(map[string]any{
			"id": said.cause, "cluster": said.cluster, "node": said.node, "cause": said.cause, "subject": said.subject, "severity": said.severity,
			"transition": said.transition, "state": state, "start": starts[said.cause], "end": at, "why": "Why.", "next": "Mend it.",
		})
		testlog.Must(t, err)
		fmt.Fprintf(&lines, `{"time":%q,"id":"%032x","kind":"incident","level":"warning","message":"%s %s.","attributes":{"cluster":%q},"incident":%s}`+"\n",
			at.Format(time.RFC3339), i+1, said.cause, said.transition, said.cluster, incident)
	}
	fmt.Fprintf(&lines, `{"time":%q,"id":"%032x","kind":"log","level":"info","message":"\"kind\":\"incident\""}`+"\n", now.Format(time.RFC3339), 99)
	process.Output(t, exec.Command(host.Command, slices.Concat([]string{"send"}, flags, []string{testlog.WriteFile(t, "events.jsonl", lines.String())})...))
}

func listIncidents(t *testing.T, flags ...string) string {
	var listed []string
	for _, o := range testlog.Events(t, process.Output(t, exec.Command(host.Command, append([]string{"incidents", "--json"}, flags...)...))) {
		listed = append(listed, fmt.Sprintf("%s %s %s %s %v", o["cluster"], o["cause"], o["severity"], o["state"], o["seen_by"]))
	}
	return strings.Join(listed, "\n")
}

const (
	oldOutage       = "prod etcd_space outage over [cp1 cp2 cp3]\n"
	todaysIncidents = "prod tunnel degraded unknown [cp1]\nprod node_not_ready degraded over [cp1]\n" + incidentOfTest
	incidentOfTest  = "test kms outage ongoing [cp1]"
)

func expectFleetsIncidents(t *testing.T, from ...string) {
	testlog.Expect(t, "a week", listIncidents(t, from...), oldOutage+todaysIncidents)
	testlog.Expect(t, "a day", listIncidents(t, append(from, "--since", "1d")...), todaysIncidents)
	testlog.Expect(t, "one cluster", listIncidents(t, append(from, "--cluster", "test")...), incidentOfTest)
	testlog.Expect(t, "a quiet time", listIncidents(t, append(from, "--since", "1m")...), "")
}

func testIncidentsFromOpenSearch(t *testing.T, s openSearch) {
	sendFleetsIncidents(t, "--sink", "elasticsearch", "--url", s.url, "--index", "fleet")
	s.call("POST", "/fleet/_refresh", "")
	expectFleetsIncidents(t, "--from", "elasticsearch", "--url", s.url, "--index", "fleet")
}

func TestIncidentsFromLoki(t *testing.T) {
	store := loki.Start(t)
	sendFleetsIncidents(t, "--sink", "loki", "--url", store.URL)
	store.Flush()
	store.Await("every incident shows", func() bool { return len(store.Query(`{kind="incident"}`)) == len(fleet) })
	expectFleetsIncidents(t, "--from", "loki", "--url", store.URL)

	d := readDashboard(t, "dashboard-loki.json")
	all, test := view{cluster: ".*", server: ".*"}, view{cluster: "test", server: ".*"}
	testlog.Expect(t, d.Panels[0].Title, openInLoki(t, store, all), "map[test outage kms vault:1]")
	testlog.Expect(t, d.Panels[0].Title+" of prod", openInLoki(t, store, view{cluster: "prod"}), "map[]")
	testlog.Expect(t, "annotations", lastHourInLoki(store, all.fill(d.Annotations.List[0].Expr), "transition"), "ended opened opened worsened")
	for _, name := range []string{"dashboard-loki.json", "dashboard.json"} {
		testlog.Expect(t, name+": what the agents said", lastHourInLoki(store, test.fill(readDashboard(t, name).Panels[1].Targets[0].Expr), ""),
			"test degraded: kms opened. Why. Next: Mend it. test outage: kms worsened. Why. Next: Mend it.")
	}
}

const incidentLegend = "{{cluster}} {{severity}} {{cause}} {{subject}}"

func openInLoki(t *testing.T, store *loki.Server, v view) string {
	shown := values{}
	query := v.fill(readDashboard(t, "dashboard-loki.json").Panels[0].Targets[0].Expr)
	shown.addAnswer(t, store.Get("/loki/api/v1/query?query="+url.QueryEscape(query)), incidentLegend, 1)
	return fmt.Sprint(shown)
}

// lastHourInLoki returns one label of each row, or its line if the label is "", in the order of the alphabet.
func lastHourInLoki(store *loki.Server, query, label string) string {
	var shown []string
	for _, row := range store.QuerySince(query, time.Now().Add(-time.Hour)) {
		row.Labels[""] = row.Line
		shown = append(shown, row.Labels[label])
	}
	slices.Sort(shown)
	return strings.Join(shown, " ")
}

const ownRules = `
signatures:
  - {cause: vault_sidecar, match: ACME-4711, severity: outage, next: Restart the sidecar.}
  - {cause: noisy, match: ACME-0815}
silences:
  - cause: noisy
runbooks:
  vault_sidecar: https://wiki.example.com/vault
`

func TestAUsersOwnIncidentReachesEveryViewOfIt(t *testing.T) {
	posts := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what is missing fails the test
		posts <- string(body)
	}))
	defer webhook.Close()
	store, address := loki.Start(t), testlog.FreeAddress(t)
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	defer func() { testlog.Must(t, h.Close()) }()
	plugin, code := h.Init("rules", testlog.WriteFile(t, "rules.yaml", ownRules), "attributes", "cluster=prod", "timezone", "UTC",
		"sink", "loki", "url", store.URL, "state_dir", t.TempDir(), "metrics_listen", address, "notify_url", webhook.URL)
	testlog.Expect(t, "the start", code, host.OK)
	p := startPrometheus(t, fmt.Sprintf("{targets: [%q]}", address))

	p.Await("a notification", func() bool {
		now := time.Now().UTC()
		header := now.Format("E0102 15:04:05.000000") + "       1 vault.go:1] "
		chunk := slices.Concat(testlog.Record(now, testlog.Map{"log", header + "ACME-4711"}), testlog.Record(now, testlog.Map{"log", header + "ACME-0815"}))
		testlog.Expect(t, "the flush", plugin.Flush("kube-apiserver", chunk), host.OK)
		time.Sleep(time.Second)
		return len(posts) > 0
	})
	testlog.ExpectContains(t, testlog.Events(t, <-posts)[0].Get("text"),
		"OUTAGE in prod: vault_sidecar", "Next: Restart the sidecar.", "Runbook: https://wiki.example.com/vault")

	const want = "map[prod outage vault_sidecar :1]"
	all := view{cluster: ".*", server: ".*"}
	p.await(`ALERTS{alertstate="firing"}`)
	d := readDashboard(t, "dashboard.json")
	for _, query := range []string{d.Panels[0].Targets[0].Expr, d.Annotations.List[0].Expr, `ALERTS{alertstate="firing"}`} {
		shown := values{}
		shown.addAnswer(t, p.query(all.fill(query), time.Now()), incidentLegend, 1)
		testlog.Expect(t, query, fmt.Sprint(shown), want)
	}
	store.Await("the incident's event", func() bool { return len(store.Query(`{kind="incident"}`)) > 0 })
	testlog.Expect(t, "open in Loki", openInLoki(t, store, all), want)
	testlog.Expect(t, "annotations in Loki", lastHourInLoki(store, all.fill(readDashboard(t, "dashboard-loki.json").Annotations.List[0].Expr), "cause"), "vault_sidecar")
	testlog.ExpectContains(t, listIncidents(t, "--from", "loki", "--url", store.URL, "--cluster", "prod"), "prod vault_sidecar outage ongoing")
	testlog.Expect(t, "more notifications", len(posts), 0)
	testlog.Expect(t, "the silenced cause's lines are stored", len(store.Query(`{kind="log"} |= "ACME-0815"`)) > 0, true)
}
