package agent

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A node is an agent that tails the audit log of one API server, and a webhook that it notifies.
type node struct {
	*rig
	cluster  string
	requests int

	mu    sync.Mutex
	texts []string
}

func newNode(t *testing.T, options ...string) *node {
	n := new(node)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.texts = append(n.texts, rawjson.Text(rawjson.Lookup(string(body), "text")))
	}))
	t.Cleanup(webhook.Close)
	usual := []string{"diagnose", "on", "state_dir", t.TempDir(), "notify_url", webhook.URL, "kinds", "incident", "default_server", "cp1"}
	n.rig = newRig(t, append(usual, options...)...)
	return n
}

type health bool

const (
	well health = true
	full health = false // etcd is out of space
)

// second returns the chunk of the second that ends at a time, as it is read now.
func (n *node) second(end time.Time, etcd health) (chunk []byte) {
	const layout, perSecond = "2006-01-02T15:04:05.000000Z", 4
	status := `"code":200`
	if etcd == full {
		status = `"status":"Failure","message":"etcdserver: mvcc: database space exceeded","code":500`
	}
	for i := range perSecond {
		n.requests++
		at := end.Add(-time.Second * time.Duration(perSecond-1-i) / perSecond)
		line := fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"a-%d","stage":"ResponseComplete",`+
			`"requestURI":"/api/v1/nodes/n%[2]d/status","verb":"patch","user":{"username":"system:node:n%[2]d"},"sourceIPs":["10.0.0.%[2]d"],`+
			`"userAgent":"kubelet/v1.33.4","objectRef":{"resource":"nodes","name":"n%[2]d","apiVersion":"v1"},"responseStatus":{%[3]s},`+
			`"requestReceivedTimestamp":%[4]q,"stageTimestamp":%[5]q}`, n.requests, i, status, at.Add(-5*time.Millisecond).Format(layout), at.Format(layout))
		record := testlog.Map{"log", line}
		if n.cluster != "" {
			record = append(record, "cluster", n.cluster)
		}
		chunk = append(chunk, testlog.Record(n.time, record)...)
	}
	return chunk
}

// run flushes the live log for a time.
func (n *node) run(d time.Duration, etcd health) {
	for range d / time.Second {
		n.flush(Done, n.second(n.time, etcd))
		n.wait(time.Second)
	}
}

func (n *node) idle(d time.Duration) {
	for range d / time.Second {
		n.wait(time.Second)
	}
}

// backlog returns the log between two times as one chunk.
func (n *node) backlog(from, to time.Time, etcd health) (chunk []byte) {
	for at := from; at.Before(to); at = at.Add(time.Second) {
		chunk = append(chunk, n.second(at, etcd)...)
	}
	return chunk
}

// story returns when the stored incidents opened and ended.
func (n *node) story() string {
	var told []string
	for _, ev := range testlog.Where(n.events(), "kind", "incident") {
		if transition := ev.Get("incident.transition"); transition != "changed" && transition != "worsened" {
			told = append(told, ev.Get("incident.cause")+" "+transition)
		}
	}
	return strings.Join(told, ", ")
}

// expectTold ends the agent, and compares the story and the number of notifications.
func (n *node) expectTold(story string, notifications int) {
	n.t.Helper()
	n.Close()
	testlog.Expect(n.t, "incidents", n.story(), story)
	n.mu.Lock()
	defer n.mu.Unlock()
	testlog.Expect(n.t, fmt.Sprintf("the number of the notifications %q", n.texts), len(n.texts), notifications)
}

const oneOutage = "etcd_space opened, etcd_space ended"

func TestAnIncidentOpensWithin30SecondsAndEndsWithinTwoMinutes(t *testing.T) {
	n := newNode(t, "attributes", "cluster=prod")
	n.run(40*time.Second, well)
	n.run(30*time.Second, full)
	testlog.Expect(t, "after 30 s", n.story(), "etcd_space opened")
	testlog.ExpectContains(t, string(n.metrics.Text()), `klogtrace_open_incidents{cluster="prod",cause="etcd_space"`)
	n.run(2*time.Minute, well)
	n.expectTold(oneOutage, 2)
	ended := n.events()[len(n.events())-1]
	for key, want := range map[string]string{
		"kind": "incident", "level": "error", "server": "cp1", "attributes.cluster": "prod",
		"incident.cluster": "prod", "incident.node": "cp1", "incident.state": "over",
	} {
		testlog.Expect(t, key, ended.Get(key), want)
	}
}

func TestAnIncidentEndsWhenNoLineComes(t *testing.T) {
	n := newNode(t)
	n.run(20*time.Second, full)
	n.idle(2 * time.Minute)
	n.expectTold(oneOutage, 2)
}

func TestARetriedChunkCountsOnceAndTheStoreHoldsUpNoNotification(t *testing.T) {
	n := newNode(t, "kinds", "audit,incident", "queue_limit", "0")
	n.store.Down = true
	var chunks [][]byte
	for range 30 {
		chunk := n.second(n.time, full)
		chunks = append(chunks, chunk)
		n.flush(Retry, chunk, chunk)
		n.wait(time.Second)
	}
	testlog.Eventually(t, "a notification", 10*time.Second, func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return len(n.texts) == 1
	})
	n.store.Down = false
	n.flush(Done, chunks...)
	n.idle(2 * time.Minute)
	n.expectTold(oneOutage, 2)
	testlog.Expect(t, "failed requests", testlog.Column(testlog.Where(n.events(), "incident.transition", "ended"), "incident.requests.failed"), "120")
}

func TestARestartInMidIncidentRepeatsNothing(t *testing.T) {
	for name, restart := range map[string]func(*node){
		"kill": (*node).kill,
		"reload": func(n *node) {
			n.Close()
			testlog.Must(t, n.start())
		},
		"a stop of three minutes": func(n *node) {
			n.Close()
			stopped := n.time
			n.pass(3 * time.Minute)
			testlog.Must(t, n.start())
			n.flush(Done, n.backlog(stopped, n.time, full))
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.run(40*time.Second, full)
			restart(n)
			n.run(40*time.Second, full)
			n.run(2*time.Minute, well)
			n.expectTold(oneOutage, 2)
		})
	}
}

func TestAnIncidentThatEndedWhileTheAgentWasDownIsNotLeftOpen(t *testing.T) {
	n := newNode(t)
	n.run(40*time.Second, full)
	n.pass(40 * time.Minute)
	n.kill()
	n.idle(2 * time.Minute)
	n.expectTold(oneOutage, 2)
}

func TestAPausedTailNeitherEndsNorOpensAnIncident(t *testing.T) {
	for etcd, story := range map[health]string{well: "", full: oneOutage} {
		n := newNode(t)
		n.run(time.Minute, etcd)
		paused := n.time
		n.idle(4 * time.Minute)
		n.flush(Done, n.backlog(paused, n.time, etcd))
		n.run(20*time.Second, etcd)
		n.run(2*time.Minute, well)
		n.expectTold(story, strings.Count(story, "etcd_space"))
	}
}

func TestYesterdaysBacklogIsDiagnosedAndNotifiesNobody(t *testing.T) {
	n := newNode(t)
	start := n.time.Add(-25 * time.Hour)
	n.flush(Done, n.backlog(start, start.Add(time.Minute), full))
	n.wait(time.Second)
	n.run(30*time.Second, well)
	n.expectTold(oneOutage, 0)
}

func TestALineFromTheFutureEndsNoIncident(t *testing.T) {
	n := newNode(t)
	n.run(30*time.Second, full)
	n.flush(Done, n.second(n.time.Add(time.Hour), well))
	n.run(30*time.Second, full)
	n.expectTold("etcd_space opened", 1)
	testlog.ExpectContains(t, string(n.metrics.Text()), `skipped_events_total{reason="out_of_time"} 4`+"\n")
}

func TestAnIncidentHoldsNothingThatIsRedacted(t *testing.T) {
	n := newNode(t, "redact", "ips", "default_server", "10.0.0.9")
	n.run(30*time.Second, full)
	n.expectTold("etcd_space opened", 1)
	for _, text := range slices.Concat(n.texts, []string{n.store.Lines()}) {
		if strings.Contains(text, "10.0.0.") {
			t.Errorf("an address is in %s", text)
		}
	}
}

func TestAClockThatIsALittleAheadStillGivesIncidents(t *testing.T) {
	n := newNode(t)
	for range 50 {
		n.flush(Done, n.second(n.time.Add(20*time.Second), full))
		n.wait(time.Second)
	}
	n.expectTold("etcd_space opened", 1)
}

func TestAFlappingCauseIsOneIncidentAndSoonStaysOpen(t *testing.T) {
	n := newNode(t)
	for range 4 {
		n.run(5*time.Second, full)
		n.run(90*time.Second, well)
	}
	n.expectTold(oneOutage+", etcd_space opened", 3)
	ids := strings.Fields(testlog.Column(n.events(), "incident.id"))
	testlog.Expect(t, fmt.Sprint("incidents among ", ids), len(slices.Compact(ids)), 1)
}

func TestARestartMissesNoIncidentThatHasYetToOpen(t *testing.T) {
	n := newNode(t)
	n.run(20*time.Second, well)
	n.run(5*time.Second, full)
	for range 2 {
		n.kill()
		n.run(2*time.Second, well)
	}
	n.run(100*time.Second, well)
	n.expectTold(oneOutage, 2)
	testlog.Expect(t, "failed requests", n.events()[len(n.events())-1].Get("incident.requests.failed"), "20")
}

func TestLinesThatAreLostInARestartAreNoFrozenServer(t *testing.T) {
	n := newNode(t)
	n.run(30*time.Second, well)
	n.pass(20 * time.Second)
	n.kill()
	n.run(40*time.Second, well)
	n.expectTold("", 0)
}

func TestAFileThatIsReadAgainAfterARestartRepeatsNothing(t *testing.T) {
	n := newNode(t)
	start := n.time
	n.run(10*time.Second, full)
	n.run(90*time.Second, well)
	n.kill()
	n.flush(Done, n.backlog(start, start.Add(10*time.Second), full), n.backlog(start.Add(10*time.Second), n.time, well))
	n.run(20*time.Second, well)
	n.expectTold(oneOutage, 2)
}

func TestDamagedEvidenceAndIncidentsCostOnlyAWarning(t *testing.T) {
	n := newNode(t)
	n.run(10*time.Second, well)
	n.Close()
	for _, name := range []string{"evidence-000000000001.gob", incidentsFile} {
		testlog.Must(t, os.WriteFile(filepath.Join(n.cfg.StateDir, name), []byte("\x03damaged"), 0o600))
	}
	testlog.Must(t, n.start())
	n.run(30*time.Second, full)
	n.expectTold("etcd_space opened", 1)
	testlog.ExpectContains(t, n.log.String(), "without some of the evidence", incidentsFile)
}

// chatter flushes a harmless line of the API server each second.
func (n *node) chatter(d time.Duration, message string) {
	for range d / time.Second {
		line := n.time.Format("I0102 15:04:05.000000") + "       1 a.go:1] " + message
		n.Flush(n.t.Context(), "kube-apiserver", testlog.Record(n.time, testlog.Map{"log", line}))
		n.wait(time.Second)
	}
}

func TestAPausedAuditLogEndsNoIncidentWhileOtherLogsGoOn(t *testing.T) {
	n := newNode(t)
	n.run(40*time.Second, full)
	paused := n.time
	n.chatter(2*time.Minute, "all is well")
	n.flush(Done, n.backlog(paused, n.time, full))
	n.run(20*time.Second, full)
	n.expectTold("etcd_space opened", 1)
}

func TestAShortPauseDoesNotPutOffTheEnd(t *testing.T) {
	// endsAfter returns how long after the trouble its incident ends.
	endsAfter := func(pause time.Duration) time.Duration {
		n := newNode(t)
		n.run(40*time.Second, full)
		over := n.time
		n.run(15*time.Second, well)
		paused := n.time
		n.idle(pause)
		n.flush(Done, n.backlog(paused, n.time.Add(time.Second), well))
		for n.story() != oneOutage && n.time.Sub(over) < 5*time.Minute {
			n.run(time.Second, well)
		}
		n.expectTold(oneOutage, 2)
		return n.time.Sub(over)
	}
	testlog.Expect(t, "the end after a pause", endsAfter(30*time.Second), endsAfter(0))
}

func TestTroubleThatComesBackDuringAPauseIsTheSameOutage(t *testing.T) {
	for pause := 15 * time.Second; pause <= 90*time.Second; pause += 15 * time.Second {
		n := newNode(t)
		n.run(40*time.Second, full)
		n.run(50*time.Second, well)
		paused := n.time
		n.chatter(pause, "all is well")
		n.flush(Done, n.backlog(paused, n.time, full))
		n.run(2*time.Minute, well)
		n.expectTold(oneOutage, 2)
	}
}

const ownRules = `
signatures: [{cause: vault_sidecar, match: ACME-4711, next: Restart the sidecar.}]
silences: [{cause: etcd_space}]
runbooks: {vault_sidecar: "https://wiki.example.com/vault"}
`

func TestRulesOfOnesOwnOpenAndSilenceIncidents(t *testing.T) {
	n := newNode(t, "rules", testlog.WriteFile(t, "rules.yaml", ownRules))
	n.run(10*time.Second, full)
	n.chatter(25*time.Second, "ACME-4711 is gone")
	n.expectTold("vault_sidecar opened", 1)
	testlog.ExpectContains(t, strings.Join(n.texts, ""), "Restart the sidecar.", "https://wiki.example.com/vault")
}

func TestBadRulesStopTheStart(t *testing.T) {
	r := &rig{t: t, cfg: load(t, "diagnose", "on", "state_dir", t.TempDir(), "rules", testlog.WriteFile(t, "rules.yaml", "signatures: 7\n"))}
	testlog.ExpectError(t, "the start", r.start(), "rules.yaml:1")
}

func TestATailThatWaitsForTheStoreEndsNoIncident(t *testing.T) {
	n := newNode(t, "kinds", "log,incident", "queue_limit", "0", "rules", testlog.WriteFile(t, "rules.yaml", ownRules))
	n.store.Down = true
	n.chatter(20*time.Second, "ACME-4711 is gone")
	n.idle(3 * time.Minute)
	testlog.ExpectContains(t, string(n.metrics.Text()), `cause="vault_sidecar"`)
	n.expectTold("", 1)
}

func TestAFixedLabelNamesTheNode(t *testing.T) {
	n := newNode(t, "labels", "node=cedar")
	n.run(25*time.Second, full)
	n.expectTold("etcd_space opened", 1)
	testlog.Expect(t, "node", n.events()[0].Get("incident.node"), "cedar")
}

func TestAnAgentThatExitsAtTheEndOfOldLogsHasDiagnosedThem(t *testing.T) {
	n := newNode(t)
	start := n.time.Add(-25 * time.Hour)
	n.flush(Done, n.backlog(start, start.Add(5*time.Second), full))
	n.expectTold("etcd_space opened", 0)
}

func TestALongBacklogIsDiagnosedInPartAndHidesNothingNew(t *testing.T) {
	n := newNode(t)
	for minute := range 40 {
		n.flush(Done, n.second(n.time.Add(time.Duration(minute-100)*time.Minute+30*time.Second), well))
	}
	n.run(30*time.Second, full)
	n.expectTold("etcd_space opened", 1)
	testlog.ExpectContains(t, n.log.String()+string(n.metrics.Text()), "klogtrace report", `{reason="long_backlog"} 40`+"\n")
}

func TestARestartDoesNotDelayTheEndOfAnIncident(t *testing.T) {
	n := newNode(t)
	n.run(5*time.Second, full)
	n.run(50*time.Second, well)
	n.kill()
	n.run(30*time.Second, well)
	n.expectTold(oneOutage, 2)
}

// The engine judges a lasting trouble only once a minute, so a restart mostly finds some of it waiting.
func TestARestartInALastingIncidentCountsEachFailureOnce(t *testing.T) {
	for _, before := range []time.Duration{200 * time.Second, 220 * time.Second, 240 * time.Second} {
		n := newNode(t)
		n.run(before, full)
		n.kill()
		n.run(100*time.Second, full)
		failures := n.requests
		n.run(100*time.Second, well)
		n.expectTold(oneOutage, 2)
		ended := testlog.Where(n.events(), "incident.transition", "ended")[0]
		testlog.Expect(t, fmt.Sprint("failures, with a kill after ", before), ended.Get("incident.requests.failed"), fmt.Sprint(failures))
	}
}

// The directory was written by the commit that fixed format 3. Its agent was stopped after 20 s of a full etcd, of which it had told.
func TestAnIncidentOfFormat3GoesOn(t *testing.T) {
	dir := t.TempDir()
	n := newNode(t, "state_dir", dir)
	n.abandon()
	testlog.Must(t, os.RemoveAll(dir))
	testlog.Must(t, os.CopyFS(dir, os.DirFS("testdata/state-v3-incident")))
	n.pass(20 * time.Second)
	n.requests = 80
	testlog.Must(t, n.start())
	n.run(20*time.Second, full)
	n.run(100*time.Second, well)
	n.expectTold("etcd_space ended", 1)
	testlog.Expect(t, "failures", testlog.Where(n.events(), "incident.transition", "ended")[0].Get("incident.requests.failed"), "160")
}
