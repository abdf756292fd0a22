package observe

import (
	"iter"
	"math/bits"
	"net/http"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/tally"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	// TicksPerStep is the number of ticks in a step.
	TicksPerStep   = int64(limit.Step / limit.Tick)
	secondsPerStep = int64(limit.Step / time.Second)

	clientsKept   = 100    // in one step of one log; up to twice as many
	maxHeartbeats = 10_000 // in one step of one log
)

// Ticks has a bit for each tick of a step.
type Ticks [(TicksPerStep + 63) / 64]uint64

// Set marks a tick, of whichever step it is in.
func (t *Ticks) Set(tick int64) {
	inStep := uint64(tick) % uint64(TicksPerStep)
	t[inStep/64] |= 1 << (inStep % 64)
}

// Runs yields the first and the last of each row of marked ticks, from first to last. It must be told which step the set is of.
func (t *Ticks) Runs(step, first, last int64) iter.Seq2[int64, int64] {
	return func(yield func(from, to int64) bool) {
		for i, word := range t {
			start := step*TicksPerStep + 64*int64(i)
			for word &= ^uint64(0) << max(first-start, 0); word != 0; {
				unmarked := bits.TrailingZeros64(word)
				end := unmarked + bits.TrailingZeros64(^(word >> unmarked))
				if from := start + int64(unmarked); from > last || !yield(from, min(start+int64(end)-1, last)) {
					return
				}
				word &= ^uint64(0) << end
			}
		}
	}
}

// Add marks the ticks of another set.
func (t *Ticks) Add(other *Ticks) {
	for i := range t {
		t[i] |= other[i]
	}
}

// TickOf returns the number of the tick that holds a time.
func TickOf(at Moment) int64 { return int64(max(at, 0)) / int64(limit.Tick) }

// StepOf returns the number of the step that holds a time.
func StepOf(at Moment) int64 { return TickOf(at) / TicksPerStep }

// SpanOfStep returns the time of a step. It ends where the next one starts.
func SpanOfStep(step int64) Span {
	start := Moment(step * int64(limit.Step))
	return Span{start, start.Add(limit.Step)}
}

// An Activity is all that one log showed in one step, its healthy entries too.
// Its size does not grow with their number.
type Activity struct {
	Witness
	IsAudit bool
	Step    int64
	// Span runs from the first entry to the last.
	Span

	// Alive has the ticks in which a line was logged, or a request arrived or ended. Earlier has the arrivals in earlier steps.
	Alive   Ticks
	Earlier map[int64]bool
	// Quick has the ticks in which a healthy request ended within limit.Quick.
	Quick Ticks

	// Audited counts the requests that ended in each second, without streams. Healthy were answered well and in time.
	Audited [secondsPerStep]int
	Healthy int
	// Loads has the busiest clients, once the step is closed.
	Loads []*Load
	// Heartbeats has the latest of each node. The time is zero for a node that was deleted.
	Heartbeats map[string]Moment
	// APIs are the groups that a server added. Services got an address, and each is "namespace/name".
	APIs, Services Installs

	loads   *tally.Table[Load]
	rows    int // as counted in the size of its batch
	records [SourceCount]int
	signs   map[string]int
}

// A Load is what one client asked for.
type Load struct {
	Client
	Span
	// Requests counts all but the streams that stayed open. Served are those that got past every check.
	Requests, Served                     int
	Writes, Deletes, Lists, ShortWatches int
	// BySecond has those that were served in each second of the step.
	BySecond [secondsPerStep]int
	// Object is the one that most requests were for, if any was. Lead is by how many it outnumbered all others.
	Object string
	Lead   int
}

// Add counts another load of the same client.
func (l *Load) Add(other *Load) {
	l.Span = l.Join(other.Span)
	l.Requests += other.Requests
	l.Served += other.Served
	l.Writes += other.Writes
	l.Deletes += other.Deletes
	l.Lists += other.Lists
	l.ShortWatches += other.ShortWatches
	for second, count := range other.BySecond {
		l.BySecond[second] += count
	}
	switch {
	case l.Object == other.Object:
		l.Lead += other.Lead
	case other.Lead > l.Lead:
		l.Object = other.Object
		l.Lead = other.Lead - l.Lead
	default:
		l.Lead -= other.Lead
	}
}

// IsWrite reports whether a verb changes something.
func IsWrite(verb string) bool {
	return verb == "POST" || verb == "PUT" || verb == "PATCH" || verb == "APPLY" || verb == "DELETE" || verb == "DELETECOLLECTION"
}

func (a *Activity) markAlive(at Moment) {
	tick := TickOf(at)
	switch first := a.Step * TicksPerStep; {
	case tick >= first:
		a.Alive.Set(min(tick, first+TicksPerStep-1))
	case first-tick <= int64(limit.LookBack/limit.Tick):
		if a.Earlier == nil {
			a.Earlier = make(map[int64]bool)
		}
		a.Earlier[tick] = true
	}
}

func (o *Observer) noteActivity(a *Activity, ev *event.Event, span Span) {
	end := span.End
	a.Span = a.Join(At(end))
	if !a.Role.MayServe() {
		return
	}
	a.markAlive(end)
	if ev.Request != nil {
		o.noteRequest(a, ev, span, isHealthy(ev))
	}
}

// isHealthy reports whether a request was answered well and in time, and tells of nothing else.
func isHealthy(ev *event.Event) bool {
	r := ev.Request
	isAnswered := ev.Problem == "" && r.Status < http.StatusBadRequest && r.Duration <= parser.SlowAfter && !r.LongRunning()
	return isAnswered && (ev.Audit == nil || !NeedsWhole(ev))
}

func (o *Observer) noteRequest(a *Activity, ev *event.Event, span Span, healthy bool) {
	r, end := ev.Request, span.End
	a.markAlive(span.Start)
	ends, streams := ev.EndsRequest(), r.LongRunning()
	if healthy && r.Duration < limit.Quick && (ends || ev.Kind == parser.KindHTTPRequest) {
		a.Quick.Set(TickOf(end))
	}
	if !ends {
		return
	}
	if !streams {
		a.Audited[max(end.Unix(), 0)%secondsPerStep]++
	}
	if healthy {
		a.Healthy++
	}
	if !streams || IsBriefWatch(r) {
		o.noteLoad(a, r, end)
	}
	o.noteHeartbeat(a, r, end)
}

func (a *Activity) loadTable() *tally.Table[Load] {
	if a.loads == nil {
		a.loads = tally.New(clientsKept, func(l *Load) float64 { return float64(l.Requests) })
	}
	return a.loads
}

func (o *Observer) noteLoad(a *Activity, r *parser.Request, at Moment) {
	user := r.User
	if strings.HasPrefix(user, "system:node:") {
		user = "system:nodes"
	}
	o.key = append(append(append(o.key[:0], user...), 0), r.Component...)
	l := a.loadTable().RowOfBytes(o.key)
	l.Span = l.Join(At(at))
	l.Requests++
	if r.Failed() || r.Status == http.StatusForbidden {
		return
	}
	l.Served++
	l.BySecond[max(at.Unix(), 0)%secondsPerStep]++
	switch {
	case r.Verb == "LIST":
		l.Lists++
	case r.Verb == "WATCH":
		l.ShortWatches++
	case r.Verb == "DELETE":
		l.Deletes++
		l.Writes++
	case IsWrite(r.Verb):
		l.Writes++
	}
	// This is a majority vote, which needs no table of objects.
	switch {
	case r.Name != "" && r.Name == l.Object:
		l.Lead++
	case l.Lead > 0:
		l.Lead--
	case r.Name != "":
		l.Object = o.names.keep(r.Name)
		l.Lead = 1
	}
}

func (o *Observer) noteHeartbeat(a *Activity, r *parser.Request, at Moment) {
	deleted := r.Resource == "nodes" && r.Verb == "DELETE"
	if !deleted && !IsHeartbeat(r) || r.Status >= http.StatusBadRequest || len(a.Heartbeats) >= maxHeartbeats {
		return
	}
	if a.Heartbeats == nil {
		a.Heartbeats = make(map[string]Moment)
	}
	if deleted {
		at = 0
	}
	a.Heartbeats[o.names.keep(r.Name)] = at
}

func (a *Activity) close() {
	if a.loads != nil {
		a.Loads = a.loads.Sorted(func(l *Load, key string) { l.User, l.Component, _ = strings.Cut(key, "\x00") })
	}
	a.loads = nil
	a.signs = nil
}
