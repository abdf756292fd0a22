package report

import (
	"cmp"
	"math"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// A Comparison sets the time before a moment beside the time after it.
type Comparison struct {
	At     time.Time `json:"at"`
	Before Millis    `json:"before_ms"`
	After  Millis    `json:"after_ms"`
	// Rates is empty if the logs do not reach to both sides of the moment.
	Rates []*Rate `json:"rates"`
}

// A Rate is how much of something there was in a minute.
type Rate struct {
	Name   string  `json:"name"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

func (r *Report) compare() *Comparison {
	if r.options.Compare.IsOpen() {
		return nil
	}
	// A quiet minute counts too, so this is all of the window that the logs reach.
	span, w := r.everything, r.options.Scope.Window
	if w.Since.After(span.Start) {
		span.Start = w.Since
	}
	if !w.Until.IsZero() && w.Until.Before(span.End) {
		span.End = w.Until
	}
	at := r.options.Compare.LatestBy(span.End).Since
	c := &Comparison{At: at, Rates: []*Rate{}}
	if !span.Start.Before(at) || !at.Before(span.End) {
		return c
	}
	c.Before = Millis(at.Sub(span.Start))
	c.After = Millis(span.End.Sub(at))

	totals, causes, servers, clients, load := sheet[Rate]{}, sheet[Rate]{}, sheet[Rate]{}, sheet[Rate]{}, sheet[Rate]{}
	for _, request := range r.diagnosis.Requests {
		var impact diagnose.Impact
		impact.Add(request)
		c.add(totals, "slow requests", request.Start, float64(impact.Slow))
		c.add(totals, "seconds of slow requests", request.Start, impact.Time.Seconds())
		c.add(totals, "failed requests", request.Start, float64(impact.Failed))
		if request.Internal {
			continue
		}
		hurt := float64(request.Weight.Count)
		c.add(causes, "slow or failed, cause "+string(cmp.Or(causeOf(request), "none")), request.Start, hurt)
		c.add(clients, "slow or failed, client "+clientOf(request), request.Start, hurt)
		if len(r.Servers) > 1 {
			c.add(servers, "slow or failed, server "+serverName(request.Server), request.Start, hurt)
		}
	}
	for _, t := range r.diagnosis.Traffic {
		c.add(totals, "all requests", t.Start, float64(t.Requests))
	}
	for _, call := range r.diagnosis.Calls {
		c.add(load, "all requests, user "+cmp.Or(call.User, "(none)"), call.End, float64(call.Count))
	}

	c.Rates = totals.sorted(func(*Rate) float64 { return 0 })
	for _, rates := range []sheet[Rate]{causes, servers, clients, load} {
		changed := rates.sorted(func(r *Rate) float64 { return math.Abs(r.After - r.Before) })
		shown := min(len(changed), r.fewRows())
		c.Rates = append(c.Rates, changed[:shown]...)
		if shown < len(changed) {
			r.LeftOut["comparison.rates"] += len(changed) - shown
		}
	}
	return c
}

func (c *Comparison) add(rates sheet[Rate], name string, at time.Time, amount float64) {
	rate := rates.row(name)
	rate.Name = name
	if at.Before(c.At) {
		rate.Before += amount / time.Duration(c.Before).Minutes()
	} else {
		rate.After += amount / time.Duration(c.After).Minutes()
	}
}
