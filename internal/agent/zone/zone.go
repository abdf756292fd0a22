// Package zone finds the time zone of logs whose lines show none, as klog's do in a plain file.
//
// A log is in the agent's own zone until it shows another. Fluent Bit reads a
// live line within moments, so lines that stay a whole zone from the times of
// their records show that zone. Each change holds from one record's time on.
// A chunk that comes again has the same records, and so gets the same times.
package zone

import (
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	maxLogs    = 1000
	maxChanges = 16 // of one log
)

// Zones is what is known of the zone of each log. It is safe for concurrent use.
type Zones struct {
	own *time.Location

	mu      sync.Mutex
	logs    map[string]*history // by source
	version int                 // counts the changes
}

// A history is the zones of one log.
type history struct {
	// changes is replaced and never written to, so a Survey may read it without the lock.
	changes []Change
	// newest is the last line of the chunks that have been dated for good.
	newest line
	// confirmed says that the log has shown the zone that is in force.
	confirmed bool
	// strayedAt is the first of the latest lines that show another zone, while they could also just be late.
	strayedAt line
}

// A Change is the zone of the records of a log from some time on.
type Change struct {
	Source string    `json:"source"`
	From   time.Time `json:"from"`
	// Offset is in seconds east of UTC.
	Offset int `json:"offset"`

	zone *time.Location
}

// Name returns the zone as "UTC+02:00".
func (c Change) Name() string { return c.From.In(c.zone).Format("UTC-07:00") }

// New returns Zones that know no log yet.
func New(own *time.Location) *Zones {
	// The parser is quicker with time.UTC itself than with a local zone that equals it.
	now := time.Now().In(own)
	if _, nextChange := now.ZoneBounds(); offsetOf(now) == 0 && nextChange.IsZero() {
		own = time.UTC
	}
	return &Zones{own: own, logs: make(map[string]*history)}
}

// ZoneOf is a [parser.Options.ZoneOf] for lines that an earlier chunk has brought.
func (z *Zones) ZoneOf(source string, readAt, _ time.Time) *time.Location {
	return z.zoneAt(z.changesOf(source), readAt)
}

func (z *Zones) changesOf(source string) []Change {
	z.mu.Lock()
	defer z.mu.Unlock()
	if h := z.logs[source]; h != nil {
		return h.changes
	}
	return nil
}

func (z *Zones) zoneAt(changes []Change, readAt time.Time) *time.Location {
	for i := len(changes) - 1; i >= 0; i-- {
		if !readAt.Before(changes[i].From) {
			return changes[i].zone
		}
	}
	return z.own
}

func (z *Zones) historyOf(source string) *history {
	if z.logs[source] == nil {
		if len(z.logs) >= maxLogs {
			z.forgetQuietest()
		}
		z.logs[source] = new(history)
	}
	return z.logs[source]
}

func (z *Zones) forgetQuietest() {
	var quietest string
	for source, h := range z.logs {
		if other := z.logs[quietest]; other == nil || h.newest.readAt.Before(other.newest.readAt) {
			quietest = source
		}
	}
	delete(z.logs, quietest)
}

// add puts a change in force, and returns it complete.
func (z *Zones) add(c Change) Change {
	c.zone = time.FixedZone("", c.Offset)
	if offsetOf(c.From.In(z.own)) == time.Duration(c.Offset)*time.Second {
		c.zone = z.own // it knows when summer time starts
	}
	h := z.historyOf(c.Source)
	h.changes = slices.Concat(h.changes[max(len(h.changes)+1-maxChanges, 0):], []Change{c})
	z.version++
	return c
}

// MarshalJSON returns every change.
func (z *Zones) MarshalJSON() ([]byte, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	var changes []Change
	for _, h := range z.logs {
		changes = append(changes, h.changes...)
	}
	return json.Marshal(changes)
}

// UnmarshalJSON puts the changes that MarshalJSON has returned in force.
func (z *Zones) UnmarshalJSON(data []byte) error {
	var changes []Change
	if err := json.Unmarshal(data, &changes); err != nil {
		return err
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, c := range changes {
		z.add(c)
		h := z.logs[c.Source]
		h.newest.readAt = c.From.Add(-time.Nanosecond)
		h.confirmed = true
	}
	return nil
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
