package diagnose

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A source is a kind of entry that tells of a request. Sightings are joined in this order.
type source int

const (
	fromAudit source = iota
	fromTrace
	fromHTTP
	fromAbort          // "Timeout or abort while handling"
	fromPostTimeout    // "Post-timeout activity"
	fromHandlerTimeout // "http: Handler timeout", which names no request
	fromBlock          // a trace that names no request
	sourceCount
)

const maxSteps = 40 // of one trace

// A Sighting is what one entry says of a slow or failed request, or of a trace without one.
type Sighting struct {
	Entry
	Span
	// Request is empty but for its AuditID if the entry names none. Its UserAgent needs [Options.KeepText].
	Request parser.Request
	Cause   parser.Cause
	// Raw is its lines, with [Options.KeepText] and if the event has them. It has no body of an audit record.
	Raw string

	// Of a trace.
	Name, Number string
	Steps        []Step
	// Latency is an audit record's.
	Latency []parser.Latency
	// Webhook is the one that was slow.
	Webhook, WebhookType string

	source      source
	serial      int
	failed      bool
	hasError    bool
	blame       verdict // by the words of its error
	leaderLease bool
	nestsSpans  bool   // it is of Kubernetes 1.26 or later
	hookedOn    string // the resource for which a webhook was called
	level       string // of Priority and Fairness, which only an HTTP line names
	listed      int    // the number of objects in a list, if printed
}

// A Step is a step of a trace. A span has its real length, not the printed one.
type Step struct {
	Depth            int
	Name             string
	Offset, Duration time.Duration
}

// sourceOf reports whether an event is a sighting, and of which kind.
func sourceOf(ev *event.Event) (source, bool) {
	r := ev.Request
	switch {
	case ev.Trace != nil && ev.Trace.Start.IsZero() && (r == nil || ev.Trace.Duration == 0):
		return 0, false // without its header, it is not known whose time it is
	case ev.Trace != nil && (r == nil || r.LongRunning()):
		return fromBlock, true
	case ev.Trace != nil:
		return fromTrace, true
	case ev.Kind == parser.KindHandlerTimeout, ev.Kind == parser.KindRequestTimeout && r == nil:
		return fromHandlerTimeout, true
	case r == nil:
		return 0, false
	case ev.EndsRequest():
		return fromAudit, r.Failed() || r.Slow()
	case ev.Kind == parser.KindHTTPRequest:
		return fromHTTP, r.Failed() || r.Slow()
	case ev.Kind != parser.KindRequestTimeout || r.LongRunning():
		return 0, false
	case strings.Contains(ev.Message, "ost-timeout"):
		return fromPostTimeout, true
	}
	return fromAbort, true
}

func (e *Evidence) newSighting(ev *event.Event, source source, server string, span Span) *Sighting {
	s := &Sighting{Entry: entryOf(ev, server), Span: span, source: source, serial: e.serial, Cause: parser.Cause{Class: parser.ClassUnknown}}
	if ev.Request != nil {
		s.Request = e.keepRequest(ev.Request)
	}
	s.Request.AuditID = strings.Clone(auditIDOf(ev))
	if e.options.KeepText {
		e.keepLines(s, ev)
	}
	s.leaderLease = ev.Lease != nil && ev.Lease.Role == parser.RoleLeader
	if c := ev.Cause; c != nil {
		s.Cause = parser.Cause{Class: e.names.keep(c.Class), Duration: c.Duration, Step: e.names.keep(c.Step)}
	}
	if w := ev.Webhook; w != nil {
		s.Webhook = e.names.keep(w.Name)
		s.WebhookType = e.names.keep(w.Type)
		if w.Type == auditType {
			s.Webhook = "(audit webhook)" // its block calls it only "webhook"
		}
	}
	problem := errorOf(ev)
	s.hasError = problem != ""
	s.blame = blameInError(problem)
	s.blame.subject = e.names.keep(s.blame.subject)
	switch source {
	case fromAudit, fromHTTP:
		s.failed = ev.Request.Failed()
		s.level = e.names.keep(ev.Field("apf_pl"))
		e.keepLatency(s, ev.Audit)
	case fromTrace, fromBlock:
		s.failed = s.blame.cause != "" || containsAny(problem, "context deadline exceeded", "context canceled", "Timeout: ")
		e.keepTrace(s, ev.Trace)
	default:
		s.failed = true
		s.Span = endingAt(ev.Time.Add(-sinceTimeout(ev)), 0)
	}
	return s
}

func (e *Evidence) keepLines(s *Sighting, ev *event.Event) {
	const maxRawBytes = 8 << 10
	raw := auditjson.SoundPart(ev.Raw)
	if len(raw) > maxRawBytes {
		raw = rawjson.CutText(raw, maxRawBytes) + " … (cut at 8 KiB)"
	}
	s.Raw = strings.Clone(raw)
	if ev.Request != nil {
		s.Request.UserAgent = e.names.keep(ev.Request.UserAgent)
	}
}

func (e *Evidence) keepRequest(r *parser.Request) parser.Request {
	keep := e.names.keep
	return parser.Request{
		Verb: keep(r.Verb), URL: strings.Clone(rawjson.CutText(r.URL, maxNameBytes)), Status: r.Status,
		APIGroup: keep(r.APIGroup), Resource: keep(r.Resource), Subresource: keep(r.Subresource), Namespace: keep(r.Namespace), Name: keep(r.Name),
		Component: keep(r.Component), User: keep(r.User), ServiceAccount: keep(r.ServiceAccount), ClientIP: keep(r.ClientIP),
	}
}

func (e *Evidence) keepLatency(s *Sighting, audit *parser.Audit) {
	const maxParts = 16
	if audit == nil {
		return
	}
	s.Latency = make([]parser.Latency, min(len(audit.Latency), maxParts))
	for i := range s.Latency {
		s.Latency[i] = parser.Latency{Part: e.names.keep(audit.Latency[i].Part), Duration: audit.Latency[i].Duration}
	}
}

func (e *Evidence) keepTrace(s *Sighting, t *parser.Trace) {
	s.Name = e.names.keep(t.Name)
	s.Number = strings.Clone(rawjson.CutText(t.Number, maxNameBytes))
	s.nestsSpans = t.Field("scope") != ""
	_, resource, _ := strings.Cut(t.Field("resource"), "Resource=")
	s.hookedOn = e.names.keep(resource)
	for i := range t.Steps {
		step := &t.Steps[i]
		if count := step.Field("count"); count != "" {
			s.listed, _ = strconv.Atoi(count) // anything else is no count
		}
		// Of a long block, only the steps that can be seen in a waterfall.
		length := t.End(i) - step.Offset
		if len(s.Steps) < maxSteps && (len(t.Steps) <= maxSteps || length >= t.Duration/maxSteps) {
			s.Steps = append(s.Steps, Step{step.Depth, e.names.keep(step.Name), step.Offset + min(step.Duration, 0), length})
		}
	}
}

// sinceTimeout returns how long after a timeout its "Post-timeout activity" was logged.
func sinceTimeout(ev *event.Event) time.Duration {
	_, rest, _ := strings.Cut(ev.Message, "time-elapsed: ")
	inMessage, _, _ := strings.Cut(rest, ",")
	elapsed, _ := time.ParseDuration(cmp.Or(ev.Field("timeElapsed"), inMessage)) // other lines have none
	return elapsed
}

// spent returns the time of one part of an audit record. The sighting may be nil.
func (s *Sighting) spent(part string) time.Duration {
	if s == nil {
		return 0
	}
	return (&parser.Audit{Latency: s.Latency}).Spent(part)
}

func (s *Sighting) path() string {
	path, _, _ := strings.Cut(s.Request.URL, "?")
	return path
}
