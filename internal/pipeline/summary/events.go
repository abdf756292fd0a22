package summary

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	// A heavy call is counted by the second, and has a summary of its own, since LogQL cannot add up a list.
	heavyRequests, mostHeavy = 50, 10
	// A minute lists one call for each so many records, so that its summary stays a small share of them.
	recordsPerCall           = 16
	fewestListed, mostListed = 16, 100
)

// summaries returns the events of the minute so far. The last has all but the heavy calls.
func (m *minute) summaries() (events []*event.Event) {
	all := slices.SortedFunc(maps.Values(m.calls), heaviestFirst)
	heavy := 0
	for heavy < min(len(all), mostHeavy) && all[heavy].Requests >= heavyRequests {
		events = append(events, m.eventOf(&event.Summary{Calls: []event.Call{all[heavy].finished()}}, heavy))
		heavy++
	}
	last := &event.Summary{Streams: m.streams, Alive: m.alive.String(), Quick: m.quick.String(), PerSecond: perSecond(all)}
	for _, t := range shortened(all[heavy:], min(max(m.records/recordsPerCall, fewestListed), mostListed)) {
		last.Calls = append(last.Calls, t.finished())
	}
	for _, node := range slices.Sorted(maps.Keys(m.heartbeats)) {
		last.Heartbeats = append(last.Heartbeats, *m.heartbeats[node])
	}
	return append(events, m.eventOf(last, heavy))
}

// eventOf gives the same id whenever the same records are counted, so a store drops the repeat.
func (m *minute) eventOf(s *event.Summary, part int) *event.Event {
	s.Start = m.start
	for i := range s.Calls {
		if s.Calls[i].Stream == "" {
			s.Requests += s.Calls[i].Requests
		}
	}
	identity := fmt.Appendln(nil, m.log, m.First, m.Last, m.records, part)
	return &event.Event{
		Event: &parser.Event{Time: time.UnixMicro(m.Last).UTC(), Kind: event.KindAuditSummary, Level: parser.LevelInfo, Message: describe(s), Server: m.log.Server},
		ID:    event.Hash(event.KindAuditSummary, identity), Summary: s, Origin: m.origin, Attributes: m.attributes,
	}
}

func describe(s *event.Summary) string {
	switch {
	case s.Requests == 0 && len(s.Calls) > 0:
		return "Watches and other streams"
	case s.Requests == 0:
		return "When the server was active"
	case s.Requests == 1:
		return "1 healthy request"
	}
	return fmt.Sprintf("%d healthy requests", s.Requests)
}

func heaviestFirst(a, b *tally) int {
	if a.Requests != b.Requests {
		return cmp.Compare(b.Requests, a.Requests)
	}
	return slices.Compare(a.words(), b.words())
}

func (t *tally) words() []string {
	return []string{t.User, t.Component, t.Verb, t.Resource, t.ImpersonatedUser, t.Stream, t.DeprecatedAPI, t.RemovedRelease}
}

func perSecond(all []*tally) []int {
	counts := make([]int, seconds)
	for _, t := range all {
		if t.Stream == "" {
			for second, count := range t.perSecond {
				counts[second] += int(count)
			}
		}
	}
	return withoutLastZeros(counts)
}

// shortened keeps so many of some calls, which are in order, and sums the others by verb. The use of a deprecated API, and
// each user's heaviest call, are kept however light: the diagnosis must know who was being served before a wave of 403s.
func shortened(calls []*tally, most int) []*tally {
	var first, others []*tally
	users := make(map[string]bool)
	for _, t := range calls {
		if (!users[t.User] || t.DeprecatedAPI != "") && len(first) < mostListed {
			first = append(first, t)
		} else {
			others = append(others, t)
		}
		users[t.User] = true
	}
	room := min(max(most-len(first), 0), len(others))
	listed := slices.Concat(first, others[:room])
	slices.SortFunc(listed, heaviestFirst)
	return append(listed, sumByVerb(others[room:])...)
}

// sumByVerb takes together the methods that Kubernetes does not know, since a client may send any.
func sumByVerb(calls []*tally) (sums []*tally) {
	for _, t := range calls {
		verb := t.Verb
		if !slices.Contains([]string{"GET", "LIST", "WATCH", "POST", "PUT", "PATCH", "DELETE"}, verb) {
			verb = ""
		}
		i := slices.IndexFunc(sums, func(sum *tally) bool { return sum.Verb == verb && sum.Stream == t.Stream })
		if i < 0 {
			i = len(sums)
			sums = append(sums, &tally{Call: event.Call{Verb: verb, Stream: t.Stream, Rest: true}})
		}
		sums[i].addTally(t)
	}
	return sums
}

func (t *tally) addTally(other *tally) {
	t.Requests += other.Requests
	t.Errors += other.Errors
	t.Unpaged += other.Unpaged
	t.Total += other.Total
	t.Longest = max(t.Longest, other.Longest)
	for bucket, count := range other.latency {
		t.latency[bucket] += count
	}
	for second, count := range other.perSecond {
		t.perSecond[second] += count
	}
}

func (t *tally) finished() event.Call {
	c := t.Call
	c.Total = c.Total.Round(100 * time.Microsecond)
	c.Longest = c.Longest.Round(100 * time.Microsecond)
	c.Latency = withoutLastZeros(slices.Clone(t.latency[:]))
	parts := int(event.SummaryLength / limit.Step)
	isHeavy := c.Requests >= heavyRequests
	if isHeavy {
		parts = seconds
	}
	if isHeavy && c.Lead > 1 {
		c.Name = string(t.name)
	} else {
		c.Lead = 0
	}
	c.Counts = make([]int, parts)
	for second, count := range t.perSecond {
		c.Counts[second*parts/seconds] += int(count)
	}
	return c
}

func withoutLastZeros(counts []int) []int {
	for len(counts) > 0 && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	return counts
}
