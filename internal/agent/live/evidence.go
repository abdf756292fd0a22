package live

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
)

// mostAhead is how far a machine's clock may be ahead of ours.
const mostAhead = time.Minute

// Evidence is what the engines need of some events. Gathering it changes no engine, so it may be thrown away.
type Evidence struct {
	diagnosis *Diagnosis
	now       observe.Moment // of the first event
	byCluster map[string]*findings
	// These count the events that were left out.
	fromTheFuture, judgedBefore, tooOld int

	// Of the event before, which the next is likely to share.
	origin *event.Origin
	found  *findings
	log    logName
	folder string // the machine that the log's folder names, if its events name none
	latest observe.Moment
}

// findings are the evidence of one cluster.
type findings struct {
	cluster string
	batch   diagnose.Batch
	events  int
	// from is the time of the earliest event that is wanted, and end that of the latest that came.
	from, end observe.Moment
	// missedTo is the time of the latest that was left out of a long backlog.
	missedTo observe.Moment
	// oldMinute is the minute of the latest old event, and skipsOldMinute says that this minute is not diagnosed.
	oldMinute      int64
	skipsOldMinute bool
	// latest is how far each log has got.
	latest map[logName]observe.Moment
}

func (f *findings) size() int {
	const overhead = 512
	return f.batch.Size() + overhead
}

// NewEvidence returns an empty Evidence for one goroutine, or nil for a nil Diagnosis.
func (d *Diagnosis) NewEvidence() *Evidence {
	if d == nil {
		return nil
	}
	return &Evidence{diagnosis: d}
}

// Reset throws away what has been gathered.
func (e *Evidence) Reset() {
	if e != nil {
		*e = Evidence{diagnosis: e.diagnosis}
	}
}

// Commit hands what has been gathered to the engines, and empties e. It never waits for them.
func (e *Evidence) Commit() {
	if e == nil || e.now.IsZero() {
		return
	}
	e.noteLatest()
	e.diagnosis.take(e)
	e.Reset()
}

// Add copies what is needed of an event. A panic here must not cost the event its parsing.
func (e *Evidence) Add(ev *event.Event) {
	if ev.Kind == event.KindStall || ev.Kind == event.KindIncident {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			e.diagnosis.env.reportPanic(cause)
		}
	}()
	if e.now.IsZero() {
		e.now = observe.MomentOf(e.diagnosis.env.Now())
	}
	at := observe.MomentOf(ev.Time)
	if at.Sub(e.now) > mostAhead {
		e.fromTheFuture++
		return
	}
	if ev.Origin != e.origin || ev.Server != e.log.server || e.log.isAudit != (ev.Audit != nil) {
		e.turnTo(ev)
	}
	if ev.PreciseTime {
		e.latest = max(e.latest, min(at, e.now))
	} else {
		ev = e.redated(ev)
		at = observe.MomentOf(ev.Time)
	}
	switch found := e.found; {
	case at.Before(found.from): // a file that is read again must not open its incidents again
		e.judgedBefore++
	case isOld(at, e.now) && !e.admitsOld(at):
		e.tooOld++
		found.missedTo = max(found.missedTo, at)
	default:
		found.events++
		found.end = max(found.end, at)
		if e.folder != "" {
			e.addAsOfFolder(ev)
		} else {
			found.batch.Add(ev)
		}
	}
}

// addAsOfFolder lends the event the name of its folder. It is shipped without that, as its id must not depend on other files.
func (e *Evidence) addAsOfFolder(ev *event.Event) {
	ev.Server = e.folder
	defer func() { ev.Server = "" }()
	e.found.batch.Add(ev)
}

// turnTo makes an event's cluster and log the current ones.
func (e *Evidence) turnTo(ev *event.Event) {
	e.noteLatest()
	if ev.Origin != e.origin {
		e.origin = ev.Origin
		e.found = e.findingsOf(e.diagnosis.env.Clusters.nameOf(ev.Origin))
	}
	e.log = logName{tag: ev.Origin.Tag, server: strings.Clone(ev.Server), isAudit: ev.Audit != nil}
	e.latest = e.found.latest[e.log]
	e.folder = ""
	if ev.Server == "" && ev.Origin.Node == "" {
		e.folder = e.diagnosis.folders.serverOf(ev.Origin.Tag)
	}
}

func (e *Evidence) noteLatest() {
	if !e.latest.IsZero() {
		e.found.latest[e.log] = e.latest
	}
}

func (e *Evidence) findingsOf(cluster string) *findings {
	if e.byCluster == nil {
		e.byCluster = make(map[string]*findings)
	}
	if e.byCluster[cluster] == nil {
		e.byCluster[cluster] = &findings{
			cluster: cluster, from: observe.MomentOf(e.diagnosis.resumesAt[cluster]), latest: make(map[logName]observe.Moment),
			batch: diagnose.Batch{Rules: e.diagnosis.env.Engine.Rules},
		}
	}
	return e.byCluster[cluster]
}

// redated gives a line of a backlog that shows no time that of the line before it.
// It has the time at which it was read, so yesterday's panic would pass for today's.
func (e *Evidence) redated(ev *event.Event) *event.Event {
	before, now := e.latest.UTC(), e.now.UTC()
	if before.IsZero() {
		before = e.diagnosis.backlogAt(e.found.cluster, e.log, now)
	}
	if before.IsZero() || now.Sub(before) <= behindAfter || now.Sub(ev.Time) > behindAfter {
		return ev
	}
	parsed := *ev.Event
	parsed.Time = before
	copied := *ev
	copied.Event = &parsed
	return &copied
}

// backlogAt returns the time that a log has reached, if a backlog of it has just been read.
func (d *Diagnosis) backlogAt(cluster string, log logName, now time.Time) time.Time {
	const recently = 30 * time.Second // the end of a log may wait for trace_timeout
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.clusters[cluster]; c != nil {
		if p := c.watermark.logs[log]; p != nil && p.isBehind() && now.Sub(p.heardAt) <= recently {
			return p.latest
		}
	}
	return time.Time{}
}
