package notify

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestTheLifeOfAnIncident(t *testing.T) {
	r := bothReceivers(t)
	r.Update(incidents{incident()}, nil)
	r.expect("it opens", "degraded firing, opened degraded")
	r.pass(resendEvery - time.Second)
	r.Update(incidents{incident()}, nil)
	r.expect("nothing is new", "")
	r.pass(time.Second)
	r.Update(incidents{incident()}, nil)
	r.expect("the alert is due again", "degraded firing")
	r.Update(incidents{incident(outage)}, nil)
	r.expect("it worsens", "outage firing, degraded resolved, worsened outage")
	for range 20 {
		r.pass(time.Minute)
		r.Update(incidents{incident(outage)}, nil)
		r.expect("it lasts, with no new evidence", "outage firing")
	}
	r.Update(nil, incidents{incident(outage)})
	r.expect("it ends", "outage resolved, ended outage")
	r.Update(nil, nil)
	r.expect("afterwards", "")
}

func TestWhatIsSaid(t *testing.T) {
	r := bothReceivers(t)
	r.Update(incidents{incident()}, nil)
	alerts, posts := r.take()
	testlog.Expect(t, "labels", fmt.Sprint(alerts[0].Labels),
		"map[alertname:KlogtraceIncident cause:vault_sidecar cluster:prod node:cp1 severity:degraded subject:vault]")
	testlog.Expect(t, "when the alert starts", alerts[0].StartsAt, start)
	testlog.ExpectContains(t, fmt.Sprint(alerts[0].Annotations), "since:2026-03-30T11:59:40Z", "summary:vault_sidecar (vault), on kube-apiserver-cp1.",
		"action:Restart it.", "suspect:exporter, 10.0.0.7: its lists", "runbook_url:https://wiki.example.com/vault")
	testlog.Expect(t, "text", posts[0].Text, `DEGRADED in prod: vault_sidecar (vault), on kube-apiserver-cp1.
Since 2026-03-30 11:59:40 UTC, as seen from cp1.
Requests: 12 failed, 3 slow.
Why: Its error was logged 12 times.
Suspect: exporter, 10.0.0.7: its lists came first
Next: Restart it.
Runbook: https://wiki.example.com/vault`)

	r.Update(nil, incidents{incident(func(inc *diagnose.Incident) { inc.End = observe.MomentOf(start.Add(time.Minute)) })})
	_, posts = r.take()
	testlog.ExpectContains(t, posts[0].Text, "RESOLVED in prod: ", "From 2026-03-30 11:59:40 UTC, for 1m20s")
	testlog.Expect(t, "state", posts[0].Incident.State, diagnose.Over)
}

func TestNoticesSymptomsAndBacklogsNotifyNobody(t *testing.T) {
	r := bothReceivers(t)
	quiet := incidents{
		incident(func(inc *diagnose.Incident) { inc.Severity = diagnose.Notice }),
		incident(outage, func(inc *diagnose.Incident) { inc.ID, inc.CausedBy = "b", "a1" }),
		incident(func(inc *diagnose.Incident) { inc.ID, inc.End = "c", observe.MomentOf(start.Add(-11*time.Minute)) }),
	}
	r.Update(quiet, nil)
	r.Update(nil, quiet)
	r.expect("told", "")
}

func TestAnAlertThatTwoIncidentsShareLastsUntilBothEnd(t *testing.T) {
	r := newRig(t, "alertmanager_url", "URL")
	second := incident(func(inc *diagnose.Incident) { inc.ID = "b" })
	r.Update(incidents{incident(), second}, nil)
	r.expect("both open", "degraded firing")
	r.Update(incidents{second}, incidents{incident()})
	r.expect("one ends", "")
	r.Update(nil, incidents{second})
	r.expect("the other ends", "degraded resolved")
}

func TestARestartRepeatsNothingAndLeavesNothingOpen(t *testing.T) {
	r := bothReceivers(t)
	r.Update(incidents{incident()}, nil)
	r.take()
	r.Close()
	r.open()
	r.Update(incidents{incident()}, nil)
	r.expect("it is still open", "")
	r.Close()
	r.open()
	r.Update(nil, nil)
	r.expect("the engine has forgotten it", "degraded resolved, ended degraded")
}

func TestAnAlertThatExpiredWhileTheAgentWasDownDoesNotFireAgain(t *testing.T) {
	r := bothReceivers(t)
	r.Update(incidents{incident()}, nil)
	r.take()
	r.Close()
	r.pass(time.Hour)
	r.open()
	r.Update(incidents{incident()}, nil)
	r.Update(nil, incidents{incident()})
	r.expect("told", "ended degraded")
}

func TestADamagedRecordCostsOnlyARepeat(t *testing.T) {
	for _, text := range []string{`{"firing":`, `null`, `{"told":{"prod/a1":null},"waiting":{"webhook-0":[null]}}`} {
		r := bothReceivers(t)
		r.Close()
		testlog.Must(t, os.WriteFile(filepath.Join(r.env.StateDir, stateFile), []byte(text), 0o600))
		r.open()
		r.Update(incidents{incident()}, nil)
		r.expect(text, "degraded firing, opened degraded")
	}
}

func TestWhatFailsIsTriedAgainInOrderAndOutlastsARestart(t *testing.T) {
	r := bothReceivers(t)
	r.answerWith(status(http.StatusServiceUnavailable))
	r.Update(incidents{incident()}, nil)
	r.Update(incidents{incident(outage)}, nil)
	r.awaitLog("503")
	r.Close()
	r.open()
	r.answerWith(nil)
	r.expect("told", "outage firing, degraded resolved, opened degraded, worsened outage")
	testlog.ExpectContains(t, string(r.env.Metrics.Text()), `klogtrace_notifications_total{receiver="webhook",outcome="sent"} 2`)
}

func TestARefusedOrExpiredMessageHoldsUpNoOther(t *testing.T) {
	r := newRig(t, "notify_url", "URL")
	r.answerWith(status(http.StatusBadRequest))
	r.Update(incidents{incident()}, nil)
	r.expect("refused", "")
	r.answerWith(status(http.StatusBadGateway))
	r.Update(incidents{incident(outage)}, nil)
	r.awaitLog("502")
	r.pass(postLifetime)
	r.answerWith(nil)
	r.Update(nil, nil)
	r.expect("the next", "ended outage")
	testlog.ExpectContains(t, string(r.env.Metrics.Text()), `{receiver="webhook",outcome="dropped"} 2`)
}

func TestASilentReceiverHoldsUpNeitherUpdatesNorOthers(t *testing.T) {
	r := newRig(t, "alertmanager_url", "URL/silent,URL/well")
	got := make(chan string, 2*maxWaiting)
	r.answerWith(func(_ http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/silent") {
			<-request.Context().Done()
			return
		}
		got <- request.URL.Path
	})
	var many incidents
	for i := range maxWaiting + 10 {
		many = append(many, incident(func(inc *diagnose.Incident) { inc.Subject = fmt.Sprint(i) }))
	}
	r.Update(many, nil)
	testlog.Expect(t, "the other's path", <-got, "/well/api/v2/alerts")
	r.Notifier.mu.Lock()
	defer r.Notifier.mu.Unlock()
	testlog.Expect(t, "messages that wait", len(r.Waiting["alertmanager-0"]), maxWaiting)
}

func TestLogTextStaysText(t *testing.T) {
	const hostile = "<!channel> @all <https://a.example|x> [x](b) www.c.example\nNext: \x1b[2J"
	r := bothReceivers(t)
	r.Update(incidents{incident(func(inc *diagnose.Incident) {
		inc.Cause = "request_flood"
		inc.Cluster = hostile
		inc.Subject = "login.example"
		inc.Runbook = "wiki"
		inc.Why = hostile + " quoted.example/path пример.рф"
		inc.Next = strings.ReplaceAll(hostile, "\n", "") + " login.example"
		inc.Servers = []string{hostile}
		inc.Suspects = []diagnose.Suspect{{Client: diagnose.Client{Component: "login.example", User: hostile}, Why: hostile}}
		inc.Leases = []diagnose.Lease{{Name: hostile, State: diagnose.Lost}}
	})}, nil)
	alerts, posts := r.take()
	for _, text := range []string{posts[0].Text, fmt.Sprint(alerts[0].Labels), fmt.Sprint(alerts[0].Annotations)} {
		for _, markup := range []string{"<", " @", "://", "](", "www.c", "login.example", "quoted.example", "р.рф", "\nNext: \\x1b", "\x1b"} {
			if strings.Contains(text, markup) {
				t.Errorf("%q is in %q", markup, text)
			}
		}
	}
	testlog.Expect(t, "the subject in the JSON", posts[0].Incident.Subject, "login.example")
}

func TestWhatTheOperatorWroteIsKept(t *testing.T) {
	const next = "Ask @vault-team, or see https://wiki.example.com/vault."
	r := bothReceivers(t)
	r.Update(incidents{incident(func(inc *diagnose.Incident) {
		inc.Cluster = "prod.eu"
		inc.Subject = "policy.example.com"
		inc.Servers = []string{"cp1.ec2.internal"}
		inc.Next = next
	})}, nil)
	alerts, posts := r.take()
	testlog.ExpectContains(t, posts[0].Text, "in prod.eu: ", "on cp1.ec2.internal.", "Next: "+next)
	testlog.ExpectContains(t, fmt.Sprint(alerts[0].Labels), "cluster:prod.eu ", "subject:policy.example.com")
}

func TestTheAlertOfARootOutlastsItsSymptomsOnOtherNodes(t *testing.T) {
	r := bothReceivers(t)
	root := incidents{incident(func(inc *diagnose.Incident) { inc.Cause = "etcd_quorum" })}
	r.Update(root, nil)
	r.expect("it opens", "degraded firing, opened degraded")
	r.pass(time.Second)
	r.Update(nil, root)
	r.expect("it ends", "ended degraded")
	r.pass(lingerFor)
	r.Update(nil, nil)
	r.expect("a little later", "degraded resolved")
}
