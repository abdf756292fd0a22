package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/timerange"
	"github.com/klogtrace/klogtrace/parser"
)

const maxStalls = 1000

// Options say what a report is about.
type Options struct {
	Scope         diagnose.Scope
	LeaseDeadline time.Duration
	// Top is how many rows of each table a person is shown. 0 is the default.
	Top int
	// Width is the terminal's, to which the first lines of the text are wrapped. 0 wraps nothing.
	Width int
	// AuditID asks for all that the logs say of one request.
	AuditID string
	// Compare starts at the time whose before and after are set side by side. It is open if none is.
	Compare timerange.Window
	// ForPage keeps more slow requests, and their lines, since the page shows them all.
	ForPage bool
}

// A Collector is the source.Consumer that makes a Report.
type Collector struct {
	options Options
	// everything is the time of all entries, those outside the scope too.
	everything              diagnose.Span
	allEntries, klogEntries int
	*collected
}

// collected is all that depends on the window.
type collected struct {
	evidence *diagnose.Evidence
	counts   Report // those that need no diagnosis

	webhookFailures *tally[Webhook]
	stallHits       *tally[Load]
	stalls          []*Stall
	load            *loadCounter
	mentions        []Mention
}

// NewCollector returns a Collector that has seen no event.
func NewCollector(options Options) *Collector {
	options.Top = cmp.Or(options.Top, rowsShown)
	c := &Collector{options: options}
	c.startAfresh()
	return c
}

func (c *Collector) startAfresh() {
	o := diagnose.Options{Scope: c.options.Scope, LeaseDeadline: c.options.LeaseDeadline, AuditID: c.options.AuditID}
	if c.options.ForPage {
		o.MaxSightings = maxListed + diagnose.MaxSightings
		o.KeepText = true
	}
	c.collected = &collected{
		evidence: diagnose.NewEvidence(o), load: newLoadCounter(),
		webhookFailures: newTally(func(w *Webhook) float64 { return float64(w.failures()) }), stallHits: newTally(timeOf),
	}
}

// Sync does nothing: a report comes at the end.
func (c *Collector) Sync(bool) error { return nil }

// Consume takes the next event.
func (c *Collector) Consume(ev *event.Event) {
	span := diagnose.SpanOf(ev)
	// Any other entry may have the time at which it was read.
	dated := ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog && ev.Problem == ""
	if ev.Stall == nil {
		c.allEntries++
		if ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog {
			c.klogEntries++
		}
	}
	if dated {
		c.followDate(span)
	}
	c.evidence.Add(ev)
	if diagnose.HasAuditID(ev, c.options.AuditID) {
		c.mention(ev)
	}
	if ev.Stall != nil {
		span.Start = ev.Stall.Start
	}
	scope := &c.options.Scope
	if !scope.Window.Overlaps(span.Start, span.End) || !scope.AdmitsServer(ev.Server) {
		return
	}
	if dated {
		c.counts.Covered = c.counts.Covered.Join(span)
	}
	if !scope.NarrowsRequests() || ev.Request != nil && scope.AdmitsRequest(ev.Request) {
		c.count(ev, span)
	}
}

// followDate keeps a window of clocks on the last day that the log reaches.
// Whatever was collected for an earlier day is then let go.
func (c *Collector) followDate(span diagnose.Span) {
	isLatest := span.End.After(c.everything.End)
	c.everything = c.everything.Join(span)
	if w := &c.options.Scope.Window; w.Undated && isLatest {
		if moved := w.LatestBy(span.End.Add(timerange.Context)); !moved.Since.Equal(w.Since) {
			*w = moved
			c.startAfresh()
		}
	}
}

func (c *Collector) count(ev *event.Event, span diagnose.Span) {
	r := &c.counts
	if ev.Stall != nil {
		c.addStall(ev)
		return
	}
	r.Entries++
	if ev.Problem != "" {
		r.Problems++
	}
	switch {
	case ev.Kind == parser.KindTrace:
		r.Traces++
		if !ev.Trace.Start.IsZero() {
			traced := diagnose.Span{Start: r.FirstTrace, End: r.LastTrace}.Join(span)
			r.FirstTrace = traced.Start
			r.LastTrace = traced.End
		}
	case ev.Kind == parser.KindWebhookFailure:
		c.addFailure(ev.Webhook)
	case ev.Kind == parser.KindPanic:
		r.Panics++
	case ev.EndsRequest() && !ev.Request.LongRunning():
		c.load.add(ev.Request)
	}
}

func (c *Collector) addStall(ev *event.Event) {
	s := ev.Stall
	c.counts.AllStalls.addOne(s.Duration)
	stall := &Stall{keep(ev.Server), s.Start, Millis(s.Duration), s.Traces, s.LeaderLeases, []string{}}
	for _, component := range s.Components {
		c.stallHits.row(component).addOne(s.Duration)
		stall.Components = append(stall.Components, keep(component))
	}
	c.stalls = append(c.stalls, stall)
	if len(c.stalls) == 2*maxStalls {
		c.stalls = longestStalls(c.stalls)
	}
}

func longestStalls(stalls []*Stall) []*Stall {
	slices.SortFunc(stalls, func(a, b *Stall) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), a.Start.Compare(b.Start), cmp.Compare(a.Server, b.Server))
	})
	return append([]*Stall{}, stalls[:min(len(stalls), maxStalls)]...)
}

func (c *Collector) addFailure(failure *parser.Webhook) {
	w := c.webhookFailures.row(failure.Name)
	if failure.Policy == "open" {
		w.FailedOpen++
	} else {
		w.FailedClosed++
	}
	if w.Reasons == nil {
		w.Reasons = make(map[string]int)
	}
	w.Reasons[keep(failure.Reason)]++
}

func (w *Webhook) failures() int { return w.FailedOpen + w.FailedClosed }

// Report ends the collecting. The gaps are what the readers could not read, as sentences.
func (c *Collector) Report(gaps ...string) *Report {
	d, r := c.evidence.Diagnose(), &c.counts
	r.diagnosis = d
	r.options = &c.options
	r.everything = c.everything
	r.allEntries = c.allEntries
	r.klogEntries = c.klogEntries
	r.Version = d.Seen.Version
	r.LeaseDeadline = Millis(c.options.LeaseDeadline)
	r.Sampled = d.Sampled
	r.LeftOut = map[string]int{}
	r.BlindSpots = append([]string{}, gaps...)
	if r.UnderstoodAnything() {
		r.BlindSpots = append(r.BlindSpots, d.BlindSpots...)
	}
	r.addIncidents()
	r.addRequests()
	r.addWebhooks(c.webhookFailures)
	r.Stalls = longestStalls(c.stalls)
	if lacking := r.AllStalls.Count - len(r.Stalls); lacking > 0 {
		r.LeftOut["stalls"] = lacking
	}
	r.StallHits = capped(r, "hit_by_stalls", c.stallHits.sorted(nameLoad), c.stallHits.dropped)
	if !d.Thinned {
		r.Audit = c.load.result(r)
	}
	r.Timeline = r.timelineOf(timelineColumns)
	r.Comparison = r.compare()
	r.Request = r.viewOfRequest(c.mentions)
	r.Summary = r.summarise()
	return r
}
