package request

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// Join makes one Request of the records of each. It returns them in order of their starts.
// hungUp has, for each machine, the moments at which its server logged that a client had gone.
func Join(records []*observe.Record, hungUp map[string]*observe.Cover) (requests []*Request) {
	if len(records) == 0 {
		return nil
	}
	var bySource [observe.SourceCount][]*observe.Record
	for _, r := range records {
		bySource[r.Source] = append(bySource[r.Source], r)
	}
	for _, alike := range bySource {
		slices.SortFunc(alike, func(a, b *observe.Record) int {
			if order := a.End.Compare(b.End); order != 0 {
				return order
			}
			return a.Entry.Compare(&b.Entry)
		})
	}
	for source := range observe.FromBlock {
		requests = joinSource(requests, bySource[source])
	}
	requests = append(requests, fold(requests, bySource[observe.FromBlock])...)
	for _, r := range requests {
		r.settleClass()
		r.excuseHangUp(hungUp)
	}
	slices.SortFunc(requests, Compare)
	return requests
}

func joinSource(requests []*Request, records []*observe.Record) []*Request {
	if len(records) == 0 {
		return requests
	}
	source := records[0].Source
	known := newIndex(requests, source)
	counted := countedByStep(requests)
	latest := make(map[string]*Request) // by machine
	for _, record := range records {
		if step := observe.StepOf(record.End); record.Surplus && counted[step] != nil {
			rests := addToCounted(counted[step], record)
			counted[step] = append(counted[step], rests...)
			requests = append(requests, rests...)
			continue
		}
		r := latest[record.Machine]
		// One timeout prints several such lines.
		repeats := source == observe.FromHandlerTimeout && r != nil && record.End.Sub(r.Records[len(r.Records)-1].End) < limit.SameMoment
		if !repeats {
			r = known.find(record)
		}
		if r != nil {
			r.add(record)
		} else {
			r = newRequest(record)
			requests = append(requests, r)
		}
		latest[record.Machine] = r
	}
	return requests
}

// excuseHangUp clears a request whose client left at once. The server logs that as it logs a timeout.
func (r *Request) excuseHangUp(hungUp map[string]*observe.Cover) {
	if !r.TimedOut || r.Slow || r.Audit != nil && r.Audit.Failed {
		return
	}
	if r.Audit != nil || hungUp[r.Machine].Touches(r.Widened(limit.SameMoment)) {
		r.Failed = false
		r.TimedOut = false
	}
}

// An index finds the request of a record. Each list is in order of ends.
type index struct {
	byID, byPath, byMachine map[string][]*Request
	all                     []*Request
}

// newIndex makes the lists that the records of one source are looked up in.
func newIndex(requests []*Request, source observe.Source) *index {
	x := &index{all: observe.Only(requests, func(r *Request) bool { return !r.Records[0].Surplus })}
	slices.SortStableFunc(x.all, func(a, b *Request) int { return a.End.Compare(b.End) })
	switch source {
	case observe.FromWebhook:
	case observe.FromHandlerTimeout:
		x.byMachine = observe.GroupBy(x.all, func(r *Request) string { return r.Machine })
	default:
		x.byID = observe.GroupBy(x.all, func(r *Request) string { return r.AuditID })
		x.byPath = observe.GroupBy(x.all, func(r *Request) string { return r.Records[0].Path() })
		delete(x.byID, "")
	}
	return x
}

// find goes by the audit id, and else by time within one server. A client may
// choose its ids, so of several requests with one id it takes the nearest.
func (x *index) find(record *observe.Record) *Request {
	lacksIt := func(r *Request) bool { return !r.has(record.Source) }
	// An audit log may go by another name than its server.
	mayBeHere := func(r *Request) bool { return r.Machine == record.Machine || r.Audit != nil && len(r.Records) == 1 }
	switch {
	case record.Surplus, len(x.all) == 0:
		return nil
	case record.Source == observe.FromHandlerTimeout:
		candidates := x.byMachine[record.Machine]
		timedOut := nearest(candidates, record.End, limit.SameMoment, func(r *Request) bool { return r.TimedOut })
		return cmp.Or(timedOut, nearest(candidates, record.End, limit.SameMoment, lacksIt))
	case record.Source == observe.FromWebhook:
		// The server waits for the request's other webhooks before it answers.
		return nearest(x.all, record.End, limit.LookAhead, func(r *Request) bool {
			return lacksIt(r) && r.Widened(limit.SameMoment).Holds(record.End) && mayBeHere(r) && r.mayHaveFailedAt(record.Signal)
		})
	}
	if r := nearest(x.byID[record.Request.AuditID], record.End, math.MaxInt64, lacksIt); r != nil {
		return r
	}
	within := limit.SameMoment
	if record.Source == observe.FromAbort || record.Source == observe.FromPostTimeout {
		within = time.Second // the handler, and so its trace, outlives the timeout
	}
	return nearest(x.byPath[record.Path()], record.End, within, func(r *Request) bool {
		return lacksIt(r) && (r.AuditID == "" || record.Request.AuditID == "") && mayBeHere(r)
	})
}

// mayHaveFailedAt reports whether the request can be the one that a webhook's failure ended.
func (r *Request) mayHaveFailedAt(failure observe.Signal) bool {
	for _, record := range r.Records {
		if record.Signal.Kind != "" {
			return record.Signal.Kind == failure.Kind && record.Signal.Subject == failure.Subject
		}
	}
	// Such a failure is answered with 500. A request that was refused, as by a full queue, never got that far.
	endedOtherwise := r.Status > 0 && r.Status < http.StatusInternalServerError
	return r.IsWrite() && !endedOtherwise && (r.Trace == nil || r.Trace.Webhook == "" || r.Trace.Webhook == failure.Subject)
}

// nearest returns the request that fits and ends nearest to a time, or nil.
func nearest(byEnd []*Request, at observe.Moment, within time.Duration, fits func(*Request) bool) *Request {
	const maxLooks = 32
	i, _ := slices.BinarySearchFunc(byEnd, at, func(r *Request, at observe.Moment) int { return r.End.Compare(at) })
	earlier, later := byEnd[max(i-maxLooks, 0):i], byEnd[i:min(i+maxLooks, len(byEnd))]
	var found *Request
	for _, r := range slices.Backward(earlier) {
		distance := at.Sub(r.End)
		if distance > within || distance == within && found == nil {
			break
		}
		if fits(r) {
			found, within = r, distance
		}
	}
	for _, r := range later {
		if r.End.Sub(at) >= within {
			break
		}
		if fits(r) {
			return r
		}
	}
	return found
}
