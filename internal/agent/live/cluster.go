package live

import (
	"encoding/json"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// Saved is what outlasts a restart, by the name of the cluster.
type Saved map[string]SavedCluster

// A SavedCluster is the incidents of one cluster, and the time up to which its logs had been judged.
type SavedCluster struct {
	Watermark time.Time       `json:"watermark,omitzero"`
	Incidents json.RawMessage `json:"incidents,omitempty"`
}

// A cluster is one engine, and how far it has got.
type cluster struct {
	name string
	env  *Env

	// These are guarded by the lock of the Diagnosis.
	watermark watermark
	backlog   backlog
	waiting   []*findings
	// unjudgedBytes is the evidence that has come since the watermark last moved.
	unjudgedBytes int
	heardAt       time.Time
	missedTo      time.Time // the latest evidence that was dropped since the last turn

	engine    *diagnose.Engine // nil before the first turn, and after a panic
	saved     SavedCluster
	isUnsaved bool // its incidents have changed since
	judgedTo  time.Time
	skipped   int
	open      []*diagnose.Incident
	// shippedAt is when each open incident last had an event, by its id.
	shippedAt map[string]time.Time
}

// A turn is what one step has for a cluster.
type turn struct {
	cluster   *cluster
	found     []*findings
	watermark time.Time // zero while it must not move yet
	// missedTo is the time up to which evidence is known to be missing, or zero.
	missedTo time.Time
	// quietFrom is set while a log may be paused, as nothing then shows the end of an incident.
	quietFrom time.Time
}

func newCluster(name string, env *Env, saved SavedCluster) *cluster {
	return &cluster{name: name, env: env, saved: saved, heardAt: env.Now(), watermark: newWatermark(saved.Watermark, env.Now())}
}

// nextTurn is called under the lock of the Diagnosis.
func (c *cluster) nextTurn(now time.Time, isHeldUp bool) *turn {
	// An engine that had to wait with more would skip a part of the backlog.
	if c.unjudgedBytes > maxWaitingBytes {
		c.watermark.settlesAt = now
	}
	t := &turn{cluster: c, found: c.waiting, missedTo: c.missedTo, watermark: c.watermark.move(now, isHeldUp)}
	t.quietFrom = c.watermark.quietFrom(now)
	if c.watermark.leavesBehind {
		t.missedTo = latest(t.missedTo, t.watermark)
	}
	if !t.watermark.IsZero() {
		c.unjudgedBytes = 0
	}
	c.waiting = nil
	c.missedTo = time.Time{}
	return t
}

// survivePanic lets the next turn have a new engine, with the incidents that were last saved.
func (c *cluster) survivePanic() {
	if cause := recover(); cause != nil {
		c.engine = nil
		c.env.reportPanic(cause)
	}
}

// run gives a turn to the engine.
func (c *cluster) run(t *turn) (updates []diagnose.Update) {
	defer c.survivePanic()
	// Only a wall clock that is set back moves the watermark back.
	if c.engine == nil || !t.watermark.IsZero() && t.watermark.Before(c.judgedTo) {
		c.startEngine()
		c.restoreIncidents()
	}
	for _, found := range t.found {
		c.engine.ObserveBatch(&found.batch)
	}
	if !t.missedTo.IsZero() {
		c.engine.Missed(t.missedTo)
	}
	if !t.watermark.IsZero() {
		if !t.quietFrom.IsZero() {
			c.engine.Hold(t.quietFrom)
		}
		updates = c.engine.Advance(t.watermark)
		c.judgedTo = t.watermark
	}
	c.env.skip(outOfTime, c.engine.Skipped()-c.skipped)
	c.skipped = c.engine.Skipped()
	c.open = c.engine.Open()
	c.isUnsaved = c.isUnsaved || len(updates)+len(c.open) > 0
	return c.withReminders(updates)
}

func (c *cluster) startEngine() {
	options := c.env.Engine
	options.Cluster = c.name
	options.Live = true
	c.engine = diagnose.New(options)
	c.skipped = 0
	c.judgedTo = time.Time{}
}

// recall shows the engine what an earlier run had seen. What it finds up to the saved watermark has been told already.
func (c *cluster) recall(e *entry) {
	defer c.survivePanic()
	if c.engine == nil {
		c.startEngine()
	}
	for _, saved := range e.Batches {
		c.engine.ObserveBatch(saved.Batch())
	}
	if !e.Watermark.IsZero() && e.Watermark.Before(c.saved.Watermark) {
		c.engine.Advance(e.Watermark)
	}
}

// resume is called after the last recall. It brings the engine to the saved watermark, with the saved incidents.
func (c *cluster) resume(now time.Time) {
	defer c.survivePanic()
	if c.engine == nil {
		return
	}
	c.judgedTo = c.saved.Watermark
	if !c.judgedTo.IsZero() {
		c.engine.Advance(c.judgedTo)
	}
	c.engine.ForgetIncidents()
	c.restoreIncidents()
	const shortStop = 45 * time.Second // well within the quiet time that ends an incident
	if now.Sub(c.judgedTo) < shortStop {
		c.engine.CarryOn()
	}
	// Unless tail has a DB, the lines of the time in between are never read.
	c.engine.Missed(now)
}

func (c *cluster) restoreIncidents() {
	// If they are what makes the engine panic, the next one starts without them.
	incidents := c.saved.Incidents
	c.saved.Incidents = nil
	if incidents == nil {
		return
	}
	if err := c.engine.Restore(incidents); err != nil {
		c.env.Log.Warn("cannot carry on with the incidents in state_dir", "cluster", c.name, "error", err)
		return
	}
	c.saved.Incidents = incidents
}

// ongoing is the transition of an incident that is as it was. Its events tell a long incident from one whose agent has died.
const ongoing diagnose.Transition = "ongoing"

// withReminders adds an update for each open incident that has had none for long.
func (c *cluster) withReminders(updates []diagnose.Update) []diagnose.Update {
	const remindEvery = 10 * time.Minute
	if c.judgedTo.IsZero() {
		return updates
	}
	for _, update := range updates {
		delete(c.shippedAt, update.Incident.ID)
	}
	shippedAt := make(map[string]time.Time, len(c.open))
	for _, inc := range c.open {
		last, isKnown := c.shippedAt[inc.ID]
		switch {
		case !isKnown:
			last = c.judgedTo
		case c.judgedTo.Sub(last) >= remindEvery:
			last = c.judgedTo
			updates = append(updates, diagnose.Update{Transition: ongoing, Time: last, Incident: inc})
		}
		shippedAt[inc.ID] = last
	}
	c.shippedAt = shippedAt
	return updates
}

func (c *cluster) save() SavedCluster {
	if c.engine == nil || c.judgedTo.IsZero() {
		return c.saved
	}
	watermark := c.judgedTo.Add(-c.engine.Postponed())
	if !c.isUnsaved {
		c.saved.Watermark = watermark
		return c.saved
	}
	incidents, err := c.engine.Save()
	if err != nil {
		c.env.Log.Warn("cannot save the open incidents", "cluster", c.name, "error", err)
		return c.saved
	}
	c.saved = SavedCluster{Watermark: watermark, Incidents: incidents}
	c.isUnsaved = false
	return c.saved
}
