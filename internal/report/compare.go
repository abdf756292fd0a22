package report

import (
	"cmp"
	"math"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/tally"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// longestQuiet is the longest gap between entries that counts as time with logs.
// A healthy API server logs something every few minutes.
const longestQuiet = 15 * time.Minute

// A Comparison sets the time before a moment beside the time after it.
type Comparison struct {
	At time.Time `json:"at"`
	// Before and After are the time on each side that has logs.
	Before Millis `json:"before_ms"`
	After  Millis `json:"after_ms"`
	// Rates is empty if the logs do not reach to both sides of the moment.
	Rates []*Rate `json:"rates"`
	// NewErrors are the error lines, known or not, that were logged only after it.
	NewErrors []ErrorPattern `json:"new_errors"`
}

// A Rate is how much of something there was in a minute.
type Rate struct {
	Name   string  `json:"name"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// A rateCounter adds up each side of the moment. Its rates hold sums until the result is made.
type rateCounter struct {
	moment                                           timerange.Window
	totals, causes, servers, clients, audited, users *tally.Table[Rate]
}

func newRateCounter(moment timerange.Window) *rateCounter {
	rates := func() *tally.Table[Rate] {
		return tally.New(namesKept, func(r *Rate) float64 { return r.Before + r.After })
	}
	return &rateCounter{moment, rates(), rates(), rates(), rates(), rates(), rates()}
}

// followDate keeps a clock on the last day that the logs and the window reach.
// When it moves, all that was counted so far lies before it.
func (c *rateCounter) followDate(latest time.Time, window timerange.Window) {
	if !window.Until.IsZero() && latest.After(window.Until) {
		latest = window.Until
	}
	moved := c.moment.LatestBy(latest)
	if moved.Since.Equal(c.moment.Since) {
		return
	}
	c.moment = moved
	for _, rates := range []*tally.Table[Rate]{c.audited, c.users} {
		for _, rate := range rates.Sorted(nameless) {
			*rate = Rate{Before: rate.Before + rate.After}
		}
	}
}

func (c *rateCounter) add(rate *Rate, at time.Time, amount float64) {
	if at.Before(c.moment.Since) {
		rate.Before += amount
	} else {
		rate.After += amount
	}
}

func (c *rateCounter) addAudited(at time.Time, user string, requests int) {
	if !c.moment.IsOpen() {
		c.add(c.audited.Row("all requests"), at, float64(requests))
		c.add(c.users.Row("all requests, user "+cmp.Or(user, none)), at, float64(requests))
	}
}

func (c *rateCounter) addRequest(r *Request) {
	if c.moment.IsOpen() {
		return
	}
	impact, hurt := r.impact(), float64(r.Count)
	if r.Slow {
		c.add(c.totals.Row("slow requests"), r.Start.UTC(), hurt)
		c.add(c.totals.Row("seconds of slow requests"), r.Start.UTC(), time.Duration(impact.Total).Seconds())
	}
	if r.Failed {
		c.add(c.totals.Row("failed requests"), r.Start.UTC(), hurt)
	}
	c.add(c.causes.Row("slow or failed, cause "+string(cmp.Or(r.Cause, none))), r.Start.UTC(), hurt)
	c.add(c.clients.Row("slow or failed, client "+r.ClientName()), r.Start.UTC(), hurt)
	c.add(c.servers.Row("slow or failed, server "+OrUnnamed(r.Server)), r.Start.UTC(), hurt)
}

func (c *rateCounter) result(r *Report, hasWholeAudit bool) *Comparison {
	if c.moment.IsOpen() {
		return nil
	}
	result := &Comparison{At: c.moment.Since, Rates: []*Rate{}, NewErrors: []ErrorPattern{}}
	before, after := r.timeWithLogs(result.At)
	if before == 0 || after == 0 {
		return result
	}
	result.Before = Millis(before)
	result.After = Millis(after)
	result.NewErrors = r.errorsSince(result.At)

	groups := []*tally.Table[Rate]{c.totals, c.causes, c.clients}
	if c.servers.Len() > 1 {
		groups = append(groups, c.servers)
	}
	if hasWholeAudit {
		groups = append(groups, c.audited, c.users)
	}
	for _, sums := range groups {
		changed := tally.New(2*namesKept, func(r *Rate) float64 { return math.Abs(r.After - r.Before) })
		sums.Sorted(func(sum *Rate, name string) {
			*changed.Row(name) = Rate{name, sum.Before / before.Minutes(), sum.After / after.Minutes()}
		})
		rates := changed.Sorted(nameless)
		shown := min(len(rates), max(r.options.fewRows(), c.totals.Len()))
		result.Rates = append(result.Rates, rates[:shown]...)
		r.noteLeftOut("comparison.rates", len(rates)-shown)
	}
	return result
}

// timeWithLogs returns how much of the window has logs, on each side of a moment.
func (r *Report) timeWithLogs(at time.Time) (before, after time.Duration) {
	activity, window := &r.input.activity, r.options.Scope.Window
	var spans []diagnose.Span
	for key := range activity.impacts {
		spans = append(spans, observe.AtTime(key.start).Extended(0, activity.width+longestQuiet))
	}
	asked := observe.FromTo(window.Since, window.Until)
	within := func(part diagnose.Span, from, to observe.Moment) time.Duration {
		end := part.End.Add(-longestQuiet)
		return max(min(end, to, cmp.Or(asked.End, end)).Sub(max(part.Start, from, asked.Start)), 0)
	}
	for _, part := range observe.NewCover(spans).Parts() {
		before += within(part, r.input.span.Start, observe.MomentOf(at))
		after += within(part, observe.MomentOf(at), r.input.span.End)
	}
	return before, after
}

func (r *Report) errorsSince(at time.Time) []ErrorPattern {
	all := append([]ErrorPattern{}, r.UnrecognisedErrors...)
	for _, l := range r.ErrorLines {
		known := diagnose.ErrorPattern{Pattern: l.Kind + " " + l.Subject, Count: l.Count, Span: l.Span, Role: l.role, Example: l.Example}
		all = append(all, ErrorPattern{ErrorPattern: known})
	}
	return only(all, func(p ErrorPattern) bool { return !p.Start.Before(observe.MomentOf(at)) })
}
