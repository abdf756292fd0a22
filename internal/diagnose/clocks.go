package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	// How many of the longest waits are kept, of all API servers and of each member.
	requestWaitsKept, memberWaitsKept = 10_000, 200
	membersMeasured, electionsKept    = 50, 1000
)

// clocks finds a member of etcd whose clock is off. A call that waits in etcd
// and the request that made it take equally long and end together.
type clocks struct {
	requests []Span
	members  map[string][]Span
	// elections has, for each "elected leader X at term N", when each member logged it.
	elections map[string]map[string]time.Time
	// ahead is by how much each member's clock is, if the waits show that.
	ahead map[string]time.Duration
}

func newClocks() clocks {
	return clocks{members: map[string][]Span{}, elections: map[string]map[string]time.Time{}, ahead: map[string]time.Duration{}}
}

func (c *clocks) note(ev *event.Event) {
	switch span := observe.SpanOf(ev); {
	case ev.Kind == parser.KindEtcdElection:
		c.noteElection(ev)
	case span.Duration() <= parser.SlowAfter:
	case ev.Request != nil:
		c.requests = addWait(c.requests, span, requestWaitsKept)
	case ev.Kind != parser.KindEtcdSlowRequest && ev.Kind != parser.KindEtcdSlowCall:
	case len(c.members) < membersMeasured || c.members[ev.Server] != nil:
		c.members[strings.Clone(ev.Server)] = addWait(c.members[ev.Server], span, memberWaitsKept)
	}
}

func (c *clocks) noteElection(ev *event.Event) {
	_, election, found := strings.Cut(ev.Message, " elected leader ")
	if found && c.elections[election] == nil && len(c.elections) < electionsKept {
		c.elections[strings.Clone(election)] = make(map[string]time.Time)
	}
	if logged := c.elections[election]; logged != nil && len(logged) < membersMeasured {
		logged[strings.Clone(ev.Server)] = ev.Time
	}
}

func addWait(waits []Span, wait Span, kept int) []Span {
	if len(waits) >= 2*kept {
		waits = longest(waits, kept)
	}
	return append(waits, wait)
}

// longest sorts waits with the longest first, and returns the first of them.
func longest(waits []Span, kept int) []Span {
	slices.SortFunc(waits, func(a, b Span) int { return cmp.Or(cmp.Compare(b.Duration(), a.Duration()), a.End.Compare(b.End)) })
	return waits[:min(len(waits), kept)]
}

func (c *clocks) measure() {
	requests := longest(c.requests, requestWaitsKept)
	for member, waits := range c.members {
		if offset := offsetOf(longest(waits, memberWaitsKept), requests); offset.Abs() > parser.SlowAfter {
			c.ahead[member] = offset
		}
	}
	// A member that no server calls has no such waits. If it logged an election at the same time as another, their clocks agree.
	for _, measured := range slices.Sorted(maps.Keys(c.ahead)) {
		for _, logged := range c.elections {
			for member, at := range logged {
				if c.ahead[member] == 0 && at.Sub(logged[measured]).Abs() < limit.SameMoment {
					c.ahead[member] = c.ahead[measured]
				}
			}
		}
	}
}

// offsetOf returns the offset at which most of a member's waits have a request of their length, or 0.
// Waits of one length count once: timeouts all take the same time.
func offsetOf(waits, requests []Span) time.Duration {
	all := make(map[time.Duration]bool)
	matched := make(map[time.Duration]map[time.Duration]bool) // the lengths, by offset
	for _, wait := range waits {
		length := wait.Duration().Round(limit.SameWait)
		all[length] = true
		for _, r := range requests {
			extra, offset := r.Duration()-wait.Duration(), wait.End.Sub(r.End).Round(limit.SameMoment)
			if extra < -time.Millisecond || extra > limit.SameWait || offset.Abs() > limit.LargestOffset {
				continue
			}
			if matched[offset] == nil {
				matched[offset] = make(map[time.Duration]bool)
			}
			matched[offset][length] = true
		}
	}
	var best time.Duration
	for _, offset := range slices.Sorted(maps.Keys(matched)) {
		if len(matched[offset]) > len(matched[best]) {
			best = offset
		}
	}
	count := len(matched[best])
	if count < limit.MatchedWaits || float64(count) < limit.Most*float64(len(all)) || count < 2*len(matched[0]) {
		return 0
	}
	return best
}

// lineUp moves the lines of such a member to the API servers' time.
func (c *clocks) lineUp(signs []*observe.Sign) {
	for _, s := range signs {
		if offset := c.ahead[s.Server]; offset != 0 && s.Role == observe.Etcd && offset.Abs() <= limit.LargestShift {
			s.Span = Span{Start: s.Start.Add(-offset), End: s.End.Add(-offset)}
		}
	}
}

func (c *clocks) doubts() (doubts []string) {
	for _, members := range observe.Groups(slices.Sorted(maps.Keys(c.ahead)), func(member string) time.Duration { return c.ahead[member] }) {
		offset, way, outcome := c.ahead[members[0]], "ahead of", "Its lines were moved to match."
		if offset < 0 {
			way = "behind"
		}
		if offset.Abs() > limit.LargestShift {
			outcome = "That is too far to correct, so one trouble may be told twice."
		}
		doubts = append(doubts, fmt.Sprintf("The logs do not line up: etcd's clock on %s is %s %s the API server's. %s Check NTP on every member.",
			strings.Join(members, ", "), offset.Abs(), way, outcome))
	}
	return doubts
}
