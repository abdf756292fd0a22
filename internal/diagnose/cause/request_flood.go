package cause

import (
	"fmt"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// RequestFlood is one client that makes far more requests than it did, and than all others do.
const RequestFlood Name = "request_flood"

var _ = register(&Cause{
	Name:     RequestFlood,
	Meaning:  "One client flooded the API server",
	Evidence: "One client's rate rises far above its own and above all others' together",
	Next:     "Read that client's log for a loop, and scale it down or roll it back.",
	Advise: func(c Case) string {
		if len(c.Suspects) == 0 || flowSchemaFor(c.Suspects[0].User) == "" {
			return ""
		}
		return "Read that client's log for a loop, and scale it down or roll it back. A FlowSchema can hold it back meanwhile.\n" + flowSchemaFor(c.Suspects[0].User)
	},
	NeedsPeers: true,
	Matter:     wholeSubject,
	SetOffBy:   load,

	Finds:    findFloods,
	Suspects: func(_ *Scene, findings []*Finding) []Suspect { return findings[len(findings)-1].Suspects },
})

func findFloods(s *Scene, _ []*Finding) (found []*Finding) {
	// A flood may lie across the start of a step, or across its end.
	for first := observe.StepOf(s.Now.Start) - 1; first < observe.StepOf(s.Now.End); first++ {
		if l, total := busiest(s, first); l != nil {
			if f := floodOf(s, l, total, first); f != nil {
				found = append(found, f)
			}
		}
	}
	return found
}

// busiest returns the client that was served more than all others together in two steps, if it was served much.
func busiest(s *Scene, first int64) (load *observe.Load, total int) {
	loads, total := s.Plane.LargeLoads(first, first+1, limit.Most, func(l *observe.Load) int { return l.Served })
	for _, l := range loads {
		if 2*l.Served > total && float64(l.Served) >= limit.FloodRate*(2*limit.Step).Seconds() {
			return l, total
		}
	}
	return nil, total
}

func floodOf(s *Scene, l *observe.Load, total int, first int64) *Finding {
	kind := loopOf(l)
	// Kubernetes' own controllers burst in every rollout.
	if l.IsKubernetes() && (kind == "" || 2*l.ShortWatches > l.Served || 2*l.Lists > l.Served) {
		return nil
	}
	const stepsBefore = int64(limit.HarmWindow / limit.Step)
	var before, steps int
	for step := max(first-1-stepsBefore, observe.StepOf(s.Plane.First)+1); step < first-1; step++ {
		before += s.Plane.LoadOf(l.Client, step).Served
		steps++
	}
	rate := float64(l.Served) / (2 * limit.Step).Seconds()
	rateBefore := float64(before) / float64(max(steps, 1)) / limit.Step.Seconds()
	isOpen := s.IsOpen(RequestFlood, l.Name())
	if !isOpen && (steps == 0 || rate < limit.Surge*rateBefore) {
		return nil
	}
	why := fmt.Sprintf("made %.0f requests a second, which is %.0f%% of all", rate, 100*float64(l.Served)/float64(total))
	if rate >= limit.Surge*rateBefore {
		why += fmt.Sprintf(", against %.1f a second before", rateBefore)
	}
	if kind != "" {
		why += "; " + kind
	}
	c := claim(Compared, l.Name(), "One client %s.", why)
	// A loop that has gone on for a minute will not end by itself.
	if kind != "" && rateBefore >= limit.FloodRate && isOpen && s.Plane.LoadOf(l.Client, first-stepsBefore).Served >= l.Served/4 {
		c.Severity = Degraded
	}
	c.Weight = l.Served
	var span observe.Span
	for _, step := range []int64{first, first + 1} {
		for second, count := range s.Plane.LoadOf(l.Client, step).BySecond {
			if start := observe.SpanOfStep(step).Start.Add(time.Duration(second) * time.Second); float64(count) >= rate/2 {
				span = span.Join(observe.Span{Start: start, End: start.Add(time.Second)})
			}
		}
	}
	return &Finding{Claim: c, Span: span, Suspects: []Suspect{{Client: l.Client, Why: why, Weight: l.Served}}}
}

// loopOf says what a client kept repeating, or returns "" for varied work such as an install.
func loopOf(l *observe.Load) string {
	switch {
	case 2*l.Lead > l.Served:
		return "most were for one object, " + l.Object
	case 2*l.ShortWatches > l.Served:
		return "most were watches that ended at once"
	case 2*l.Lists > l.Served:
		return "most were lists"
	}
	return ""
}
