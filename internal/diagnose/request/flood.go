package request

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// This file joins the records that stand for many in a flood. They have no ids to go by, only their numbers.

// countedByStep returns the requests that stand for those that an earlier source did not keep. Those that failed come first.
func countedByStep(requests []*Request) map[int64][]*Request {
	counted := observe.Only(requests, func(r *Request) bool { return r.Records[0].Surplus && r.Count > 0 })
	failedFirst := slices.Concat(observe.Only(counted, func(r *Request) bool { return r.Failed }), observe.Only(counted, func(r *Request) bool { return !r.Failed }))
	return observe.GroupBy(failedFirst, func(r *Request) int64 { return observe.StepOf(r.Records[0].End) })
}

// addToCounted takes a record for more news of requests that are counted already. If it tells of timeouts,
// as many of the slow ones have timed out. It returns the new requests that this leaves over.
func addToCounted(counted []*Request, record *observe.Record) (rests []*Request) {
	own := newRequest(record)
	left := own.Count
	own.Count = 0
	own.Time = 0
	rests = append(rests, own)
	for _, r := range counted {
		if left == 0 || !own.TimedOut || !r.Slow || r.Count == 0 || r.has(record.Source) {
			continue
		}
		if r.Count > left {
			rests = append(rests, r.splitOff(r.Count-left))
		}
		r.add(record)
		left -= r.Count
	}
	return rests
}

// splitOff moves some of the requests that one stands for to a copy of it.
func (r *Request) splitOff(count int) *Request {
	rest := *r
	rest.Records = slices.Clone(r.Records)
	rest.Count = count
	rest.Time = r.Time / time.Duration(r.Count) * time.Duration(count)
	r.Count -= rest.Count
	r.Time -= rest.Time
	return &rest
}
