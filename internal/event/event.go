// Package event completes a parsed entry with its id and origin, and writes it
// in the JSON form that docs/events.md promises.
package event

import (
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// An Event is what a user finds in the log store.
//
// It is borrowed: the struct is reused for the next event, and its strings
// point into a buffer that the next chunk overwrites. Whoever keeps any of it
// after the call that it was passed to must copy that. Only ID and Origin may be kept as they are.
type Event struct {
	*parser.Event
	ID    ID
	Stall *Stall
	// Count is how many like audit records a sample stands for, with itself. It is 0 for any other event.
	Count   int
	Summary *Summary
	// Incident is one compact JSON object, for KindIncident.
	Incident string
	Raw      string
	Stream   string
	Origin   *Origin
	// Attributes and Dropped come from the options. They are shared, and never changed.
	Attributes []parser.Field
	Dropped    Dropped
}

// Times returns how many records the event stands for in a sum.
func (ev *Event) Times() int { return max(ev.Count, 1) }

// An Origin is what came with a line. It is never changed, and shares no
// memory with a chunk.
type Origin struct {
	Tag      string
	Stream   string
	Node     string // kubernetes.host
	Server   string // for entries whose prefix names none
	Cluster  string // the cluster that the command's input names
	Keys     string // `,"kubernetes":{…},"record":{…}`
	IDSource string // if set, ids rest on it in place of the line's Source
	Chunk    ID     // the fingerprint; zero for a file
}

// A Stall is a time during which several requests waited together.
type Stall struct {
	Start        time.Time
	Duration     time.Duration
	Requests     int
	LeaderLeases int
	Components   []string
	TraceNumbers []string
}

// The kinds of the events that no single entry gives.
const (
	KindStall        = "stall"
	KindIncident     = "incident"
	KindAuditSummary = "audit_summary"
)

// Kinds returns every kind that an event can have.
func Kinds() []string { return append(parser.Kinds(), KindStall, KindIncident, KindAuditSummary) }
