package observe

import (
	"iter"
	"net/http"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// This file reads the summaries and samples of a lean audit log, and says which records those cannot stand for.

// NeedsWhole reports whether a lean log keeps the last audit record of a request: the diagnosis takes more than
// counts from it, or it says who deleted something. It reaches a store before the summary of its minute,
// so it must not pass for proof that the healthy requests around it have arrived.
func NeedsWhole(ev *event.Event) bool {
	r := ev.Request
	if r.Verb == "DELETE" && r.Status < http.StatusMultipleChoices {
		if r.Resource == "nodes" || !(Client{Component: r.Component, User: r.User}).IsKubernetes() {
			return true
		}
	}
	return isNotable(ev) || IsChange(ev)
}

// IsChange reports whether an audit record is of a write that can set off an incident.
func IsChange(ev *event.Event) bool {
	if r := ev.Request; IsWrite(r.Verb) && r.Status < http.StatusMultipleChoices {
		return new(words).readWrite(r)
	}
	return false
}

// IsHeartbeat reports whether a request renewed the lease of a node.
func IsHeartbeat(r *parser.Request) bool {
	return r.Resource == "leases" && r.Namespace == "kube-node-lease" && r.Verb == "PUT" && r.Status < http.StatusBadRequest
}

// IsBriefWatch reports whether a watch ended so soon that it is load, as a list is.
func IsBriefWatch(r *parser.Request) bool { return r.Verb == "WATCH" && r.Duration < limit.StallGap }

// StepsOfSummary yields the steps from the start of a summary to its last record.
func StepsOfSummary(ev *event.Event) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		start := MomentOf(ev.Summary.Start)
		last := StepOf(min(MomentOf(ev.Time), start.Add(event.SummaryLength-1)))
		for step := StepOf(start); step <= last && yield(step); {
			step++
		}
	}
}

// AddSummary puts what a summary shows of one step into a batch, as its records would have.
func (o *Observer) AddSummary(b *Batch, ev *event.Event, step int64) {
	o.Seen.Audit = true
	w := *o.witnessOf(ev)
	w.Role = APIServer
	part := &Activity{Witness: w, IsAudit: true, Step: step}
	inStep := summaryOfStep{ev.Summary, SpanOfStep(step)}
	inStep.noteLife(part)
	inStep.noteHeartbeats(part, o.names)
	for i := range ev.Summary.Calls {
		if l := inStep.loadOf(&ev.Summary.Calls[i], o.names); l != nil {
			part.Loads = append(part.Loads, l)
		}
	}
	if part.End.IsZero() && len(part.Loads) > 0 { // the summary of a heavy call has no ticks
		part.Span = part.Loads[0].Span
	}
	if part.End.IsZero() {
		return // the log was silent
	}
	b.addActivity(part)
}

func (b *Batch) addActivity(part *Activity) {
	a := b.activityOf(&part.Witness, part.IsAudit, part.Step)
	a.add(part)
	b.noteGrowth(a)
}

// A summaryOfStep is the part of a summary that lies in one step.
type summaryOfStep struct {
	*event.Summary
	step Span
}

// timeOf returns the time at an offset from the summary's start, and whether that is in the step.
func (s summaryOfStep) timeOf(offset time.Duration) (at Moment, isInStep bool) {
	at = MomentOf(s.Start.Add(offset))
	return at, !at.Before(s.step.Start) && at.Before(s.step.End)
}

func (s summaryOfStep) ticks(encoded string) iter.Seq[Moment] {
	return func(yield func(Moment) bool) {
		for offset := range event.TicksIn(encoded) {
			if at, isInStep := s.timeOf(offset); isInStep && !yield(at) {
				return
			}
		}
	}
}

func (s summaryOfStep) noteLife(a *Activity) {
	for at := range s.ticks(s.Alive) {
		a.Span = a.Join(At(at))
		a.Alive.Set(TickOf(at))
	}
	for at := range s.ticks(s.Quick) {
		a.Quick.Set(TickOf(at))
	}
	for second, count := range s.PerSecond {
		if at, isInStep := s.timeOf(time.Duration(second) * time.Second); isInStep {
			a.Audited[max(at.Unix(), 0)%secondsPerStep] += plausible(count)
			a.Healthy += plausible(count)
		}
	}
}

func (s summaryOfStep) noteHeartbeats(a *Activity, names names) {
	for _, beats := range s.Heartbeats[:min(len(s.Heartbeats), maxHeartbeats)] {
		for _, millis := range beats.At {
			at, isInStep := s.timeOf(time.Duration(millis) * time.Millisecond)
			if !isInStep {
				continue
			}
			if a.Heartbeats == nil {
				a.Heartbeats = make(map[string]Moment)
			}
			a.Heartbeats[names.keep(beats.Node)] = at
		}
	}
}

// loadOf returns nil unless one client made some of a call's requests in the step.
func (s summaryOfStep) loadOf(c *event.Call, names names) *Load {
	if c.Rest || c.Stream == event.StreamOpen || len(c.Counts) == 0 {
		return nil
	}
	var span Span
	var bySecond [secondsPerStep]int
	requests := 0
	for second := range bySecond {
		start := s.step.Start.Add(time.Duration(second) * time.Second)
		if count := requestsIn(c, start.Sub(MomentOf(s.Start))); count > 0 {
			span = span.Join(At(start.Add(time.Second / 2)))
			bySecond[second] = count
			requests += count
		}
	}
	if requests == 0 {
		return nil
	}
	l := servedLoad(c.Verb, requests)
	l.Client = Client{Component: names.keep(c.Component), User: names.keep(c.User)}
	l.Span = span
	l.BySecond = bySecond
	l.Object = names.keep(c.Name)
	l.Lead = int(float64(requests) * float64(plausible(c.Lead)) / float64(max(c.Requests, c.Lead, 1)))
	return l
}

// requestsIn returns a call's requests in the second at an offset. Those of a longer part are spread evenly over it.
func requestsIn(c *event.Call, offset time.Duration) int {
	const seconds = int(event.SummaryLength / time.Second)
	second, length := int(offset/time.Second), max(seconds/len(c.Counts), 1)
	if second < 0 || second/length >= len(c.Counts) {
		return 0
	}
	count, inPart := plausible(c.Counts[second/length]), second%length
	before := func(inPart int) int { return (count*inPart + length/2) / length }
	return before(inPart+1) - before(inPart)
}

func servedLoad(verb string, requests int) *Load {
	l := &Load{Requests: requests, Served: requests}
	switch {
	case verb == "LIST":
		l.Lists = requests
	case verb == "WATCH":
		l.ShortWatches = requests
	case verb == "DELETE":
		l.Deletes = requests
		l.Writes = requests
	case IsWrite(verb):
		l.Writes = requests
	}
	return l
}

// addRestOfSample counts the traffic of the records that a sample stands for besides itself.
func (o *Observer) addRestOfSample(b *Batch, a *Activity, ev *event.Event, span Span) {
	if !ev.EndsRequest() {
		return
	}
	others := plausible(ev.Count) - 1
	one := &Activity{Witness: a.Witness, IsAudit: true, Step: a.Step}
	o.noteActivity(one, ev, span)
	one.close()
	one.Healthy *= others
	for second := range one.Audited {
		one.Audited[second] *= others
	}
	for _, l := range one.Loads {
		for _, count := range []*int{&l.Requests, &l.Served, &l.Writes, &l.Deletes, &l.Lists, &l.ShortWatches, &l.Lead} {
			*count *= others
		}
		for second := range l.BySecond {
			l.BySecond[second] *= others
		}
	}
	b.addActivity(one)
}

// plausible keeps a count from a damaged event from making sums negative.
func plausible(count int) int { return min(max(count, 0), 10_000_000) }
