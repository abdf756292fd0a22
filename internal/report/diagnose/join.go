package diagnose

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A weighed is a sighting that was kept, and what it stands for.
type weighed struct {
	*Sighting
	weight Weight
}

// join makes one Request of the sightings of each, in order of their starts.
func join(bySource *[sourceCount][]weighed) (requests []*Request) {
	var sampled []Span // the sources so far have counted the requests of these times, kept or not
	for source := range fromBlock {
		sightings := bySource[source]
		if len(sightings) == 0 {
			continue
		}
		known, counted := newRequestIndex(requests), newCover(sampled)
		previous := make(map[string]time.Time)
		for _, s := range sightings {
			if s.weight.Count > 1 {
				sampled = append(sampled, s.widened(time.Second<<firstSlotBits))
			}
			if source == fromHandlerTimeout {
				// One timeout prints several such lines.
				repeats := s.End.Sub(previous[s.Server]) < sameMoment
				previous[s.Server] = s.End
				if repeats {
					continue
				}
			}
			switch r := known.find(s.Sighting); {
			case r != nil:
				r.add(s.Sighting)
			case counted.touches(s.Span):
				requests = append(requests, newRequest(s.Sighting, Weight{}))
			default:
				requests = append(requests, newRequest(s.Sighting, s.weight))
			}
		}
	}
	slices.SortFunc(requests, (*Request).compare)
	return requests
}

// sameMoment is how far apart two entries about one happening may be stamped.
const sameMoment = 100 * time.Millisecond

// A requestIndex finds the request of a sighting. Each list is in order of ends.
type requestIndex struct {
	byID, byPath, byServer map[string][]*Request
}

func newRequestIndex(requests []*Request) *requestIndex {
	slices.SortStableFunc(requests, func(a, b *Request) int { return a.End.Compare(b.End) })
	x := &requestIndex{map[string][]*Request{}, map[string][]*Request{}, map[string][]*Request{}}
	for _, r := range requests {
		if r.AuditID != "" {
			x.byID[r.AuditID] = append(x.byID[r.AuditID], r)
		}
		path := r.Sightings[0].path()
		x.byPath[path] = append(x.byPath[path], r)
		x.byServer[r.Server] = append(x.byServer[r.Server], r)
	}
	return x
}

// find goes by the audit id, and else by time within one server. A client may
// choose its ids, so of several requests with one id it takes the nearest.
func (x *requestIndex) find(s *Sighting) *Request {
	lacksIt := func(r *Request) bool { return !r.has(s.source) }
	if s.source == fromHandlerTimeout {
		candidates := x.byServer[s.Server]
		return cmp.Or(nearest(candidates, s.End, sameMoment, func(r *Request) bool { return r.TimedOut }), nearest(candidates, s.End, sameMoment, lacksIt))
	}
	if r := nearest(x.byID[s.Request.AuditID], s.End, math.MaxInt64, lacksIt); r != nil {
		return r
	}
	reach := sameMoment
	if s.source == fromAbort || s.source == fromPostTimeout {
		reach = time.Second // the handler, and so its trace, outlives the timeout
	}
	return nearest(x.byPath[s.path()], s.End, reach, func(r *Request) bool {
		onlyAudited := r.Audit != nil && len(r.Sightings) == 1 // its log may go by another name
		return lacksIt(r) && (r.AuditID == "" || s.Request.AuditID == "") && (r.Server == s.Server || onlyAudited)
	})
}

// nearest returns the request that fits and ends nearest to a time, or nil.
func nearest(byEnd []*Request, at time.Time, reach time.Duration, fits func(*Request) bool) (found *Request) {
	const maxLooks = 32
	i, _ := slices.BinarySearchFunc(byEnd, at, func(r *Request, at time.Time) int { return r.End.Compare(at) })
	for _, r := range byEnd[max(i-maxLooks, 0):min(i+maxLooks, len(byEnd))] {
		if distance := r.End.Sub(at).Abs(); distance < reach && fits(r) {
			found, reach = r, distance
		}
	}
	return found
}
