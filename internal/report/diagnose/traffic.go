package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const maxTrafficSlots = 100_000

// trafficCounts counts audited requests by server and time. A slot is a
// second, and doubles whenever there are too many.
type trafficCounts struct {
	slotBits int
	counts   map[trafficSlot]int
}

type trafficSlot struct {
	server string
	number int64
}

func newTrafficCounts() trafficCounts { return trafficCounts{counts: map[trafficSlot]int{}} }

func (t *trafficCounts) add(server string, at time.Time) {
	t.counts[trafficSlot{server, at.Unix() >> t.slotBits}]++
	for len(t.counts) > maxTrafficSlots {
		wider := make(map[trafficSlot]int)
		for slot, count := range t.counts {
			wider[trafficSlot{slot.server, slot.number >> 1}] += count
		}
		t.counts = wider
		t.slotBits++
	}
}

// A Traffic is how many audited requests, healthy or not, a server ended in one slot of time.
type Traffic struct {
	Span
	Server   string
	Requests int
}

// inOrder returns the slots by time.
func (t *trafficCounts) inOrder(servers *serverNames) (all []Traffic) {
	byTime := func(a, b trafficSlot) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.server, b.server))
	}
	for _, slot := range slices.SortedFunc(maps.Keys(t.counts), byTime) {
		start := time.Unix(slot.number<<t.slotBits, 0).UTC()
		end := start.Add(time.Second<<t.slotBits - time.Nanosecond)
		all = append(all, Traffic{Span{start, end}, servers.of(slot.server), t.counts[slot]})
	}
	return all
}

// A Client is who made a request.
type Client struct {
	Component string `json:"component"`
	User      string `json:"user,omitempty"`
	IP        string `json:"client_ip,omitempty"`
}

// Name returns the most telling of the three.
func (c Client) Name() string { return cmp.Or(c.Component, c.User, c.IP) }

func (c Client) compare(other Client) int {
	return cmp.Or(cmp.Compare(c.Component, other.Component), cmp.Compare(c.User, other.User), cmp.Compare(c.IP, other.IP))
}

// A Call is an audited request, healthy or not, from a fair sample of them.
type Call struct {
	Client
	End time.Time
	// Count is how many requests it stands for.
	Count int
}

// between returns the items whose time is in a span. They must be in order of that time.
func between[Item any](items []Item, s Span, timeOf func(Item) time.Time) []Item {
	compare := func(item Item, at time.Time) int { return timeOf(item).Compare(at) }
	from, _ := slices.BinarySearchFunc(items, s.Start, compare)
	to, _ := slices.BinarySearchFunc(items, s.End.Add(time.Nanosecond), compare)
	return items[from:max(from, to)]
}
