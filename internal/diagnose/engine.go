// Package diagnose says what is wrong with the control plane of one cluster.
// The report, --follow and the plugin all use its [Engine]. docs/diagnosis.md explains how it decides.
//
// Package observe turns events into observations, which wait in batches of one step each. A step is judged
// once the look-ahead after it is known: package request joins its records, package plane has the state of
// the control plane, package cause makes and resolves the claims, and the tracker turns findings into incidents.
package diagnose

import (
	"cmp"
	"math"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	stepsAhead   = int64(limit.LookAhead / limit.Step)
	stepsBack    = int64(limit.LookBack / limit.Step)
	stepsLasting = int64(limit.Lasting / limit.Step)
	stepsAtOnce  = int64(limit.LongestStride / limit.Step)
	stepsLate    = int64(limit.Late / limit.Step)

	// How many records of one source and log are kept in one step. The rest are only counted.
	recordsLive, recordsSaved = 100, 10_000
	// How many bytes of observations may wait. Past that an agent skips what lies far ahead, and the command writes to a file.
	waitingLive, waitingSaved = 8 << 20, 48 << 20
)

// Options are the settings of an Engine.
type Options struct {
	Cluster string
	// LeaseDeadline is how long a leader tries to renew before it gives up. 0 is 10 s.
	LeaseDeadline time.Duration
	// Live is for an agent. Memory is then small and no file is written, incidents are forgotten
	// an hour after their end, and what one machine cannot show stays a notice for a while.
	Live bool
	// Rules are the user's own, or nil.
	Rules *rules.Rules
	// Asked narrows the incidents, and is nil for all. What it refuses is still evidence. The request is nil for a line.
	Asked func(span Span, server string, request *parser.Request) bool
	// OnRequest and OnLine are called once for each that is asked about, when it has been judged.
	OnRequest func(*Request)
	OnLine    func(*Line)
}

func (o *Options) listens() bool { return o.OnRequest != nil || o.OnLine != nil }

// An Engine diagnoses one cluster. It is not safe for concurrent use.
type Engine struct {
	options  Options
	causes   []*cause.Cause
	observer *observe.Observer
	waiting  *waiting
	plane    *plane.Plane
	window   window
	tracker  *tracker
	totals   totals
	clocks   clocks
	census   census

	// admitted is the latest step that has been taken from waiting, and reached is the watermark's.
	admitted, reached int64
	skipped           int
	// lastSkip is the latest step that lacks events, and lastNews the latest that was not more of the same.
	lastSkip, lastNews int64
}

// New returns an Engine that has seen nothing.
func New(options Options) *Engine {
	options.LeaseDeadline = cmp.Or(options.LeaseDeadline, limit.LeaseDeadline)
	e := &Engine{
		options: options, causes: cause.All(), observer: newObserver(options.Rules), waiting: newWaiting(recordsSaved), plane: plane.New(),
		totals: newTotals(), clocks: newClocks(), census: census{latest: math.MinInt32}, admitted: -1, reached: -1, lastSkip: math.MinInt32,
	}
	if options.Live {
		e.waiting = newWaiting(recordsLive)
	}
	for _, own := range options.Rules.Signatures() {
		e.causes = append(e.causes, cause.OfSignature(own.Cause, own.Severity, own.Next))
	}
	e.tracker = newTracker(&e.options, e.causes, e.plane, &e.observer.Seen)
	return e
}

func newObserver(own *rules.Rules) *observe.Observer {
	o := observe.NewObserver()
	if own.MatchesLines() {
		o.Match = own.Match
	}
	return o
}

// Observe takes an event, and copies what it needs of it. Until the first Advance, events may come in any order.
func (e *Engine) Observe(ev *event.Event) {
	if !e.observer.IsEvidence(ev) {
		return
	}
	if ev.Summary != nil {
		e.observeSummary(ev)
		return
	}
	span := observe.SpanOf(ev)
	if e.admitted < 0 && !e.options.Live {
		e.clocks.note(ev)
	}
	if b := e.batchFor(observe.StepOf(span.End), 1); b != nil {
		before := b.Bytes()
		e.observer.Add(b, ev, span)
		e.grew(b.Bytes() - before)
	}
}

func (e *Engine) observeSummary(ev *event.Event) {
	for step := range observe.StepsOfSummary(ev) {
		if b := e.batchFor(step, 1); b != nil {
			before := b.Bytes()
			e.observer.AddSummary(b, ev, step)
			e.grew(b.Bytes() - before)
		}
	}
}

// batchFor returns where the observations of a step wait, or nil if so many must be skipped.
func (e *Engine) batchFor(step int64, count int) *observe.Batch {
	tooLate := step <= e.admitted-stepsLate
	tooEarly := e.options.Live && e.waiting.bytes > waitingLive && step > e.reached+stepsLate
	if tooLate || tooEarly {
		e.skipped += count
		e.lastSkip = max(e.lastSkip, e.admitted)
		return nil
	}
	return e.waiting.batch(max(step, e.admitted+1))
}

func (e *Engine) grew(bytes int) {
	e.waiting.bytes += bytes
	if !e.options.Live && e.waiting.bytes > waitingSaved {
		e.waiting.spill()
	}
}

// Advance says that every event up to a time has been observed, and returns what has become of the incidents.
// The result does not depend on how often it is called.
func (e *Engine) Advance(watermark time.Time) []Update {
	at := observe.MomentOf(watermark)
	e.reached = max(e.reached, observe.StepOf(at)-1)
	e.tracker.resume(at)
	return e.runThrough(e.reached)
}

// runThrough admits each step up to one, and passes over those in which nothing can happen.
func (e *Engine) runThrough(last int64) (updates []Update) {
	for {
		next, any := e.waiting.earliest()
		switch wake, open := e.tracker.nextDeadline(); {
		case e.window.isBusy():
			next = e.admitted + 1
		case open && (!any || observe.StepOf(wake)+stepsAhead < next):
			next = max(observe.StepOf(wake)+stepsAhead, e.admitted+1)
		case !any:
			return updates
		}
		if next > last {
			return updates
		}
		e.admit(e.waiting.take(next))
		if step := next - stepsAhead; e.mayPostpone(step) {
			e.window.postponed++
		} else {
			updates = append(updates, e.judge(step)...)
		}
	}
}

// Open returns copies of the incidents that are going on.
func (e *Engine) Open() []*Incident { return e.tracker.open() }

// Skipped counts the events that came too late or too early to be used.
func (e *Engine) Skipped() int { return e.skipped }

// Missed says that events up to some time were lost on their way. No silence around that time is evidence.
func (e *Engine) Missed(until time.Time) {
	e.lastSkip = max(e.lastSkip, e.admitted, observe.StepOf(observe.MomentOf(until)))
}

// Finish judges all that is left. The Engine takes no more events afterwards.
func (e *Engine) Finish() (*Result, error) {
	if e.admitted < 0 {
		e.clocks.measure()
	}
	e.reached = max(e.reached, e.waiting.latest+stepsAhead)
	e.runThrough(e.reached)
	return e.result(), e.waiting.close()
}

// ServerOf returns the server that wrote a log. An audit log is often saved under another name.
func (e *Engine) ServerOf(log string) string { return e.plane.ServerOfLog(log) }

// Save returns the incidents that are open or may recur, as JSON.
func (e *Engine) Save() ([]byte, error) { return e.tracker.save() }

// Restore gives a new Engine what Save returned. An open incident must be quiet anew, from the next Advance on, before it ends.
func (e *Engine) Restore(saved []byte) error { return e.tracker.restore(saved) }
