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
	// It has counted every step from first to latest.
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
	// excess adds up how many more than limit.Surge times the usual have come. A step with fewer lowers it.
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
		if a.Healthy > 0 { // a flood shows as a surge of them, and a frozen server as their stop
			c.add(category{server: a.Server}, a.Healthy)
		}
	}
	maps.DeleteFunc(c.rates, func(_ category, r *rate) bool {
		r.excess = max(r.excess+r.now-limit.Surge*r.usual, 0)
		hasNews = hasNews || r.isNews()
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
	// Both are counts in a step. A frequent category misses a step by chance less than once a day.
	const rare, frequent = 0.5, 10
	if r.hasSurged() {
		return true
	}
	if r.now == 0 {
		return r.usual >= frequent
	}
	return r.usual < rare || r.unseen >= stepsLasting
}

func (r *rate) hasSurged() bool { return r.excess >= limit.Failures }

// endStep adds the step to the usual rate, which is a mean over so many steps.
func (r *rate) endStep(steps int64) {
	if r.hasSurged() {
		r.excess = 0
	}
	r.unseen++
	if r.now > 0 {
		r.unseen = 0
	}
	r.usual += (r.now - r.usual) / float64(steps)
	r.now = 0
}
