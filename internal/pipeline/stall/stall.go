// Package stall finds the times when several requests waited together. It does not say for what:
// a server that is itself frozen looks just like one whose etcd is slow.
package stall

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	minRequests  = 3
	longest      = time.Minute // lasting trouble is reported as it goes on
	maxListed    = 100
	maxNameBytes = 128
	maxChains    = 1000
)

// A Detector follows, for each writer, the chain of overlapping traces that
// waited on storage. The caller supplies the clock by which chains expire.
// Each method returns the stalls that it ends, which share no memory with any chunk.
type Detector struct {
	chains map[string]*chain
}

type chain struct {
	event.Stall
	end, firstEnd time.Time
	traces        int
	requestBlocks int // the other traces are blocks for one call of storage
	hasEtcd       bool
	lastSeen      time.Duration

	// From the first trace.
	id             event.ID
	server, stream string
	origin         *event.Origin
}

// NewDetector returns a Detector that has seen no trace.
func NewDetector() *Detector { return &Detector{chains: make(map[string]*chain)} }

// Observe takes the next trace of a writer.
func (d *Detector) Observe(w *Wait, now time.Duration) (ended []*event.Event) {
	c := d.chains[w.writer]
	if c != nil && c.endsBefore(w) {
		ended = d.close(ended, w.writer)
		c = nil
	}
	if !w.onStorage() {
		return ended
	}
	if c == nil {
		if len(d.chains) == maxChains {
			ended = append(ended, d.Flush()...)
		}
		c = newChain(w)
		d.chains[strings.Clone(w.writer)] = c
	}
	c.add(w)
	c.lastSeen = now
	return ended
}

func newChain(first *Wait) *chain {
	return &chain{
		Stall: event.Stall{Start: first.start}, end: first.end, firstEnd: first.end,
		id: event.Hash(event.KindStall, first.id[:]), server: strings.Clone(first.server), stream: first.stream, origin: first.origin,
	}
}

func (c *chain) endsBefore(w *Wait) bool {
	return w.start.After(c.end) || w.onStorage() && (w.end.Before(c.Start) || c.tooLongWith(w.end))
}

// tooLongWith also asks that the chain has gone on for a while, or requests
// that each time out after a minute would never be three.
func (c *chain) tooLongWith(end time.Time) bool {
	return end.Sub(c.Start) > longest && end.Sub(c.firstEnd) > longest/2
}

func (c *chain) add(w *Wait) {
	if w.start.Before(c.Start) {
		c.Start = w.start
	}
	if w.end.After(c.end) {
		c.end = w.end
	}
	c.traces++
	c.hasEtcd = c.hasEtcd || w.class == parser.ClassEtcd
	if w.isRequest {
		c.requestBlocks++
	}
	if w.leaderLease {
		c.LeaderLeases++
	}
	if len(c.TraceNumbers) < maxListed {
		c.TraceNumbers = append(c.TraceNumbers, strings.Clone(w.number))
	}
	name := rawjson.CutText(w.component, maxNameBytes)
	if name != "" && len(c.Components) < maxListed && !slices.Contains(c.Components, name) {
		c.Components = append(c.Components, strings.Clone(name))
	}
}

// Expire closes the chains that have had no trace since a time.
func (d *Detector) Expire(since time.Duration) []*event.Event {
	return d.closeWhere(func(c *chain) bool { return c.lastSeen <= since })
}

// Flush closes every chain.
func (d *Detector) Flush() []*event.Event { return d.closeWhere(func(*chain) bool { return true }) }

func (d *Detector) closeWhere(due func(*chain) bool) (ended []*event.Event) {
	if len(d.chains) == 0 {
		return nil
	}
	inOrder := func(a, b string) int { return cmp.Or(d.chains[a].end.Compare(d.chains[b].end), cmp.Compare(a, b)) }
	for _, writer := range slices.SortedFunc(maps.Keys(d.chains), inOrder) {
		if due(d.chains[writer]) {
			ended = d.close(ended, writer)
		}
	}
	return ended
}

// close ends a writer's chain, and appends its event if it was a stall.
func (d *Detector) close(ended []*event.Event, writer string) []*event.Event {
	c := d.chains[writer]
	delete(d.chains, writer)
	// Before 1.26 a request prints a block of its own, one for its call of storage, or both.
	c.Requests = max(c.requestBlocks, c.traces-c.requestBlocks)
	if c.Requests < minRequests || !c.hasEtcd {
		return ended
	}
	c.Duration = c.end.Sub(c.Start)
	slices.Sort(c.Components)
	message := fmt.Sprintf("%d requests waited together for %v", c.Requests, c.Duration.Round(time.Millisecond))
	if c.LeaderLeases > 0 {
		message += fmt.Sprintf(", %d for leader leases", c.LeaderLeases)
	}
	return append(ended, &event.Event{
		Event: &parser.Event{Time: c.end, Kind: event.KindStall, Level: parser.LevelWarning, Message: message, Server: c.server},
		ID:    c.id, Stall: &c.Stall, Stream: c.stream, Origin: c.origin,
	})
}
