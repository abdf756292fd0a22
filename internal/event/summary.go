package event

import (
	"encoding/base64"
	"iter"
	"time"
)

// How a Summary divides time. Stored summaries rest on these, so they must not change between releases.
const (
	SummaryLength = time.Minute
	SummaryTick   = 25 * time.Millisecond
)

// LatencyBounds are the longest durations that the entries of [Call.Latency] count.
var LatencyBounds = [...]time.Duration{
	1 * time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
}

// A Summary stands for healthy records from one minute of one audit log. A minute may have several, and they add up.
type Summary struct {
	Start time.Time
	// Requests and Streams count what ended. A stream is a watch, an exec or another long-running request.
	Requests, Streams int
	// Calls has the heaviest first. It has all the Requests, but only the streams that were brief or deprecated.
	Calls []Call

	// The rest is in only one of the summaries that are made together, and is about them all.

	// PerSecond counts the requests that ended in each second.
	PerSecond []int
	// Alive has the ticks in which a request arrived or ended, and Quick those in which one was answered well and quickly.
	Alive, Quick string
	Heartbeats   []Heartbeats
}

// A Call is the requests of one client with one verb for one resource.
type Call struct {
	User, ImpersonatedUser, Component string
	Verb, Resource                    string
	// Stream is StreamBrief or StreamOpen for long-running requests.
	Stream string
	// DeprecatedAPI is the group and version, as "batch/v1beta1", if those are deprecated.
	DeprecatedAPI, RemovedRelease string
	// Rest says that this is the sum of the calls of one verb that were too light to list.
	Rest bool

	// Errors are the everyday ones, such as 404 and 409. Unpaged are the lists without a limit.
	Requests, Errors, Unpaged int
	Total, Longest            time.Duration
	Latency                   []int
	// Counts divides the requests among equal parts of the minute.
	Counts []int
	// Name is the object that most requests of a heavy call were for. Lead is by how many it outnumbered all others.
	Name string
	Lead int
}

// The values of [Call.Stream].
const (
	StreamBrief = "brief" // a watch that ended at once
	StreamOpen  = "open"
)

// Heartbeats are the moments at which one node renewed its lease, in milliseconds from the summary's start.
type Heartbeats struct {
	Node string
	At   []int
}

// Ticks has a bit for each tick of a summary, the first in the lowest bit.
type Ticks [SummaryLength / SummaryTick / 8]byte

// Set marks the tick at some time after the summary's start, if the summary has one.
func (t *Ticks) Set(offset time.Duration) {
	if offset >= 0 && offset < SummaryLength {
		tick := offset / SummaryTick
		t[tick/8] |= 1 << (tick % 8)
	}
}

// String returns the form that [Summary.Alive] and [Summary.Quick] have: base64, without the zeros at the end.
func (t *Ticks) String() string {
	used := t[:]
	for len(used) > 0 && used[len(used)-1] == 0 {
		used = used[:len(used)-1]
	}
	return base64.RawStdEncoding.EncodeToString(used)
}

// TicksIn yields the time of each tick in the result of [Ticks.String], from the summary's start.
func TicksIn(encoded string) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		var ticks Ticks
		bytes, _ := base64.RawStdEncoding.DecodeString(encoded) // damage costs the ticks after it
		copy(ticks[:], bytes)
		for tick := range 8 * len(ticks) {
			if ticks[tick/8]&(1<<(tick%8)) != 0 && !yield(time.Duration(tick)*SummaryTick) {
				return
			}
		}
	}
}
