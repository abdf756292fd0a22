package summary

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
)

const (
	// disorder is how long a minute stays open after its end, since a server writes its records only nearly in order.
	disorder = 2 * time.Second
	// Idle is how long a minute waits for another record. It is more than Fluent Bit's usual time between flushes.
	Idle = 15 * time.Second
	// mostLogs bounds the logs that are followed at once, and mostOpen the open minutes of each.
	mostLogs, mostOpen = 256, 4
)

// A Counter adds records up by log and minute. The caller supplies the clock by which minutes expire.
// Each method returns the summaries that it ends, which share no memory with any chunk. The zero value is ready.
type Counter struct {
	logs  map[logName]*auditLog
	order []*auditLog // the oldest first
	// forgotten are the logs that have gone since the last save.
	forgotten []logName
}

// An auditLog is what a Counter has of one log.
type auditLog struct {
	name logName
	open []*minute
	// restored are the summaries that were open when the last run ended.
	restored []*event.Event
	// earlier is what the runs before this one have counted. counted adds this run's chunks, but for the latest.
	earlier, counted stretches
	latest           stretch
	latestChunk      event.ID
	lastSeen         time.Duration
	// isSaved says that state_dir has the log as it is, and wasSaved that it has it at all.
	isSaved, wasSaved bool
}

// Add counts a record, unless an earlier run has.
func (c *Counter) Add(r *Record, now time.Duration) (ended []*event.Event) {
	l := c.logs[r.log]
	if l == nil {
		ended = c.makeRoom()
		l = c.newLog(r.log)
	}
	if l.earlier.hold(r.at) {
		return ended
	}
	l.noteCounted(r)
	l.lastSeen = now
	l.isSaved = false
	l.minuteOf(r).add(r)
	return l.close(ended, func(m *minute) bool {
		isOver := r.at.Unix()-m.start.Unix() >= int64((event.SummaryLength+disorder)/time.Second)
		return isOver || m.isFull() || len(l.open) > mostOpen
	})
}

func (c *Counter) newLog(name logName) *auditLog {
	if c.logs == nil {
		c.logs = make(map[logName]*auditLog)
	}
	l := &auditLog{name: name.clone()}
	c.logs[l.name] = l
	c.order = append(c.order, l)
	return l
}

// makeRoom forgets the log that has been quiet for longest, if there are too many.
func (c *Counter) makeRoom() []*event.Event {
	if len(c.order) < mostLogs {
		return nil
	}
	quietest := slices.MinFunc(c.order, func(a, b *auditLog) int { return cmp.Compare(a.lastSeen, b.lastSeen) })
	c.order = slices.DeleteFunc(c.order, func(l *auditLog) bool { return l == quietest })
	delete(c.logs, quietest.name)
	if quietest.wasSaved {
		c.forgotten = append(c.forgotten, quietest.name)
	}
	return quietest.closeAll(nil)
}

func (l *auditLog) minuteOf(r *Record) *minute {
	for _, m := range l.open {
		if second := r.at.Unix() - m.start.Unix(); second >= 0 && second < int64(seconds) {
			return m
		}
	}
	m := newMinute(l.name, r)
	l.open = append(l.open, m)
	return m
}

// Expire closes the minutes of each log that has had no record for [Idle].
func (c *Counter) Expire(now time.Duration) (ended []*event.Event) {
	for _, l := range c.order {
		if now-l.lastSeen >= Idle || l.restored != nil {
			ended = l.closeAll(ended)
		}
	}
	return ended
}

// Flush closes every minute.
func (c *Counter) Flush() (ended []*event.Event) {
	for _, l := range c.order {
		ended = l.closeAll(ended)
	}
	return ended
}

func (l *auditLog) closeAll(ended []*event.Event) []*event.Event {
	if l.restored != nil {
		ended = append(ended, l.restored...)
		l.restored = nil
		l.isSaved = false
	}
	return l.close(ended, func(*minute) bool { return true })
}

// close appends the summaries of the minutes that are due.
func (l *auditLog) close(ended []*event.Event, isDue func(*minute) bool) []*event.Event {
	l.open = slices.DeleteFunc(l.open, func(m *minute) bool {
		if !isDue(m) {
			return false
		}
		ended = append(ended, m.summaries()...)
		l.isSaved = false
		return true
	})
	return ended
}
