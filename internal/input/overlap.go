package input

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/parser"
)

// An overlap notices the entries that an earlier file has given, and the events that a store holds twice.
// Routine entries are remembered apart, so that a flood of them pushes out no others.
type overlap struct {
	routine, notable recentKeys
	files            uint32
	repeats          int
	runs             map[string]*run // of the current file, by server
	lastDated        uint64          // the key of the latest entry with a precise time
	halves           []half
	text             []byte
}

// A half is part of a block, and waits to see whether some file has the whole.
type half struct {
	event *event.Event
	from  *file
	chain *pipeline.Chain
}

func (o *overlap) nextFile() uint32 {
	o.files++
	o.lastDated = 0
	o.runs = nil
	return o.files
}

func (o *overlap) keysFor(ev *event.Event) *recentKeys {
	isRoutine := ev.Level == parser.LevelInfo && ev.Trace == nil && ev.Cause == nil && (ev.Request == nil || ev.Request.Status < 400)
	if isRoutine {
		return &o.routine
	}
	return &o.notable
}

// isRepeatedEvent is for our own events, which have their ids.
func (o *overlap) isRepeatedEvent(ev *event.Event, from *file) bool {
	// Events of the first release could share an id and differ in time.
	key := xxh3.HashSeed(ev.ID[:], uint64(ev.Time.UnixMilli()))
	if _, seen := o.keysFor(ev).remember(key, holderOf(ev, from)); seen {
		return true
	}
	// An event does not say whether its time was precise, but nearly all of a known level are.
	ev.PreciseTime = ev.Level != parser.LevelUnknown
	return from.mayOverlap && ev.PreciseTime && o.isInOtherFile(ev, from)
}

// isInOtherFile goes by what an entry says, since a copy has another name and may have another wrapping.
func (o *overlap) isInOtherFile(ev *event.Event, from *file) bool {
	if ev.Trace != nil && o.isWholeElsewhere(ev, from) {
		o.repeats++
		return true
	}
	if !ev.PreciseTime && o.lastDated == 0 && ev.Trace == nil {
		return false // nothing tells it from the same words in another log
	}
	keys, key, by := o.keysFor(ev), o.keyOf(ev), holderOf(ev, from)
	var isRepeat bool
	if ev.Request != nil || ev.Trace != nil { // those have ids of their own
		isRepeat = keys.isFromOtherFile(key, by)
	} else {
		run := o.runOf(ev.Server)
		by.place = run.place
		first, seen := keys.remember(key, by)
		isRepeat = seen && first.file != by.file
		ofSameServer := isRepeat && (first.server == by.server || keys.isFromOtherFile(key^uint64(by.server), by))
		isRepeat = run.isCopy(ev, isRepeat, first.place) || ofSameServer
	}
	if isRepeat {
		o.repeats++
	}
	return isRepeat
}

func (o *overlap) runOf(server string) *run {
	const mostServers = 1000
	if o.runs == nil || len(o.runs) > mostServers {
		o.runs = make(map[string]*run)
	}
	if o.runs[server] == nil {
		o.runs[strings.Clone(server)] = new(run)
	}
	return o.runs[server]
}

// isWholeElsewhere notes a whole block, and looks for the whole of half a block.
func (o *overlap) isWholeElsewhere(ev *event.Event, from *file) bool {
	key := xxh3.HashString(ev.Trace.Number)
	if ev.Problem == "" {
		o.notable.remember(key, holderOf(ev, from))
		return false
	}
	_, first, seen := o.notable.find(key, holderOf(ev, from))
	return seen && first.file != from.number
}

// keyOf hashes an entry with its time or, if that is not precise, with the entry before it.
func (o *overlap) keyOf(ev *event.Event) uint64 {
	when := o.lastDated
	switch {
	case ev.Trace != nil && !ev.Trace.Start.IsZero():
		when = uint64(ev.Trace.Start.UnixMicro()) // an export may have replaced the time of its header
	case ev.PreciseTime:
		when = uint64(ev.Time.UnixMicro())
	case ev.Trace != nil:
		when = 0
	}
	text := binary.LittleEndian.AppendUint64(o.text[:0], when)
	text = append(append(append(text, ev.Message...), ev.Caller...), ev.Problem...)
	if ev.Trace != nil {
		text = append(text, ev.Trace.Number...)
	}
	if ev.Request != nil {
		text = append(text, ev.Request.AuditID...)
	}
	for _, field := range ev.Fields {
		text = append(text, field.Value...)
	}
	o.text = text
	key := xxh3.Hash(text)
	if ev.PreciseTime {
		o.lastDated = key
	}
	return key
}

// holdIfHalf keeps half a block until all files are read.
func (o *overlap) holdIfHalf(ev *event.Event, from *file, chain *pipeline.Chain) bool {
	const mostHeld, longestHeld = 256, 64 << 10
	isHalf := ev.Trace != nil && (ev.Problem == parser.ProblemIncomplete || ev.Problem == parser.ProblemNoHeader)
	if !isHalf || len(o.halves) == mostHeld || len(ev.Raw) > longestHeld {
		return false
	}
	kept := *ev
	kept.Event = ev.Clone()
	kept.Raw = strings.Clone(ev.Raw)
	o.halves = append(o.halves, half{&kept, from, chain})
	return true
}

// finish passes on the halves that no file has completed, and admits what may have counted twice.
func (o *overlap) finish(say, gap func(message string)) {
	for _, h := range o.halves {
		if !o.isInOtherFile(h.event, h.from) {
			h.chain.Finish(h.event)
		}
	}
	if o.repeats == 0 {
		return
	}
	say(fmt.Sprintf("the files overlap; entries that are in several count once (%d dropped)", o.repeats))
	if o.routine.hasForgotten || o.notable.hasForgotten {
		gap(fmt.Sprintf("an entry that comes again more than %d entries later may count twice; leave out the copy", remembered))
	}
}

// remembered is how many keys back, at least, recentKeys reach.
const remembered = 200_000

// recentKeys are the latest keys, each with the file that first had it.
type recentKeys struct {
	newer, older map[uint64]holder
	hasForgotten bool
}

// A holder is the number of a file, and the hashes of the names of its server and its cluster. No cluster is 0.
// Its place is how many entries of that server came before in the file.
type holder struct{ file, server, cluster, place uint32 }

func holderOf(ev *event.Event, from *file) holder {
	by := holder{file: from.number, server: uint32(xxh3.HashString(ev.Server))}
	if ev.Origin.Cluster != "" {
		by.cluster = uint32(xxh3.HashString(ev.Origin.Cluster)) | 1
	}
	return by
}

// find looks under a key of the cluster's own if another cluster has this one. A log of no cluster may be a copy of any.
func (m *recentKeys) find(key uint64, by holder) (ownKey uint64, first holder, seen bool) {
	if first, seen = m.newer[key]; !seen {
		first, seen = m.older[key]
	}
	if seen && first.cluster != by.cluster && first.cluster != 0 && by.cluster != 0 {
		return m.find(key+uint64(by.cluster), by)
	}
	return key, first, seen
}

// isFromOtherFile remembers a key, and reports whether another file had it first.
func (m *recentKeys) isFromOtherFile(key uint64, by holder) bool {
	first, seen := m.remember(key, by)
	return seen && first.file != by.file
}

// remember returns who first had a key, if anybody has had it.
func (m *recentKeys) remember(key uint64, by holder) (first holder, seen bool) {
	if key, first, seen = m.find(key, by); seen {
		return first, true
	}
	if len(m.newer) == remembered {
		m.hasForgotten = m.older != nil
		clear(m.older)
		m.newer, m.older = m.older, m.newer
	}
	if m.newer == nil {
		m.newer = make(map[uint64]holder)
	}
	m.newer[key] = by
	return holder{}, false
}
