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

// How many of the longest waits are kept of all API servers and of each member, and of how many members.
const requestWaitsKept, memberWaitsKept, membersMeasured = 10_000, 200, 50

// clocks finds a member of etcd whose clock is off. A call that waits in etcd
// and the request that made it take equally long and end together.
type clocks struct {
	requests []Span
	members  map[string][]Span
	// ahead is by how much each member's clock is, if the waits show that.
	ahead map[string]time.Duration
}

func (c *clocks) note(ev *event.Event, span Span) {
	switch {
	case span.Duration() <= parser.SlowAfter:
	case ev.Request != nil:
		c.requests = addWait(c.requests, span, requestWaitsKept)
	case ev.Kind != parser.KindEtcdSlowRequest && ev.Kind != parser.KindEtcdSlowCall:
	case c.members == nil:
		c.members = map[string][]Span{strings.Clone(ev.Server): {span}}
	case len(c.members) < membersMeasured || c.members[ev.Server] != nil:
		c.members[strings.Clone(ev.Server)] = addWait(c.members[ev.Server], span, memberWaitsKept)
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
	c.ahead = make(map[string]time.Duration)
	for member, waits := range c.members {
		if offset := offsetOf(longest(waits, memberWaitsKept), requests); offset.Abs() > parser.SlowAfter {
			c.ahead[member] = offset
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
	for _, member := range slices.Sorted(maps.Keys(c.ahead)) {
		offset, way, outcome := c.ahead[member], "ahead of", "Its lines were moved to match."
		if offset < 0 {
			way = "behind"
		}
		if offset.Abs() > limit.LargestShift {
			outcome = "That is too far to correct, so one trouble may be told twice."
		}
		doubts = append(doubts, fmt.Sprintf("How the logs line up: etcd's clock on %s is %s %s the API server's. %s Check NTP on every member.", member, offset.Abs(), way, outcome))
	}
	return doubts
}
