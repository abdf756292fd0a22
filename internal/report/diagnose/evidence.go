package diagnose

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/timerange"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	// MaxSightings is how many are kept, unless Options says otherwise.
	MaxSightings = 50_000
	maxSigns     = 20_000
	maxCalls     = 30_000
)

// Options are the settings of a diagnosis.
type Options struct {
	Scope Scope
	// LeaseDeadline is how long a leader tries to renew before it gives up.
	LeaseDeadline time.Duration
	// AuditID names a request that must be kept, however many others there are.
	AuditID string
	// MaxSightings replaces the default, if it is not zero.
	MaxSightings int
	// KeepText also keeps the lines and the User-Agent of each sighting.
	KeepText bool
}

// Evidence is what a diagnosis needs of the events. Its size is bounded, and
// the order in which they are added makes no difference.
type Evidence struct {
	options Options
	context timerange.Window
	names   names
	servers map[string]string

	sightings *sample[Sighting]
	signs     *sample[sign]
	calls     *sample[Call]
	pulse     pulse
	traffic   trafficCounts // within the scope
	healthy   trafficCounts // whatever the scope
	seen      Seen
	serial    int
}

// NewEvidence returns Evidence without any events.
func NewEvidence(options Options) *Evidence {
	if options.MaxSightings == 0 {
		options.MaxSightings = MaxSightings
	}
	return &Evidence{
		options: options, context: options.Scope.Window.WithContext(), names: names{}, servers: map[string]string{},
		sightings: newSample[Sighting](options.MaxSightings), signs: newSample[sign](maxSigns), calls: newSample[Call](maxCalls),
		pulse: pulse{pages: map[pageKey]*page{}}, traffic: newTrafficCounts(), healthy: newTrafficCounts(),
	}
}

// Add takes an event, and copies what it keeps of it.
func (e *Evidence) Add(ev *event.Event) {
	if ev.Stall != nil {
		return
	}
	e.seen.note(ev)
	span := SpanOf(ev)
	if !e.context.Overlaps(span.Start, span.End) {
		return
	}
	server := e.server(ev.Server)
	e.takePulse(ev, server, span)
	if ev.EndsRequest() && !ev.Request.LongRunning() && e.options.Scope.admits(span, server, ev.Request) {
		e.addCall(ev, server)
	}
	if ev.EndsRequest() && isHealthy(ev) {
		e.healthy.add(server, ev.Time)
	}
	if source, ok := sourceOf(ev); ok {
		e.addSighting(ev, source, server, span)
	}
	if s, ok := signOf(ev); ok {
		e.addSign(ev, &s, server, span)
	}
}

// Serial numbers the sightings and signs. It grows when there is something new to diagnose.
func (e *Evidence) Serial() int { return e.serial }

// SpanOf returns the time that an event tells of. That of a watch is only its end.
func SpanOf(ev *event.Event) Span {
	switch {
	case ev.Trace != nil && !ev.Trace.Start.IsZero():
		return Span{ev.Trace.Start, ev.Trace.Start.Add(max(ev.Trace.Duration, 0))}
	case ev.Trace != nil:
		return endingAt(ev.Time, max(ev.Trace.Duration, 0))
	case ev.Trouble != nil:
		return endingAt(ev.Time, max(ev.Trouble.Duration, 0))
	case ev.Request != nil && !ev.Request.LongRunning():
		return endingAt(ev.Time, max(ev.Request.Duration, 0))
	}
	return Span{ev.Time, ev.Time}
}

func (e *Evidence) server(name string) string {
	if kept, known := e.servers[name]; known {
		return kept
	}
	if len(e.servers) >= maxServers {
		return Others
	}
	e.servers[strings.Clone(name)] = e.names.keep(name)
	return e.servers[name]
}

func (e *Evidence) takePulse(ev *event.Event, server string, span Span) {
	if ev.Level == parser.LevelUnknown {
		return // its time may be a neighbour's
	}
	e.pulse.mark(server, anyBeat, span.End)
	if ev.Request == nil {
		return
	}
	e.pulse.mark(server, anyBeat, span.Start)
	answered := ev.EndsRequest() || ev.Kind == parser.KindHTTPRequest
	if answered && ev.Request.Duration < quickWithin && isHealthy(ev) {
		e.pulse.mark(server, quickBeat, span.End)
	}
}

func (e *Evidence) addCall(ev *event.Event, server string) {
	e.traffic.add(server, ev.Time)
	e.calls.add(0, ev.Time, rankOf(ev), 0, func() *Call {
		r := ev.Request
		return &Call{Client: Client{e.names.keep(r.Component), e.names.keep(r.User), e.names.keep(r.ClientIP)}, End: ev.Time}
	})
}

// addSighting keeps apart what must not thin each other out, and what a table counts apart.
func (e *Evidence) addSighting(ev *event.Event, source source, server string, span Span) {
	group := groupOf(uint64(source), server)
	if ev.Cause != nil {
		group = groupOf(group, ev.Cause.Class)
	}
	if ev.Lease != nil {
		group = groupOf(group, ev.Lease.Role)
	}
	if r := ev.Request; r != nil {
		group += uint64(r.Status) << 8
		if e.options.Scope.admits(span, server, r) {
			group = groupOf(group, "asked about")
		}
		if span.Duration() > parser.SlowAfter {
			group = groupOf(group, "slow")
		}
	}
	if HasAuditID(ev, e.options.AuditID) {
		group = 0
	}
	e.serial++
	e.sightings.add(group, span.End, rankOf(ev), span.Duration(), func() *Sighting { return e.newSighting(ev, source, server, span) })
}

func (e *Evidence) addSign(ev *event.Event, s *sign, server string, span Span) {
	const subjectGroups = 8
	group := groupOf(groupOf(uint64(s.force), server), string(s.cause)) + xxh3.HashString(s.subject+s.lostLease)%subjectGroups
	e.serial++
	e.signs.add(group, span.End, rankOf(ev), span.Duration(), func() *sign {
		kept := *s
		kept.Entry = entryOf(ev, server)
		kept.Span = span
		kept.subject = e.names.keep(s.subject)
		kept.state = e.names.keep(s.state)
		kept.lostLease = e.names.keep(s.lostLease)
		kept.policy = e.names.keep(s.policy)
		kept.reason = e.names.keep(s.reason)
		return &kept
	})
}

func groupOf(group uint64, name string) uint64 { return xxh3.HashStringSeed(name, group) }

// rankOf ranks the sightings of one request alike, so that they tend to be kept together.
func rankOf(ev *event.Event) rank {
	own := binary.LittleEndian.Uint64(ev.ID[:])
	if id := auditIDOf(ev); id != "" {
		return rank{xxh3.HashString(id), own}
	}
	return rank{own, own}
}

// HasAuditID reports whether an event is about the request with an id, which may be "" for none.
func HasAuditID(ev *event.Event, id string) bool { return id != "" && auditIDOf(ev) == cutAuditID(id) }

// cutAuditID cuts an id as a trace does.
func cutAuditID(id string) string { return id[:min(len(id), 64)] }

func auditIDOf(ev *event.Event) string {
	switch {
	case ev.Request != nil:
		return cutAuditID(ev.Request.AuditID)
	case ev.Trace != nil:
		return cutAuditID(ev.Trace.Field("audit-id"))
	}
	return ""
}
