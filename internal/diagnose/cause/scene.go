package cause

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
	"github.com/klogtrace/klogtrace/parser"
)

// A Scene is all that is known when one step is judged: limit.LookBack before it, and limit.LookAhead after.
type Scene struct {
	// Now is the step, or several while a trouble only goes on.
	Now observe.Span
	// Requests are in order of their starts, and Signs in order of their ends.
	Requests []*Request
	Signs    []*observe.Sign
	Plane    *plane.Plane

	// Causes are the built-in ones and the user's.
	Causes        []*Cause
	LeaseDeadline time.Duration
	// Live says that the logs are being written, so that none is an excerpt. Gapless says that no event was skipped.
	Live, Gapless bool
	// HasServerLog says that some API server's log or audit log is read, for this time or another.
	HasServerLog bool
	// IsOpen reports whether an incident of a cause and matter is going on.
	IsOpen func(name Name, matter string) bool

	// openSince is the earliest moment that a rule asks about for a request that is not yet judged.
	openSince observe.Moment

	byKind map[string][]*observe.Sign
	found  []*Finding // all but those of requests
	facts  []any      // by their numbers
}

// A fact is something that rules derive from a scene. It is worked out once, when one first asks.
type fact[T any] struct {
	number int
	derive func(*Scene) T
}

var factCount int

func newFact[T any](derive func(*Scene) T) *fact[T] {
	factCount++
	return &fact[T]{factCount - 1, derive}
}

func (f *fact[T]) of(s *Scene) T {
	known, ok := s.facts[f.number].(T)
	if !ok {
		known = f.derive(s)
		s.facts[f.number] = known
	}
	return known
}

// signs returns those of one kind, in order of their ends.
func (s *Scene) signs(kind string) []*observe.Sign { return s.byKind[kind] }

// signsIn returns those of one kind that were logged in a span.
func (s *Scene) signsIn(kind string, span observe.Span) []*observe.Sign {
	return observe.Between(s.byKind[kind], span, endOfSign)
}

func endOfSign(sign *observe.Sign) observe.Moment { return sign.End }

func (s *Scene) requestsThat(pass func(*Request) bool) []*Request {
	return observe.Only(s.Requests, pass)
}

// nearbyThat is requestsThat without those that were over before any open request began. Most of the window is.
func (s *Scene) nearbyThat(pass func(*Request) bool) []*Request {
	return s.requestsThat(func(r *Request) bool { return !r.When().End.Before(s.openSince) && pass(r) })
}

// sawOnset reports whether the logs show that a run had not been going on before.
func (s *Scene) sawOnset(run observe.Span) bool {
	return run.Start.Sub(s.Plane.First) > limit.EpisodeGap && s.Now.Start.Sub(run.Start) < limit.LookBack-limit.RetryGap
}

// isHearsay reports whether a line is an add-on's while the control plane's own logs are read too. Those then say
// how bad a trouble is: an add-on may lack a route, call only its own machine, or tell of a time before the cluster was up.
func (s *Scene) isHearsay(sign *observe.Sign) bool {
	return sign.Role == observe.OtherClient && s.HasServerLog
}

func machineOf(r *Request) string { return r.Machine }

func startOf(r *Request) observe.Moment { return r.Start }

// isStoreWait reports whether etcd or kine said that it had waited. A read that was merely large is no wait.
func isStoreWait(sign *observe.Sign) bool {
	switch sign.Kind {
	case parser.KindEtcdSlowCall, parser.KindEtcdTrace:
		return sign.Reason == parser.ReasonWrite || sign.Reason == parser.ReasonRaft
	case parser.KindEtcdSlowRequest, parser.KindEtcdSlowSync, parser.KindEtcdSlowReadIndex, parser.KindEtcdHeartbeatLate, parser.KindDatastoreSlow:
		return sign.Reason != parser.ReasonSize
	}
	return false
}

// storeWaits is when each store said that it was waiting: true for the one that keeps only Events.
var storeWaits = newFact(func(s *Scene) map[bool]*observe.Cover {
	waits := observe.Only(s.Signs, func(sign *observe.Sign) bool { return isStoreWait(sign) && sign.Wait() > 0 })
	return observe.CoversBy(waits, func(sign *observe.Sign) bool { return sign.KeepsEvents() })
})

// storeWaited returns the share of a request's time for which its store said that it was waiting.
func (s *Scene) storeWaited(r *Request) float64 {
	waits := storeWaits.of(s)
	if r.Resource == "events" {
		return max(waits[true].Share(r.Span), waits[false].Share(r.Span))
	}
	return waits[false].Share(r.Span)
}

// A topic is one cause and matter on one machine.
type topic struct {
	name            Name
	machine, matter string
}

// topicsOf returns those of a claim: with its matter and without, and for any trouble of the store also that of etcd.
func topicsOf(c *Claim, machine string) []topic {
	topics := []topic{{c.Cause.Name, machine, ""}}
	if matter := c.Cause.MatterOf(c.Subject); matter != "" {
		topics = append(topics, topic{c.Cause.Name, machine, matter})
	}
	if c.Cause.Effects&BlocksStore != 0 && c.Cause.Name != Etcd {
		topics = append(topics, topic{Etcd, machine, ""})
	}
	return topics
}

// blamedWaits is when the requests that each cause has blamed were waiting. It is for Adopts.
var blamedWaits = newFact(func(s *Scene) map[topic]*observe.Cover {
	spans := make(map[topic][]observe.Span)
	for _, r := range s.nearbyThat(func(r *Request) bool { return r.Claim.Strength >= Timing }) {
		for _, t := range topicsOf(&r.Claim, r.Machine) {
			spans[t] = append(spans[t], r.When())
		}
	}
	return observe.Covers(spans)
})

// loggedErrors is the moments at which a server logged an error of each cause. It is for Adopts.
var loggedErrors = newFact(func(s *Scene) map[topic]*observe.Cover {
	spans := make(map[topic][]observe.Span)
	for _, f := range s.found {
		if f.Sign != nil && !f.End.Before(s.openSince) && f.Sign.Role.MayServe() && f.Strength == Named && !isPassedOver(f.Sign) {
			for _, t := range topicsOf(&f.Claim, f.Machine) {
				spans[t] = append(spans[t], f.Widened(limit.SameMoment))
			}
		}
	}
	return observe.Covers(spans)
})

// isPassedOver reports whether a line is of a webhook that failed at once and let its request through.
func isPassedOver(sign *observe.Sign) bool {
	waited := sign.Reason == parser.ReasonTimeout || sign.Reason == parser.ReasonCanceled
	return sign.Kind == parser.KindWebhookFailure && sign.Detail == "open" && !waited
}

// alongside claims a request that ended as an error of a cause was logged, or that waited when the cause's own requests did.
func (s *Scene) alongside(name Name, subject string, r *Request) Claim {
	about := topic{name: name, machine: r.Machine}
	if subject != "" {
		about.matter = Lookup(name).MatterOf(subject)
	}
	if loggedErrors.of(s)[about].Touches(observe.At(r.End)) {
		return claim(Witnessed, subject, "The server logged an error that names it at the moment that a request ended.")
	}
	// A request that is known to have been in the storage layer needs less to go on.
	needed := limit.NearlyAll
	if r.Class == parser.ClassStorage {
		needed = limit.Most
	}
	share := blamedWaits.of(s)[about].Share(r.Span)
	if share < needed || !r.Slow && !r.TimedOut {
		return Claim{}
	}
	c := claim(Alongside, subject, "A request waited for %s, while others were waiting for the same.", short(r.Duration()))
	c.share = share
	return c
}

// waitedIn claims a request whose own records put most of its time in one class.
func waitedIn(r *Request, class, where string) Claim {
	if !r.WaitedIn(class) {
		return Claim{}
	}
	return claim(Timing, "", "A request spent %s of its %s %s.", short(r.Timed.Cause.Duration), short(r.Duration()), where)
}
