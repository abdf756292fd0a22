//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/notify"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// An alertmanager runs our config, and we play the Slack that it notifies.
type alertmanager struct {
	server
	mu    sync.Mutex
	texts []string
}

// startAlertmanager takes edits of the config: each old text is followed by its new one.
func startAlertmanager(t *testing.T, edits ...string) *alertmanager {
	const program = "usr/bin/prometheus-alertmanager"
	dir := installed(t, "alertmanager", program, func(dir string) *exec.Cmd {
		need(t, "apt-get", "Debian, or unpack its package prometheus-alertmanager in "+dir)
		// Unpacked, not installed: the package would start a service.
		const script = `mkdir -p "$0" && cd "$0" && apt-get update -qq && apt-get download prometheus-alertmanager && dpkg -x ./*.deb . && rm ./*.deb`
		return exec.Command("sh", "-c", script, dir)
	})
	am := new(alertmanager)
	slack := httptest.NewServer(am)
	t.Cleanup(slack.Close)
	edits = append(edits, "/etc/alertmanager/slack-url", testlog.WriteFile(t, "slack-url", slack.URL))
	text := strings.NewReplacer(edits...).Replace(testlog.ReadRoot("conf/monitoring/alertmanager.yaml"))
	address := testlog.FreeAddress(t)
	// Debian's build reads its templates from where the package would have put them.
	cmd := exec.Command(bubblewrap(t), "--unshare-user", "--die-with-parent", "--dev-bind", "/", "/", "--ro-bind", dir+"/usr/share", "/usr/share",
		filepath.Join(dir, program), "--config.file", testlog.WriteFile(t, "alertmanager.yaml", text),
		"--storage.path", t.TempDir(), "--web.listen-address", address, "--cluster.listen-address=")
	am.server = server{process.Start(t, cmd), t, "http://" + address}
	am.awaitAnswer("/-/ready")
	return am
}

func (am *alertmanager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Attachments []struct{ Title, Text string }
	}
	testlog.Must(am.t, json.NewDecoder(r.Body).Decode(&message))
	am.mu.Lock()
	defer am.mu.Unlock()
	am.texts = append(am.texts, message.Attachments[0].Title+"\n"+message.Attachments[0].Text)
	_, _ = fmt.Fprint(w, "ok")
}

func (am *alertmanager) notifications() []string {
	am.mu.Lock()
	defer am.mu.Unlock()
	return slices.Clone(am.texts)
}

func (am *alertmanager) awaitNotifications(count int) []string {
	am.Await(fmt.Sprint(count, " notifications"), func() bool { return len(am.notifications()) >= count })
	return am.notifications()
}

func (am *alertmanager) settings() *config.Notifications {
	address, err := url.Parse(am.url)
	testlog.Must(am.t, err)
	return &config.Notifications{Alertmanager: config.Receiver{URLs: []*url.URL{address}}}
}

func TestAlertmanagerMakesOneNotificationOfThreeAgentsAlerts(t *testing.T) {
	am := startAlertmanager(t, "group_wait: 27s", "group_wait: 3s", "group_interval: 30s", "group_interval: 3s")
	testlog.Must(t, notify.Try(t.Context(), am.settings(), 0)[0].Err)

	now := time.Now()
	seen := func(cause diagnose.Cause, severity diagnose.Severity) *diagnose.Incident {
		return &diagnose.Incident{
			ID: string(cause), Cluster: "prod", Cause: cause, Severity: severity, Span: observe.FromTo(now.Add(-time.Minute), now),
			Why: "<!channel> was logged.", Next: "Mend " + string(cause) + ".",
		}
	}
	ahead := func() time.Time { return time.Now().Add(5 * time.Second) } // of Alertmanager's clock
	var agents []*notify.Notifier
	for node, open := range map[string][]*diagnose.Incident{
		"cp1": {seen("etcd_quorum", diagnose.Outage)},
		"cp2": {seen("etcd_quorum", diagnose.Degraded), seen("etcd_member_down", diagnose.Degraded)},
		"cp3": {seen("etcd", diagnose.Outage), seen("lease_lost", diagnose.Degraded), seen("kms", diagnose.Degraded)},
	} {
		agent, err := notify.New(am.settings(), notify.Env{Node: node, Log: slog.Default(), Now: ahead})
		testlog.Must(t, err)
		defer agent.Close()
		agent.Update(open, nil)
		agents = append(agents, agent)
	}
	firing := am.awaitNotifications(1)[0]
	testlog.ExpectContains(t, firing, "FIRING in prod\n", "*outage*, as seen from cp1: ", "Why: ‹!channel>", "Next: Mend etcd_quorum.")
	testlog.ExpectContains(t, firing, "*degraded*, as seen from cp3: "+diagnose.Cause("kms").Meaning())
	testlog.Expect(t, "alerts in:\n"+firing, strings.Count(firing, "as seen from"), 2)

	am.Await("the end of every alert", func() bool {
		for _, agent := range agents {
			agent.Update(nil, nil)
		}
		return strings.TrimSpace(am.call("GET", "/api/v2/alerts", "")) == "[]"
	})
	am.Await("the last notification", func() bool { return strings.Contains(strings.Join(am.notifications(), ""), "RESOLVED in prod\n") })
	// The unrelated kms is resolved before the lingering root. No symptom may fire in between.
	later := am.notifications()[1:]
	testlog.ExpectLacks(t, strings.Join(later, "\n"), "*degraded*", "*outage*, as seen from cp3")
	testlog.ExpectBetween(t, "notifications in:\n"+strings.Join(later, "\n"), len(later), 1, 2)
}

func TestAlertmanagerTellsALateEndFromANewOutage(t *testing.T) {
	am := startAlertmanager(t, "group_wait: 27s", "group_wait: 2s", "group_interval: 30s", "group_interval: 2s")
	agents := make(map[string]*notify.Notifier)
	report := func(node string, causes ...diagnose.Cause) {
		var open []*diagnose.Incident
		for _, cause := range causes {
			open = append(open, &diagnose.Incident{Cluster: "prod", Cause: cause, Severity: diagnose.Degraded, Span: observe.AtTime(time.Now())})
		}
		agents[node].Update(open, nil)
	}
	for _, node := range []string{"cp1", "cp2"} {
		agent, err := notify.New(am.settings(), notify.Env{Node: node, Log: slog.Default(), Now: time.Now})
		testlog.Must(t, err)
		defer agent.Close()
		agents[node] = agent
		report(node, "kms")
	}
	am.awaitNotifications(1)
	report("cp1")
	am.awaitNotifications(2)
	report("cp2", "tunnel")
	var titles []string
	for _, text := range am.awaitNotifications(3) {
		title, _, _ := strings.Cut(text, " in prod")
		titles = append(titles, title)
	}
	testlog.Expect(t, "titles", strings.Join(titles, ", "), "FIRING, STILL FIRING, FIRING")
}
