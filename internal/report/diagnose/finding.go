package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// A finding is a request or a sign, with its cause. The other of the two is nil.
type finding struct {
	Span
	verdict
	server  string
	request *Request
	sign    *sign
}

// What a failure and a line weigh in an incident's harm, as if they were time spent waiting.
const (
	harmOfFailure      = 5 * time.Second
	harmOfLine         = time.Second
	harmOfHarmlessLine = 100 * time.Millisecond
	harmOfLostLease    = time.Minute
)

// harm is in seconds.
func (f *finding) harm() float64 {
	switch r := f.request; {
	case r == nil && f.sign.harmless:
		return harmOfHarmlessLine.Seconds() * float64(f.sign.count)
	case r == nil:
		return harmOfLine.Seconds() * float64(f.sign.count)
	case r.Internal:
		return r.Weight.Time.Seconds() / 4 // no client is known to have waited, or its request counts too
	case r.Failed:
		return r.Weight.Time.Seconds() + harmOfFailure.Seconds()*float64(r.Weight.Count)
	default:
		return r.Weight.Time.Seconds()
	}
}

func (f *finding) isError() bool { return f.request == nil || f.request.Failed }

func (f *finding) entry() *Entry {
	if f.request == nil {
		return &f.sign.Entry
	}
	return &f.request.Sightings[0].Entry
}

func (f *finding) compare(other *finding) int {
	if order := f.Span.compare(other.Span); order != 0 {
		return order
	}
	return f.entry().Compare(other.entry())
}

// findings judges the requests, and returns those that are trouble with the telling signs, in order of their starts.
func (sc *scene) findings() (found []*finding) {
	suspect := only(sc.requests, mayBeTrouble)
	for _, r := range suspect {
		r.verdict = sc.judge(r)
	}
	around, starting := newNeighbours(sc), timesAround(sc.signs, startUp, 0, startUpTime)
	for _, r := range suspect {
		v := around.reconsider(r)
		// A refused token or eviction, or a failed health check, is an everyday answer.
		everyday := r.Status < 500 || r.Resource == "" || r.LongRunning()
		// A new server fills its caches with one long read of each resource.
		warmingUp := r.Internal && starting[r.Server].touches(r.Span)
		if v.cause != "" || !warmingUp && (r.Slow || r.TimedOut || !everyday) {
			v.cause = cmp.Or(v.cause, Unknown)
			found = append(found, &finding{Span: r.Span, verdict: v, server: r.Server, request: r})
		}
	}
	for _, s := range sc.signs {
		if s.force == telling {
			found = append(found, &finding{Span: s.Span, verdict: verdict{s.cause, s.subject, s.cause != Unknown}, server: s.Server, sign: s})
		}
	}
	slices.SortFunc(found, (*finding).compare)
	return found
}

// A Line is a line that tells of trouble.
type Line struct {
	Entry
	Subject string
	// Count is how many lines it stands for.
	Count int
	Cause Cause
	// Incident is the one that it is part of, or nil.
	Incident *Incident
	// OfStore says that etcd or kine logged it.
	OfStore bool
	// LostLease names the lease that its holder says it has lost.
	LostLease string
	// Policy and Reason are those of a failed admission webhook.
	Policy, Reason string
}

func linesOf(findings []*finding, incidents []*Incident) (lines []Line) {
	owners := make(map[*sign]*Incident)
	for _, inc := range incidents {
		for _, f := range inc.findings {
			owners[f.sign] = inc
		}
	}
	for _, f := range findings {
		if s := f.sign; s != nil {
			lines = append(lines, Line{
				Entry: s.Entry, Subject: f.subject, Count: s.count, Cause: f.cause, Incident: owners[s],
				OfStore: s.ofStore, LostLease: s.lostLease, Policy: s.policy, Reason: s.reason,
			})
		}
	}
	return lines
}

// mayBeTrouble leaves out short blocks, streams, and the traces of other programs.
func mayBeTrouble(r *Request) bool {
	if !r.Internal {
		return r.Failed || r.Duration() >= parser.SlowAfter
	}
	ofAPIServer := isStorageBlock(r.Trace) || causeOfClass[r.Class] != "" || r.Class == parser.ClassEtcd
	return r.Slow && ofAPIServer
}

// startUpTime is how long a new server takes to settle.
const startUpTime = time.Minute

// timesAround returns, for each server, the time around its signs of one force.
func timesAround(signs []*sign, f force, before, after time.Duration) map[string]*cover {
	spans := make(map[string][]Span)
	for _, s := range only(signs, func(s *sign) bool { return s.force == f }) {
		spans[s.Server] = append(spans[s.Server], Span{s.End.Add(-before), s.End.Add(after)})
	}
	return covers(spans)
}

// weighSigns decides which of the signs that healthy logs have too are telling. It changes them.
func weighSigns(signs []*sign) {
	const lasting = 30 * time.Second
	starting, dying := timesAround(signs, startUp, 0, startUpTime), timesAround(signs, fatal, lasting, 0)

	type trouble struct {
		cause         Cause
		server, state string
	}
	doubtful := only(signs, func(s *sign) bool { return s.force == tellingIfLasting })
	for key, alike := range groupBy(doubtful, func(s *sign) trouble { return trouble{s.cause, s.Server, s.state} }) {
		for _, run := range chains(alike, func(s *sign) Span { return s.Span }, burstGap, 0) {
			span := run[0].Join(run[len(run)-1].Span)
			if span.Duration() >= lasting && starting[key.server].share(span) < 1 || dying[key.server].touches(span) {
				for _, s := range run {
					s.force = telling
				}
			}
		}
	}
	// Until a new server has its Services' endpoints, it reaches no aggregated API.
	for _, s := range signs {
		if s.cause == AggregatedAPI && starting[s.Server].touches(s.Span) {
			s.force = supporting
		}
	}
}

// chains cuts items, which are in order of their starts, wherever there is a gap. Unless maxLength is 0, it also cuts a chain that long.
func chains[Item any](items []Item, spanOf func(Item) Span, gap, maxLength time.Duration) (runs [][]Item) {
	var run Span
	first := 0
	for i, item := range items {
		next := spanOf(item)
		if i > 0 && (next.Start.Sub(run.End) > gap || maxLength > 0 && next.Start.Sub(run.Start) > maxLength) {
			runs = append(runs, items[first:i])
			first, run = i, Span{}
		}
		run = run.Join(next)
	}
	if first < len(items) {
		runs = append(runs, items[first:])
	}
	return runs
}

func spanOfFinding(f *finding) Span { return f.Span }

func spanOfAll(findings []*finding) (all Span) {
	for _, f := range findings {
		all = all.Join(f.Span)
	}
	return all
}

func harmOfAll(findings []*finding) (harm float64) {
	for _, f := range findings {
		harm += f.harm()
	}
	return harm
}
