package diagnose

import (
	"maps"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

const stepsBack = int64(limit.LookBack / limit.Step)

// A census tells news from more of the same. A sort of observation is news when it comes and
// is rare, when it comes much more often than before, and when it stops and is frequent.
type census struct {
	rates map[sort]*rate
	steps int64 // counted so far
}

// A sort is what two records, or two lines, have in common if the second is more of the same.
type sort struct {
	server        string
	kind, subject string // of a line, or of a request's error
	class         string // where a request's time went, or a line's reason
	status        int
	failed        bool
}

// A rate is how many of a sort come in a step.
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
	for _, r := range b.Records {
		c.add(sort{r.Server, r.Signal.Kind, r.Webhook, r.Cause.Class, r.Request.Status, r.Failed}, 1+r.Others)
	}
	for _, s := range b.Signs {
		c.add(sort{server: s.Server, kind: s.Kind, subject: s.Subject, class: s.Reason}, s.Count)
	}
	for _, a := range b.Activities {
		if a.Healthy > 0 { // a flood has no other requests, and a frozen server has none
			c.add(sort{server: a.Server}, a.Healthy)
		}
	}
	c.steps++
	maps.DeleteFunc(c.rates, func(_ sort, r *rate) bool {
		hasNews = r.isNews() || hasNews
		r.endStep(min(c.steps, stepsBack))
		return r.unseen > stepsBack
	})
	return hasNews
}

func (c *census) add(of sort, count int) {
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
	return r.usual < rare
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
