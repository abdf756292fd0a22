package diagnose

import (
	"maps"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// A census tells news from more of the same. A category of observation is news if it is rare, if it comes
// after a pause or much more often than before, and if it is frequent and stops.
type census struct {
	rates map[category]*rate
	// first and latest are the steps that it has counted without a gap.
	first, latest int64
}

// A category is what two records, or two lines, have in common if the second is more of the same.
type category struct {
	server        string
	kind, subject string // of a line, or of a request's error
	class         string // where a request's time went, or a line's reason
	status        int
	failed        bool
}

// A rate is how many of a category come in a step.
type rate struct {
	// now is for the step that is being counted, and usual for about the last limit.LookBack.
	now, usual float64
	// excess adds up by how many the latest steps have passed a surge. Calmer ones take from it.
	excess float64
	// unseen is for how many steps none has come.
	unseen int64
}

// count takes the next step, and reports whether it has news.
func (c *census) count(b *observe.Batch) (hasNews bool) {
	if b.Step != c.latest+1 { // the engine passes over a time without logs
		*c = census{rates: make(map[category]*rate), first: b.Step}
	}
	c.latest = b.Step
	for _, r := range b.Records {
		c.add(category{r.Server, r.Signal.Kind, r.Webhook, r.Cause.Class, r.Request.Status, r.Failed}, 1+r.Others)
	}
	for _, s := range b.Signs {
		c.add(category{server: s.Server, kind: s.Kind, subject: s.Subject, class: s.Reason}, s.Count)
	}
	for _, a := range b.Activities {
		if a.Healthy > 0 { // a flood has no other requests, and a frozen server has none
			c.add(category{server: a.Server}, a.Healthy)
		}
	}
	maps.DeleteFunc(c.rates, func(_ category, r *rate) bool {
		hasNews = r.isNews() || hasNews
		r.endStep(min(1+c.latest-c.first, stepsBack))
		return r.unseen > stepsBack
	})
	return hasNews
}

func (c *census) add(of category, count int) {
	r := c.rates[of]
	if r == nil {
		r = new(rate)
		c.rates[of] = r
	}
	r.now += float64(count)
}

// isNews judges the step that is being counted.
func (r *rate) isNews() bool {
	// These are counts in a step. At the second, a step has none by chance less than once a day.
	const rare, frequent = 0.5, 10
	r.excess = max(r.excess+r.now-limit.Surge*r.usual, 0)
	if r.excess >= limit.Failures {
		r.excess = 0
		return true
	}
	if r.now == 0 {
		return r.usual >= frequent
	}
	return r.usual < rare || r.unseen >= stepsLasting
}

// endStep makes the step one of those that the usual rate is the mean of.
func (r *rate) endStep(steps int64) {
	r.unseen++
	if r.now > 0 {
		r.unseen = 0
	}
	r.usual += (r.now - r.usual) / float64(steps)
	r.now = 0
}
