package agent

import (
	"cmp"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/live"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/notify"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
)

// openDiagnosis carries on with the incidents in state_dir.
func (f *Flusher) openDiagnosis(cfg Config, node string) error {
	if !cfg.Incidents.Diagnose {
		return nil
	}
	own, err := rules.Load(cfg.Incidents.RulesFile)
	if err != nil {
		return err
	}
	node = cmp.Or(redact.Name(&f.cfg.Events, cmp.Or(nodeIn(cfg.Delivery.Labels), node)), cfg.Delivery.HostName)
	env := notify.Env{Node: node, Timeout: cfg.Delivery.Timeout, Log: f.log, Metrics: f.metrics, Now: f.now}
	if f.state.dir != nil {
		env.StateDir = f.state.dir.Path("")
	}
	if f.notifier, err = notify.New(&cfg.Incidents.Notifications, env); err != nil {
		return err
	}
	var saved live.Saved
	f.state.readJSON(incidentsFile, &saved)
	f.diagnosis = live.New(live.Env{
		Engine:   diagnose.Options{LeaseDeadline: f.cfg.Parser.LeaseDeadline, Rules: own},
		Clusters: live.ClustersOf(f.cfg.Attributes, cfg.Delivery.Labels),
		Node:     node,
		StateDir: env.StateDir,
		Agent:    f.state.agent,
		Log:      f.log,
		Now:      f.now,
		Metrics:  f.metrics,
		Notifier: f.notifier,
		IsHeldUp: f.isHeldUp,
		Ship:     f.shipIncidents,
		Save:     func(saved live.Saved) { f.state.writeJSON(incidentsFile, saved) },
	}, saved)
	f.closer.evidence = f.diagnosis.NewEvidence()
	f.closer.chain.Observe = f.closer.evidence.Add
	return nil
}

// nodeIn returns the value of a fixed Loki label node, or "".
func nodeIn(labels []config.Label) string {
	for _, label := range labels {
		if label.Name == "node" && label.Path == nil {
			return label.Value
		}
	}
	return ""
}

// Clusters returns how many clusters are being diagnosed.
func (f *Flusher) Clusters() int { return f.diagnosis.Clusters() }

// isHeldUp reports whether a flush or a retry has been awaited for longer than a busy agent takes.
func (f *Flusher) isHeldUp() bool {
	const longestFlush = 5 * time.Second
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.carry.Stopwatch.StoodStill(f.now()) > longestFlush
}

// shipIncidents puts events in the outbox, from which the timer sends them.
func (f *Flusher) shipIncidents(events []*event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.carry.Full() {
		f.log.Error("events of incidents are dropped, as too many events wait for the target", "events", len(events))
		return
	}
	f.carry.Return(f.closer.finish(events))
	if err := f.save(); err != nil {
		f.log.Warn("events of incidents are held in memory", "error", err)
	}
}
