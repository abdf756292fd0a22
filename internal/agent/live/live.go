// Package live runs the diagnosis inside the plugin, with one engine for each cluster.
//
// A flush gathers the [Evidence] of a chunk, and hands it over at the chunk's first
// sight. The engines run on a goroutine of their own, so neither their work nor a
// store that hangs can hold up the other.
package live

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/notify"
)

const (
	maxClusters = 100
	// maxWaitingBytes bounds the evidence that the engines have yet to take.
	maxWaitingBytes = 4 << 20
)

// A skipReason is why events were left out of the diagnosis.
type skipReason string

const (
	overload        skipReason = "overload"
	tooManyClusters skipReason = "too_many_clusters"
	longBacklog     skipReason = "long_backlog"
	outOfTime       skipReason = "out_of_time"
)

// Env is what a Diagnosis needs of its agent.
type Env struct {
	// Engine has the options of every engine, but for its cluster.
	Engine   diagnose.Options
	Clusters Clusters
	// Node names the agent in incidents, and Agent in the ids of their events.
	Node, Agent string
	// StateDir is "" if nothing outlasts the agent.
	StateDir string

	Log      *slog.Logger
	Now      func() time.Time
	Metrics  *metrics.Set     // may be nil
	Notifier *notify.Notifier // may be nil
	// IsHeldUp reports whether Fluent Bit has been waiting for a flush or a retry, so that it may have paused tail.
	IsHeldUp func() bool
	// Ship takes events of kind incident.
	Ship func([]*event.Event)
	// Save keeps what the next start gives to New.
	Save func(Saved)
}

// A Diagnosis finds the incidents in what one agent reads. A nil one finds none.
type Diagnosis struct {
	env Env
	// resumesAt is, for each cluster, the time before which lines were judged by the last run.
	resumesAt map[string]time.Time
	folders   folders

	// mu guards what flushes use, and is never held while an engine runs.
	mu           sync.Mutex
	clusters     map[string]*cluster
	waitingBytes int

	// The rest belongs to whoever calls Step.
	journal               journal
	hasResumed, isClosing bool
	savedAt               time.Time
	// wake asks for an early step. stop and stopped are nil before Start.
	wake, stop, stopped chan struct{}
}

// New returns a Diagnosis that carries on with the incidents that were saved.
func New(env Env, saved Saved) *Diagnosis {
	d := &Diagnosis{env: env, clusters: make(map[string]*cluster), resumesAt: make(map[string]time.Time), wake: make(chan struct{}, 1)}
	d.journal = journal{dir: env.StateDir, log: env.Log}
	for name, kept := range saved {
		d.clusters[name] = newCluster(name, &d.env, kept)
		if kept.Watermark.Before(env.Now()) {
			d.resumesAt[name] = kept.Watermark.Add(-behindAfter)
		}
	}
	for _, reason := range []skipReason{overload, tooManyClusters, longBacklog, outOfTime} {
		d.env.skip(reason, 0)
	}
	return d
}

func (env *Env) skip(reason skipReason, events int) {
	env.Metrics.Add(metrics.DiagnosisSkipped, events, string(reason))
}

func (env *Env) reportPanic(cause any) {
	env.Metrics.Add(metrics.Panics, 1)
	logging.Panic(env.Log, cause)
}

// take puts evidence in the queue of the engines.
func (d *Diagnosis) take(e *Evidence) {
	if e.fromTheFuture > 0 {
		d.env.skip(outOfTime, e.fromTheFuture)
		d.env.Log.Warn("lines dated in the future are shipped but not diagnosed; check the clock of the machine that wrote them", "lines", e.fromTheFuture)
	}
	if e.tooOld > 0 {
		d.env.skip(longBacklog, e.tooOld)
		d.env.Log.Warn("a long backlog is shipped whole, but only a part of it is diagnosed; run 'klogtrace report' for the rest", "minutes", maxOldMinutes)
	}
	d.env.skip(outOfTime, e.judgedBefore)
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.env.Now()
	for _, found := range e.byCluster {
		d.enqueue(found, now)
	}
	if d.waitingBytes > maxWaitingBytes/4 {
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

func (d *Diagnosis) enqueue(found *findings, now time.Time) {
	c := d.clusterNamed(found.cluster)
	if c == nil {
		d.env.skip(tooManyClusters, found.events)
		d.env.Log.Warn("there are too many clusters, so this one is shipped but not diagnosed; spread them over more aggregators", "cluster", found.cluster, "at_most", maxClusters)
		return
	}
	c.heardAt = now
	for log, reached := range found.latest {
		c.watermark.heard(log, reached.UTC(), now)
	}
	c.missedTo = latest(c.missedTo, found.missedTo.UTC())
	if found.events == 0 {
		return
	}
	if d.waitingBytes > maxWaitingBytes {
		c.missedTo = latest(c.missedTo, found.end.UTC())
		d.env.skip(overload, found.events)
		d.env.Log.Warn("the diagnosis cannot keep up, so some events are shipped but not diagnosed", "events", found.events)
		return
	}
	c.waiting = append(c.waiting, found)
	c.unjudgedBytes += found.size()
	d.waitingBytes += found.size()
}

// Clusters returns how many clusters are being diagnosed.
func (d *Diagnosis) Clusters() int {
	if d == nil {
		return 0
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.clusters)
}

// clusterNamed returns nil if there is no room for another. It is called under the lock.
func (d *Diagnosis) clusterNamed(name string) *cluster {
	if d.clusters[name] == nil && len(d.clusters) < maxClusters {
		d.clusters[name] = newCluster(name, &d.env, SavedCluster{})
	}
	return d.clusters[name]
}

// resume brings the engines to where the last run left them.
func (d *Diagnosis) resume() {
	recalled := make(map[*cluster]bool)
	d.journal.read(func(e *entry) {
		d.mu.Lock()
		c := d.clusterNamed(e.Cluster)
		d.mu.Unlock()
		if c != nil {
			recalled[c] = true
			c.recall(e)
		}
	})
	for c := range recalled {
		c.resume(d.env.Now())
	}
}

// Start calls Step every second, and sooner when much evidence waits.
func (d *Diagnosis) Start() {
	if d == nil {
		return
	}
	d.stop = make(chan struct{})
	d.stopped = make(chan struct{})
	go func() {
		defer close(d.stopped)
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-d.wake:
			case <-d.stop:
				return
			}
			d.Step()
		}
	}()
}

// Close takes the evidence that still waits, and saves the incidents. The next start carries on with them.
func (d *Diagnosis) Close() {
	if d == nil {
		return
	}
	if d.stop != nil {
		close(d.stop)
		<-d.stopped
	}
	d.savedAt = time.Time{}
	d.isClosing = true
	d.Step()
	d.journal.close()
}

// Step gives the engines what waits, moves their watermarks, and tells what has changed.
// A caller with a clock of its own uses it in place of Start.
func (d *Diagnosis) Step() {
	const saveEvery = 30 * time.Second
	defer func() {
		if cause := recover(); cause != nil {
			d.env.reportPanic(cause)
		}
	}()
	if !d.hasResumed {
		d.hasResumed = true
		d.resume()
	}
	now := d.env.Now()
	var events []*event.Event
	var hasAlarm bool
	var open, ended []*diagnose.Incident
	turns := d.nextTurns(now)
	d.journal.write(turns, now)
	for _, turn := range turns {
		for _, update := range turn.cluster.run(turn) {
			ev := update.Event(d.env.Agent, d.env.Node)
			ev.Origin = d.env.Clusters.originOf(turn.cluster.name)
			events = append(events, ev)
			hasAlarm = hasAlarm || update.Incident.Severity != diagnose.Notice
			if update.Transition == diagnose.Ended {
				ended = append(ended, update.Incident)
			}
		}
		open = append(open, turn.cluster.open...)
	}
	d.env.Notifier.Update(open, ended)
	d.env.Metrics.ShowIncidents(open, now)
	if events != nil {
		d.env.Ship(events)
	}
	// After a kill, the changes since the last save are found and shipped again. That does no harm to a notice.
	if hasAlarm || now.Sub(d.savedAt).Abs() >= saveEvery {
		d.save(turns)
		d.savedAt = now
	}
}

// nextTurns empties the queue. It forgets the clusters that are gone, to make room for others.
func (d *Diagnosis) nextTurns(now time.Time) (turns []*turn) {
	const goneAfter = 2 * time.Hour
	isHeldUp := d.env.IsHeldUp()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(d.clusters)) {
		c := d.clusters[name]
		if d.isClosing {
			c.watermark.finishBacklog(now)
		}
		t := c.nextTurn(now, isHeldUp)
		turns = append(turns, t)
		if len(c.open) == 0 && now.Sub(c.heardAt) > goneAfter {
			delete(d.clusters, name)
		}
	}
	d.waitingBytes = 0
	return turns
}

func (d *Diagnosis) save(turns []*turn) {
	saved := make(Saved)
	for _, t := range turns {
		saved[t.cluster.name] = t.cluster.save()
	}
	d.env.Save(saved)
}
