// Package notify tells Alertmanager and webhooks of incidents. It shares nothing with the
// delivery of events, because the store may be down with the cluster.
package notify

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/metrics"
)

// Env is what a Notifier needs of its agent.
type Env struct {
	Node     string
	StateDir string        // "" if nothing outlasts the agent
	Timeout  time.Duration // of one request; 0 is 10 s
	Log      *slog.Logger
	Metrics  *metrics.Set // may be nil
	Now      func() time.Time
}

// A Notifier is safe for concurrent use, and a nil one tells nobody.
type Notifier struct {
	env       Env
	receivers []*receiver

	mu sync.Mutex
	state
	lastWanted map[string]time.Time // when each alert of Firing last had an open incident
	unsaved    bool
	saving     sync.Mutex // taken before mu

	closing chan struct{}
	cancel  context.CancelFunc
	senders sync.WaitGroup
}

// New starts a Notifier, which carries on where the last one in its StateDir stopped. It returns nil if there is nobody to tell.
func New(cfg *config.Notifications, env Env) (*Notifier, error) {
	receivers, err := newReceivers(cfg, env.Timeout)
	if receivers == nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	n := &Notifier{env: env, receivers: receivers, lastWanted: map[string]time.Time{}, closing: make(chan struct{}), cancel: cancel}
	n.load()
	for _, r := range receivers {
		for _, outcome := range []outcome{sent, failed, dropped} {
			n.count(r, outcome, 0)
		}
		n.senders.Go(func() { n.keepSending(ctx, r) })
	}
	return n, nil
}

// Update takes every incident that is open now, and those that have just ended, and may keep them.
// It does not wait for the network or the disk. Alerts expire unless it is called at least once a minute.
func (n *Notifier) Update(open, ended []*diagnose.Incident) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	now := n.env.Now()
	if n.has(alertmanager) {
		n.updateAlerts(open, now)
	}
	if n.has(webhook) {
		n.updateWebhook(open, ended, now)
	}
}

func (n *Notifier) has(k kind) bool {
	return slices.ContainsFunc(n.receivers, func(r *receiver) bool { return r.kind == k })
}

// isWorthTelling is false for a notice, a symptom, and what an agent finds in a backlog.
func isWorthTelling(inc *diagnose.Incident, now time.Time) bool {
	return inc.Severity != diagnose.Notice && inc.CausedBy == "" && now.Sub(inc.End.UTC()) <= config.OldestLiveEvidence
}

// Close tries briefly to send what waits. It resolves no alert, since the next Notifier carries on.
func (n *Notifier) Close() {
	if n == nil {
		return
	}
	const patience = 2 * time.Second
	close(n.closing)
	timer := time.AfterFunc(patience, n.cancel)
	n.senders.Wait()
	timer.Stop()
	n.cancel()
	n.save()
}
