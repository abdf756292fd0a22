package diagnose

import (
	"net/http"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// neighbours is when each cause was at work, by the requests that have a verdict and by the signs.
type neighbours struct {
	*scene
	waits  map[topic]*cover // of requests
	errors map[topic]*cover // the moments of signs
}

// A topic is a family of causes on one server. Some have an API group too.
type topic struct {
	family Cause
	server string
	group  string
}

// groupIn returns the API group of an aggregated API or a conversion webhook, and "" for other causes.
func groupIn(cause Cause, subject string) string {
	first, rest, _ := strings.Cut(subject, ".")
	isVersion := len(first) >= 2 && first[0] == 'v' && '0' <= first[1] && first[1] <= '9'
	switch {
	case cause == ConversionWebhook, cause == AggregatedAPI && isVersion:
		return rest
	case cause == AggregatedAPI:
		return subject
	}
	return ""
}

func newNeighbours(sc *scene) *neighbours {
	waits, errors := make(map[topic][]Span), make(map[topic][]Span)
	for _, r := range sc.requests {
		if v := r.verdict; v.cause != "" {
			key := topic{v.cause.family(), r.Server, groupIn(v.cause, v.subject)}
			span := r.Span
			if v.cause == Queue {
				span = span.widened(episodeGap / 2) // so that refusals run together
			}
			waits[key] = append(waits[key], span)
		}
	}
	for _, s := range sc.signs {
		if s.force == telling && !s.ofStore && !s.harmless {
			key := topic{s.cause.family(), s.Server, groupIn(s.cause, s.subject)}
			errors[key] = append(errors[key], s.widened(sameMoment))
		}
	}
	return &neighbours{sc, covers(waits), covers(errors)}
}

// reconsider returns a request's final verdict.
func (n *neighbours) reconsider(r *Request) verdict {
	switch r.verdict.cause {
	case "":
		return n.adopt(r)
	case Queue:
		return n.seatHolder(r)
	case LargeList:
		// A list that mostly waited while others waited for etcd is part of that trouble.
		if r.Class != parser.ClassResponse && n.waits[topic{Etcd, r.Server, ""}].share(r.Span) >= most {
			return likely(Etcd, "")
		}
	}
	return r.verdict
}

// seatHolder looks behind a queue. If etcd was stalled for most of the time
// that the queue lasted, its requests held the seats, and the queue is an effect.
func (n *neighbours) seatHolder(r *Request) verdict {
	queued, _ := n.waits[topic{Queue, r.Server, ""}].firstTouching(r.Span)
	queued = queued.widened(-episodeGap / 2)
	if n.storeWaits.share(queued) >= most {
		return verdict{Etcd, "", true}
	}
	for _, holder := range []Cause{Etcd, AdmissionWebhook} {
		if n.waits[topic{holder, r.Server, ""}].share(queued) >= nearlyAll {
			return likely(holder, "")
		}
	}
	return r.verdict
}

// adopters are the causes that may take in a request with no verdict, and the requests that each could have hurt.
var adopters = []struct {
	cause Cause
	fits  func(*Request) bool
}{
	{ConversionWebhook, (*Request).isExtension},
	{AggregatedAPI, (*Request).isExtension},
	{KMS, func(r *Request) bool { return r.Resource == "secrets" || r.Internal }},
	{Certificate, isRefused},
	{Authentication, func(r *Request) bool { return isRefused(r) || r.Slow && waitedBeforeItsTrace(r) }},
	{Authorization, func(r *Request) bool { return !isRefused(r) && waitedBeforeItsTrace(r) }},
	{Etcd, func(r *Request) bool {
		return !isRefused(r) && (isVague(r.Class) || r.Class == parser.ClassEtcd || r.Class == parser.ClassConflicts)
	}},
	{AdmissionWebhook, func(r *Request) bool {
		return !isRefused(r) && r.isWrite() && (isVague(r.Class) || r.Class == parser.ClassWebhook)
	}},
	{LargeList, func(r *Request) bool { return r.Slow && r.Verb == "LIST" }},
	{APIServerStalled, func(r *Request) bool { return r.Slow }},
}

func isRefused(r *Request) bool { return r.Status == http.StatusUnauthorized }

func waitedBeforeItsTrace(r *Request) bool { return r.Trace == nil && isVague(r.Class) }

// adopt gives a request the cause of an error that was logged as it ended, or
// else of requests that waited when it did.
func (n *neighbours) adopt(r *Request) verdict {
	key := func(cause Cause) topic {
		if cause == ConversionWebhook || cause == AggregatedAPI {
			return topic{cause, r.Server, r.APIGroup}
		}
		return topic{cause, r.Server, ""}
	}
	named := func(cause Cause, shown bool) verdict {
		if cause == ConversionWebhook {
			return verdict{cause, r.Resource + "." + r.APIGroup, shown}
		}
		return verdict{cause, key(cause).group, shown}
	}
	for _, a := range adopters {
		if a.fits(r) && n.errors[key(a.cause)].touches(Span{r.End, r.End}) {
			return named(a.cause, true)
		}
	}
	if !r.Slow && !r.TimedOut {
		return verdict{}
	}
	// A request that is known to have been in the storage layer needs less to go on.
	needed := nearlyAll
	if r.Class == parser.ClassStorage {
		needed = most
	}
	for _, a := range adopters {
		switch {
		case !a.fits(r):
		case a.cause == Etcd && n.storeWaits.share(r.Span) >= most:
			return named(Etcd, true)
		case n.waits[key(a.cause)].share(r.Span) >= needed:
			return named(a.cause, false)
		}
	}
	// The queue is full when it refuses, and whoever got in then waits on.
	const soon = time.Second
	if waitedBeforeItsTrace(r) && n.waits[key(Queue)].touches(Span{r.Start, r.Start}.widened(soon)) {
		return likely(Queue, "")
	}
	return verdict{}
}
