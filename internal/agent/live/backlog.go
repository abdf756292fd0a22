package live

import (
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// maxOldMinutes is how much of a backlog is diagnosed that is too old to notify anybody. An engine's work follows the
// log's own time, so a day of trouble would take many times the CPU of shipping it, and hold up what is happening now.
const maxOldMinutes = 30

// A backlog is the old minutes of one cluster's logs that are being diagnosed: those that were read first.
type backlog struct {
	minutes map[int64]bool
	askedAt observe.Moment
}

func isOld(at, now observe.Moment) bool {
	return now.Sub(at) > config.OldestLiveEvidence
}

// admits reports whether an old minute is diagnosed. After some time without old lines, the next are another backlog.
func (b *backlog) admits(minute int64, now observe.Moment) bool {
	if b.minutes == nil || isOld(b.askedAt, now) {
		b.minutes = make(map[int64]bool)
	}
	b.askedAt = now
	if len(b.minutes) < maxOldMinutes {
		b.minutes[minute] = true
	}
	return b.minutes[minute]
}

// admitsOld asks the backlog of the current cluster, once for each minute.
func (e *Evidence) admitsOld(at observe.Moment) bool {
	found, d := e.found, e.diagnosis
	if minute := at.Unix() / 60; minute != found.oldMinute {
		d.mu.Lock()
		defer d.mu.Unlock()
		c := d.clusterNamed(found.cluster)
		found.oldMinute = minute
		found.skipsOldMinute = c != nil && !c.backlog.admits(minute, e.now)
	}
	return !found.skipsOldMinute
}
