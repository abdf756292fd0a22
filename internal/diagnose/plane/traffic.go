package plane

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// traffic is what the API servers did in the recent steps.
type traffic struct {
	pulses map[string]map[int64]*pulse                // by machine and step
	loads  map[int64]map[observe.Client]*observe.Load // by step
	// listedLoads has the same loads, in a form that is quicker to add up.
	listedLoads map[int64][]*observe.Load
	// firstServed is when each user was first seen to be allowed.
	firstServed map[string]observe.Moment
	// auditMachines is the machine of each audit log.
	auditMachines map[string]string
}

// A pulse is one step of one machine's API server.
type pulse struct {
	alive, quick observe.Ticks
	audited      [limit.Step / time.Second]int
	healthy      int
}

func newTraffic() traffic {
	return traffic{
		pulses: map[string]map[int64]*pulse{}, loads: map[int64]map[observe.Client]*observe.Load{}, listedLoads: map[int64][]*observe.Load{},
		firstServed: map[string]observe.Moment{}, auditMachines: map[string]string{},
	}
}

func (t *traffic) pulseOf(machine string, step int64) *pulse {
	steps := t.pulses[machine]
	if steps == nil {
		steps = make(map[int64]*pulse)
		t.pulses[machine] = steps
	}
	if steps[step] == nil {
		steps[step] = new(pulse)
	}
	return steps[step]
}

// pulsesOf returns the pulses of each name that a machine's logs go by. An audit log is often saved under another.
func (p *Plane) pulsesOf(machine string) []map[int64]*pulse {
	logs := []map[int64]*pulse{p.pulses[machine]}
	for audit, server := range p.serverOfAudit {
		if server == machine && audit != machine && !p.sharedAudit[audit] {
			logs = append(logs, p.pulses[audit])
		}
	}
	return logs
}

func (t *traffic) noteTraffic(a *observe.Activity) {
	if !a.Role.MayServe() {
		return
	}
	if a.IsAudit {
		t.auditMachines[a.Server] = a.Machine
	}
	p := t.pulseOf(a.Machine, a.Step)
	p.alive.Add(&a.Alive)
	p.quick.Add(&a.Quick)
	p.healthy += a.Healthy
	for second, count := range a.Audited {
		p.audited[second] += count
	}
	for tick := range a.Earlier {
		t.pulseOf(a.Machine, tick/observe.TicksPerStep).alive.Set(tick)
	}
	for _, l := range a.Loads {
		t.noteLoad(a.Step, l)
	}
}

func (t *traffic) noteLoad(step int64, l *observe.Load) {
	const mostClients, mostUsers = 300, 5000
	if _, known := t.firstServed[l.User]; !known && l.Served > 0 {
		if len(t.firstServed) >= mostUsers {
			clear(t.firstServed)
		}
		t.firstServed[l.User] = l.End
	}
	if t.loads[step] == nil {
		t.loads[step] = make(map[observe.Client]*observe.Load)
	}
	switch known := t.loads[step][l.Client]; {
	case known != nil:
		known.Add(l)
	case len(t.loads[step]) < mostClients || l.Requests >= limit.FewestForSuspect:
		t.loads[step][l.Client] = l
		t.listedLoads[step] = append(t.listedLoads[step], l)
	}
}

func (t *traffic) forgetTraffic(old observe.Moment) {
	oldest := observe.StepOf(old)
	maps.DeleteFunc(t.pulses, func(_ string, steps map[int64]*pulse) bool {
		maps.DeleteFunc(steps, func(step int64, _ *pulse) bool { return step < oldest })
		return len(steps) == 0
	})
	maps.DeleteFunc(t.loads, func(step int64, _ map[observe.Client]*observe.Load) bool { return step < oldest })
	maps.DeleteFunc(t.listedLoads, func(step int64, _ []*observe.Load) bool { return step < oldest })
}

// Loads returns what each client asked of all servers, from one step to another. The busiest comes first.
func (t *traffic) Loads(first, last int64) []*observe.Load {
	sums := make(map[observe.Client]*observe.Load)
	for step := first; step <= last; step++ {
		for client, l := range t.loads[step] {
			if sums[client] == nil {
				sums[client] = &observe.Load{Client: client}
			}
			sums[client].Add(l)
		}
	}
	return slices.SortedFunc(maps.Values(sums), busiestFirst)
}

func busiestFirst(a, b *observe.Load) int {
	return cmp.Or(cmp.Compare(b.Requests, a.Requests), a.Compare(b.Client))
}

// TotalLoad adds up a measure of all clients' loads, from one step to another.
func (t *traffic) TotalLoad(first, last int64, measure func(*observe.Load) int) (total int) {
	for step := first; step <= last; step++ {
		for _, l := range t.listedLoads[step] {
			total += measure(l)
		}
	}
	return total
}

// LargeLoads returns those of Loads that have at least a share of the total by some measure, and that total.
func (t *traffic) LargeLoads(first, last int64, share float64, measure func(*observe.Load) int) (large []*observe.Load, total int) {
	hasShare := func(l *observe.Load, of int) bool { return of > 0 && float64(measure(l))/float64(of) >= share }
	// A client that has the share of all steps has it of at least one, so the others need not be added up.
	for step := first; step <= last; step++ {
		ofStep := t.TotalLoad(step, step, measure)
		total += ofStep
		for _, l := range t.listedLoads[step] {
			if hasShare(l, ofStep) && !slices.ContainsFunc(large, func(known *observe.Load) bool { return known.Client == l.Client }) {
				large = append(large, t.LoadBetween(l.Client, first, last))
			}
		}
	}
	large = slices.DeleteFunc(large, func(l *observe.Load) bool { return !hasShare(l, total) })
	slices.SortFunc(large, busiestFirst)
	return large, total
}

// LoadBetween returns what one client asked of all servers, from one step to another.
func (t *traffic) LoadBetween(client observe.Client, first, last int64) *observe.Load {
	sum := &observe.Load{Client: client}
	for step := first; step <= last; step++ {
		if l := t.loads[step][client]; l != nil {
			sum.Add(l)
		}
	}
	return sum
}

// LoadOf returns what one client asked of all servers in one step.
func (t *traffic) LoadOf(client observe.Client, step int64) observe.Load {
	if l := t.loads[step][client]; l != nil {
		return *l
	}
	return observe.Load{Client: client}
}

// WasServedBefore reports whether a request of a user was allowed before a time.
func (t *traffic) WasServedBefore(user string, at observe.Moment) bool {
	first, known := t.firstServed[user]
	return known && first.Before(at)
}

// Audited counts the requests that the server on a machine ended in the seconds of a span.
func (p *Plane) Audited(machine string, s observe.Span) (count int) {
	first := max(s.Start.Unix(), s.End.Add(-2*limit.LookBack).Unix(), 0)
	for _, log := range p.pulsesOf(machine) {
		for second := first; second <= s.End.Unix(); second++ {
			if found := log[second/int64(limit.Step/time.Second)]; found != nil {
				count += found.audited[second%int64(len(found.audited))]
			}
		}
	}
	return count
}

// HasHealthy reports whether a machine's audit log has a healthy request in the steps of a span.
// One that has none was thinned, or its healthy records are still on their way, or its server served nobody.
func (p *Plane) HasHealthy(machine string, s observe.Span) bool {
	last := observe.StepOf(s.End)
	first := max(observe.StepOf(s.Start), last-2*int64(limit.LookBack/limit.Step))
	for _, log := range p.pulsesOf(machine) {
		for step := last; step >= first; step-- {
			if found := log[step]; found != nil && found.healthy > 0 {
				return true
			}
		}
	}
	return false
}

// HasQuick reports whether the server on a machine has lately ended any quick request. A log without audit records seldom shows one.
func (p *Plane) HasQuick(machine string) bool {
	for _, log := range p.pulsesOf(machine) {
		for _, found := range log {
			if found.quick != (observe.Ticks{}) {
				return true
			}
		}
	}
	return false
}

// A Reading is the signs of life of one server in a span.
type Reading struct {
	// Beats counts the ticks that had one.
	Beats int
	// Silence is the longest time without any. It may begin or end with the span.
	Silence observe.Span
}

// Alive reads the moments at which the server on a machine logged a line, or a request arrived or ended.
func (p *Plane) Alive(machine string, s observe.Span) Reading {
	return p.read(machine, s, func(found *pulse) *observe.Ticks { return &found.alive })
}

// Quick reads the moments at which the server on a machine ended a quick and healthy request.
func (p *Plane) Quick(machine string, s observe.Span) Reading {
	return p.read(machine, s, func(found *pulse) *observe.Ticks { return &found.quick })
}

func (p *Plane) read(machine string, s observe.Span, ticksOf func(*pulse) *observe.Ticks) (r Reading) {
	s = observe.EndingAt(s.End, min(s.Duration(), limit.LookBack))
	first, last := observe.TickOf(s.Start), observe.TickOf(s.End)
	gaps := longestGap{first, first, first}
	logs := p.pulsesOf(machine)
	for step := first / observe.TicksPerStep; step <= last/observe.TicksPerStep; step++ {
		var ticks observe.Ticks
		for _, log := range logs {
			if found := log[step]; found != nil {
				ticks.Add(ticksOf(found))
			}
		}
		for from, to := range ticks.Runs(step, first, last) {
			r.Beats += int(1 + to - from)
			gaps.reach(from)
			gaps.reach(min(from+1, to)) // every later gap of the row is as short
			gaps.latest = to
		}
	}
	gaps.reach(last)
	r.Silence = observe.Span{Start: timeOfTick(gaps.from), End: timeOfTick(gaps.to)}
	return r
}

// A longestGap is found among ticks that come in order.
type longestGap struct{ from, to, latest int64 }

func (g *longestGap) reach(tick int64) {
	if tick-g.latest > g.to-g.from {
		g.from, g.to = g.latest, tick
	}
	g.latest = tick
}

func timeOfTick(tick int64) observe.Moment { return observe.Moment(tick * int64(limit.Tick)) }
