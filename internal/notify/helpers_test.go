package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var start = time.Date(2026, 3, 30, 12, 0, 0, 0, time.UTC)

// A rig is a Notifier with a clock, and one server that plays both kinds of receiver.
type rig struct {
	*Notifier
	t       *testing.T
	url     string
	options []string
	env     Env

	mu      sync.Mutex
	now     time.Time
	log     string
	answer  http.HandlerFunc // nil accepts
	alerts  []alert
	posts   []webhookPost
	headers http.Header
}

// newRig takes options, in whose values URL stands for the server.
func newRig(t *testing.T, options ...string) *rig {
	r := &rig{t: t, now: start}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL
	for _, option := range options {
		r.options = append(r.options, strings.ReplaceAll(option, "URL", server.URL))
	}
	log := logging.New(func(_, line string) { r.locked(func() { r.log += line + "\n" }) }, time.Now)
	r.env = Env{Node: "cp1", StateDir: t.TempDir(), Log: log, Metrics: metrics.NewSet(), Now: r.clock}
	r.open()
	t.Cleanup(func() { r.Close() })
	return r
}

func bothReceivers(t *testing.T) *rig {
	return newRig(t, "alertmanager_url", "URL", "notify_url", "URL/hook")
}

func load(t *testing.T, options ...string) *config.Notifications {
	cfg, err := config.Load(func(name string) string {
		if i := slices.Index(options, name); i >= 0 {
			return options[i+1]
		}
		return ""
	})
	testlog.Must(t, err)
	return &cfg.Notifications
}

func (r *rig) open() {
	var err error
	r.Notifier, err = New(load(r.t, r.options...), r.env)
	testlog.Must(r.t, err)
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) clock() (now time.Time) {
	r.locked(func() { now = r.now })
	return now
}

func (r *rig) pass(d time.Duration) { r.locked(func() { r.now = r.now.Add(d) }) }

func (r *rig) answerWith(answer http.HandlerFunc) { r.locked(func() { r.answer = answer }) }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Error(w, "not "+r.URL.Path, code) }
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // a cut one is no JSON
	r.mu.Lock()
	answer := r.answer
	r.headers = request.Header
	r.mu.Unlock()
	if answer != nil {
		answer(w, request)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if strings.HasSuffix(request.URL.Path, alertsPath) {
		var alerts []alert
		testlog.Must(r.t, json.Unmarshal(body, &alerts))
		r.alerts = append(r.alerts, alerts...)
		return
	}
	var post webhookPost
	testlog.Must(r.t, json.Unmarshal(body, &post))
	r.posts = append(r.posts, post)
	w.Header().Set("Content-Type", "text/html") // as Slack does
	_, _ = io.WriteString(w, "ok")
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("no %s within a minute; the log is:\n%s", what, r.logged())
		}
	}
}

func (r *rig) logged() (log string) {
	r.locked(func() { log = r.log })
	return log
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	r.await(text, func() bool { return strings.Contains(r.logged(), text) })
}

// take waits until all is sent, and returns what has come since the last call.
func (r *rig) take() (alerts []alert, posts []webhookPost) {
	r.t.Helper()
	r.await("empty outbox", func() bool {
		return !slices.ContainsFunc(r.receivers, func(to *receiver) bool { return r.oldest(to) != nil })
	})
	r.locked(func() {
		alerts, r.alerts = r.alerts, nil
		posts, r.posts = r.posts, nil
	})
	return alerts, posts
}

// expect wants what has come, in short: "degraded firing, opened degraded".
func (r *rig) expect(what, want string) {
	r.t.Helper()
	alerts, posts := r.take()
	var got []string
	for _, a := range alerts {
		got = append(got, a.Labels["severity"]+map[bool]string{true: " firing", false: " resolved"}[a.EndsAt.After(r.clock())])
	}
	for _, post := range posts {
		got = append(got, fmt.Sprint(post.Transition, " ", post.Incident.Severity))
	}
	testlog.Expect(r.t, what, strings.Join(got, ", "), want)
}

type incidents = []*diagnose.Incident

func incident(edits ...func(*diagnose.Incident)) *diagnose.Incident {
	inc := &diagnose.Incident{
		ID: "a1", Cluster: "prod", Cause: "vault_sidecar", Severity: diagnose.Degraded, State: diagnose.Ongoing, Subject: "vault",
		Span: diagnose.Span{Start: observe.MomentOf(start.Add(-20 * time.Second)), End: observe.MomentOf(start)}, Servers: []string{"kube-apiserver-cp1"},
		Why: "Its error was logged 12 times.", Requests: diagnose.Impact{Failed: 12, Slow: 3}, Next: "Restart it.", Runbook: "https://wiki.example.com/vault",
		Suspects: []diagnose.Suspect{{Client: diagnose.Client{Component: "exporter", IP: "10.0.0.7"}, Why: "its lists came first"}},
	}
	for _, edit := range edits {
		edit(inc)
	}
	return inc
}

func outage(inc *diagnose.Incident) { inc.Severity = diagnose.Outage }
