package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

const (
	// alertLifetime is how long an alert fires without being sent again. It outlasts the restart of an agent.
	alertLifetime = 4 * time.Minute
	// resendEvery also brings the alerts back to an Alertmanager that has restarted.
	resendEvery = 30 * time.Second
	// lingerFor keeps a root's alert firing after its incident, so that it outlasts the symptoms that it holds back on other nodes.
	lingerFor = 10 * time.Second
	// clockMargin dates a resolution back. Alertmanager ignores one that lies in its own future.
	clockMargin    = 30 * time.Second
	maxLabelBytes  = 128
	defaultRunbook = "https://github.com/klogtrace/klogtrace/blob/main/docs/diagnosis.md"
)

// An alert is as Alertmanager's API v2 takes it. One whose end has passed is resolved.
type alert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	// StartsAt is when it first fired, and not when its incident began: Alertmanager
	// skips group_wait for an alert that is older than that, and so would not wait for the other nodes.
	StartsAt time.Time `json:"startsAt"`
	EndsAt   time.Time `json:"endsAt"`
}

// updateAlerts goes by labels and not by ids, as Alertmanager does: two incidents may share an alert.
// New alerts go before the resolved ones, so that a change of label never looks like a recovery.
func (n *Notifier) updateAlerts(open []*diagnose.Incident, now time.Time) {
	wanted := make(map[string]bool)
	for _, inc := range open {
		labels := labelsOf(inc, n.env.Node)
		key := fmt.Sprintf("%q", labels)
		left := n.Firing[key].EndsAt.Sub(now)
		if left <= 0 && !isWorthTelling(inc, now) {
			continue
		}
		wanted[key] = true
		if left <= alertLifetime-resendEvery {
			fired := now
			if left > 0 {
				fired = n.Firing[key].StartsAt
			}
			n.Firing[key] = alert{Labels: labels, Annotations: annotationsOf(inc), StartsAt: fired, EndsAt: now.Add(alertLifetime)}
			n.post(alertmanager, key, []alert{n.Firing[key]}, now.Add(alertLifetime))
		}
	}
	for key, firing := range n.Firing {
		switch {
		case wanted[key]:
			n.lastWanted[key] = now
		case !slices.Contains(lingeringCauses, firing.Labels["cause"]) || now.Sub(n.lastWanted[key]) > lingerFor:
			n.resolve(key, now)
		}
	}
}

// lingeringCauses hold others back in conf/monitoring/alertmanager.yaml, and are never held back themselves.
// If a symptom lingered too, its root would not outlast it.
var lingeringCauses = []string{
	"apiserver_exited", "apiserver_killed", "apiserver_stalled", "certificate", "datastore",
	"etcd_corrupt", "etcd_defrag", "etcd_disk", "etcd_quorum", "etcd_space", "unauthenticated",
}

func (n *Notifier) resolve(key string, now time.Time) {
	resolved := n.Firing[key]
	delete(n.Firing, key)
	delete(n.lastWanted, key)
	if expires := resolved.EndsAt; expires.After(now) {
		resolved.EndsAt = now.Add(-clockMargin)
		if resolved.StartsAt.After(resolved.EndsAt) { // Alertmanager refuses an alert that ends before it starts
			resolved.StartsAt = resolved.EndsAt
		}
		n.post(alertmanager, key, []alert{resolved}, expires)
	}
}

func labelsOf(inc *diagnose.Incident, node string) map[string]string {
	w := words{inc}
	return withoutEmpty(map[string]string{
		"alertname": "KlogtraceIncident",
		"cluster":   withoutMarkup(inc.Cluster),
		"cause":     string(inc.Cause),
		"severity":  string(inc.Severity),
		"subject":   rawjson.CutText(w.exact(inc.Subject), maxLabelBytes),
		"node":      node,
	})
}

func annotationsOf(inc *diagnose.Incident) map[string]string {
	w := words{inc}
	return withoutEmpty(map[string]string{
		"summary":     w.line(inc.Summary()),
		"description": w.line(inc.Why),
		"impact":      w.impact(),
		"suspect":     w.suspect(),
		"action":      w.advice(),
		"runbook_url": cmp.Or(inc.Runbook, defaultRunbook),
		"incident":    inc.ID,
		"since":       latestStart(inc).UTC().Format(time.RFC3339),
	})
}

func withoutEmpty(values map[string]string) map[string]string {
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	return values
}
