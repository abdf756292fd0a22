package summary

import (
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A minute that reaches one of these limits is closed early, and another takes its place.
// The first keeps a busy server's summaries fresh. The others bound memory, and keep a summary under Loki's 256 KB for a line.
const (
	mostRecords    = 5000
	mostCalls      = 1000
	mostHeartbeats = 1000
	mostNodeBytes  = 50_000
)

// longestName is where a client's text is cut.
const longestName = 200

const seconds = int(event.SummaryLength / time.Second)

// A minute adds up the records of one log from one minute.
type minute struct {
	stretch
	log        logName
	start      time.Time
	origin     *event.Origin
	attributes []parser.Field

	records, streams int
	alive, quick     event.Ticks
	calls            map[string]*tally
	key              []byte

	heartbeats       map[string]*event.Heartbeats
	beats, nodeBytes int
}

// A tally is an [event.Call] that is still growing.
type tally struct {
	event.Call
	latency   [len(event.LatencyBounds)]int
	perSecond [seconds]int32
	name      []byte
}

func newMinute(log logName, first *Record) *minute {
	origin := *first.origin
	origin.Keys, _, _ = strings.Cut(origin.Keys, `,"record":`) // those are of one record
	return &minute{
		stretch: stretchAt(first.at), log: log, start: first.at.Truncate(event.SummaryLength),
		origin: &origin, attributes: slices.Clone(first.attributes),
		calls: make(map[string]*tally), heartbeats: make(map[string]*event.Heartbeats),
	}
}

func (m *minute) isFull() bool {
	return m.records >= mostRecords || len(m.calls) >= mostCalls || m.beats >= mostHeartbeats || m.nodeBytes >= mostNodeBytes
}

func (m *minute) add(r *Record) {
	m.records++
	m.stretch = m.join(stretchAt(r.at))
	offset := r.at.Sub(m.start)
	m.alive.Set(offset)
	m.alive.Set(offset - r.took)
	if !r.ends {
		return
	}
	if r.call.stream != "" {
		m.streams++
	} else if !r.isError && r.took < limit.Quick {
		m.quick.Set(offset)
	}
	if r.call.stream != event.StreamOpen || r.call.deprecatedAPI != "" {
		m.tallyOf(&r.call).add(r, offset)
	}
	if r.isHeartbeat {
		m.addHeartbeat(rawjson.CutText(r.name, longestName), offset)
	}
}

// tallyOf joins a call's words into one key, which is far cheaper to hash than each by itself.
func (m *minute) tallyOf(c *call) *tally {
	m.key = m.key[:0]
	for _, text := range [...]string{c.user, c.impersonatedUser, c.component, c.verb, c.resource, c.stream, c.deprecatedAPI, c.removedRelease} {
		m.key = append(append(m.key, rawjson.CutText(text, longestName)...), 0)
	}
	if known := m.calls[string(m.key)]; known != nil {
		return known
	}
	keep := func(text string) string { return strings.Clone(rawjson.CutText(text, longestName)) }
	t := &tally{Call: event.Call{
		User: keep(c.user), ImpersonatedUser: keep(c.impersonatedUser), Component: keep(c.component), Verb: keep(c.verb), Resource: keep(c.resource),
		Stream: c.stream, DeprecatedAPI: keep(c.deprecatedAPI), RemovedRelease: keep(c.removedRelease),
	}}
	m.calls[string(m.key)] = t
	return t
}

func (t *tally) add(r *Record, offset time.Duration) {
	t.Requests++
	t.perSecond[offset/time.Second]++
	if r.isError {
		t.Errors++
	}
	if r.isUnpaged {
		t.Unpaged++
	}
	if t.Stream == "" {
		bucket, _ := slices.BinarySearch(event.LatencyBounds[:], min(r.took, parser.SlowAfter))
		t.latency[bucket]++
		t.Total += r.took
		t.Longest = max(t.Longest, r.took)
	}
	// This is a majority vote, which needs no table of objects.
	switch name := rawjson.CutText(r.name, longestName); {
	case name != "" && name == string(t.name):
		t.Lead++
	case t.Lead > 0:
		t.Lead--
	case name != "":
		t.name = append(t.name[:0], name...)
		t.Lead = 1
	}
}

func (m *minute) addHeartbeat(node string, offset time.Duration) {
	beats := m.heartbeats[node]
	if beats == nil {
		beats = &event.Heartbeats{Node: strings.Clone(node)}
		m.heartbeats[beats.Node] = beats
		m.nodeBytes += len(node)
	}
	beats.At = append(beats.At, int(offset.Milliseconds()))
	m.beats++
}
