package observe

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A Source is a kind of entry that tells of a request. Records are joined in this order.
type Source int

// The sources.
const (
	FromAudit Source = iota
	FromTrace
	FromHTTP
	FromAbort          // "Timeout or abort while handling"
	FromPostTimeout    // "Post-timeout activity"
	FromHandlerTimeout // "http: Handler timeout", which names no request
	FromWebhook        // "Failed calling webhook, failing closed", which names none either
	FromBlock          // a trace that names no request
	SourceCount
)

// The types of webhook that are not for admission.
const (
	ConversionWebhook = "conversion"
	AuditWebhook      = "audit"
)

// A Record is what one entry says of a slow, failed or refused request, or of a trace without one.
type Record struct {
	Span
	Witness
	Entry  Entry
	Source Source
	// Request is empty but for its AuditID if the entry names none.
	Request parser.Request
	Cause   parser.Cause
	// Webhook is the one that was slow.
	Webhook, WebhookType string
	LeaderLease          bool

	Failed bool
	// Error is the text of its error, and Signal what that says.
	Error  string
	Signal Signal

	// Of an audit record or an HTTP line.
	Spent         Spent
	FailedOpen    string // a webhook that failed, and let it through
	PriorityLevel string

	// Of a trace.
	Name       string
	Steps      int
	NestsSpans bool          // it is of Kubernetes 1.26 or later
	HookedOn   string        // the resource for which a webhook was called
	Listed     int           // the number of objects in a list, if printed
	Responding time.Duration // the longest step in which the response was encoded and written

	// Others and OthersTime are the like records that it stands for in a flood.
	Others     int
	OthersTime time.Duration
	// Surplus says that it came after its log had filled the step.
	Surplus bool
}

// Spent is the latency annotations that the rules use.
type Spent struct{ Total, Decoding, Serializing, Writing time.Duration }

// Path returns the request's URL without its query.
func (r *Record) Path() string {
	path, _, _ := strings.Cut(r.Request.URL, "?")
	return path
}

// sourceOf reports whether an event is a record, and of which kind.
func sourceOf(ev *event.Event) (Source, bool) {
	r := ev.Request
	switch {
	case ev.Audit != nil:
		return FromAudit, ev.EndsRequest() && isNotable(ev)
	case ev.Trace != nil && ev.Trace.Start.IsZero() && (ev.Trace.Duration == 0 || r == nil && ev.Trace.Name == ""):
		return 0, false // without its header, it is not known whose time it is
	case ev.Trace != nil && (r == nil || r.LongRunning()):
		return FromBlock, true
	case ev.Trace != nil:
		return FromTrace, true
	case ev.Kind == parser.KindHandlerTimeout, ev.Kind == parser.KindRequestTimeout && r == nil:
		return FromHandlerTimeout, true
	case ev.Kind == parser.KindWebhookFailure:
		return FromWebhook, ev.Webhook != nil && ev.Webhook.Policy == "closed"
	case r == nil:
		return 0, false
	case ev.Kind == parser.KindHTTPRequest:
		return FromHTTP, r.Failed() || r.Slow()
	case ev.Kind != parser.KindRequestTimeout || r.LongRunning():
		return 0, false
	case strings.Contains(ev.Message, "ost-timeout"):
		return FromPostTimeout, true
	}
	return FromAbort, true
}

func isNotable(ev *event.Event) bool {
	r := ev.Request
	return r.Failed() || r.Slow() || r.Status == http.StatusForbidden || ev.Audit.Denial != "" || len(ev.Audit.FailedOpen) > 0
}

func (o *Observer) newRecord(ev *event.Event, source Source, w Witness, span Span) *Record {
	keep := o.names.keep
	r := &Record{Span: span, Witness: w, Entry: o.entryOf(ev, w), Source: source, Cause: parser.Cause{Class: parser.ClassUnknown}}
	if ev.Request != nil {
		r.Request = o.keepRequest(ev.Request)
	}
	r.Request.AuditID = strings.Clone(AuditIDOf(ev))
	r.LeaderLease = ev.Lease != nil && ev.Lease.Role == parser.RoleLeader
	if c := ev.Cause; c != nil {
		r.Cause = parser.Cause{Class: keep(c.Class), Duration: c.Duration, Step: keep(c.Step)}
	}
	if hook := ev.Webhook; hook != nil {
		r.Webhook = keep(hook.Name)
		r.WebhookType = keep(hook.Type)
		if hook.Type == AuditWebhook {
			r.Webhook = "(audit webhook)" // its block calls it only "webhook"
		}
	}
	problem := errorOf(ev)
	r.Error = keepText(problem)
	r.Signal = signalIn(problem)
	switch source {
	case FromAudit:
		o.readAudit(r, ev)
	case FromHTTP:
		r.Failed = ev.Request.Failed()
		r.PriorityLevel = keep(ev.Field("apf_pl"))
	case FromTrace, FromBlock:
		r.Failed = r.Signal.Kind != "" && r.Signal.Kind != parser.KindAdmissionDenial ||
			containsAny(problem, "context deadline exceeded", "context canceled", "Timeout: ")
		o.readTrace(r, ev.Trace)
	case FromWebhook:
		r.Failed = true
		r.Signal = Signal{parser.KindWebhookError, ev.Webhook.Name, ev.Webhook.Reason}
	default:
		r.Failed = true
		r.Span = At(span.End.Add(-sinceTimeout(ev)))
	}
	r.Signal = o.keepSignal(r.Signal)
	return r
}

func (o *Observer) keepRequest(r *parser.Request) parser.Request {
	keep := o.names.keep
	return parser.Request{
		Verb: keep(r.Verb), URL: strings.Clone(rawjson.CutText(r.URL, maxNameBytes)), Status: r.Status,
		APIGroup: keep(r.APIGroup), Resource: keep(r.Resource), Subresource: keep(r.Subresource), Namespace: keep(r.Namespace), Name: keep(r.Name),
		Component: keep(r.Component), User: keep(r.User), ServiceAccount: keep(r.ServiceAccount), ClientIP: keep(r.ClientIP),
	}
}

func (o *Observer) readAudit(r *Record, ev *event.Event) {
	a := ev.Audit
	hungUp := !ev.Request.Slow() && strings.HasSuffix(a.Message, "context canceled")
	r.Failed = ev.Request.Failed() && !hungUp
	r.Spent = Spent{
		Total: a.Spent(parser.PartTotal), Decoding: a.Spent(parser.PartDecodeResponseObject),
		Serializing: a.Spent(parser.PartSerializeResponseObject), Writing: a.Spent(parser.PartResponseWrite),
	}
	if len(a.FailedOpen) > 0 {
		r.FailedOpen = o.names.keep(a.FailedOpen[0])
	}
	byRBAC := a.Message == "" || forbiddenUser(a.Message) != ""
	switch {
	case a.Denial != "":
		r.Signal = Signal{parser.KindAdmissionDenial, a.DeniedBy, a.Denial}
	case ev.Request.Status == http.StatusForbidden && byRBAC:
		r.Signal = Signal{Kind: KindForbidden, Subject: ev.Request.User}
	}
}

func (o *Observer) readTrace(r *Record, t *parser.Trace) {
	r.Name = o.names.keep(t.Name)
	r.Steps = len(t.Steps)
	r.NestsSpans = t.Field("scope") != ""
	_, resource, _ := strings.Cut(t.Field("resource"), "Resource=")
	r.HookedOn = o.names.keep(resource)
	for i := range t.Steps {
		step := &t.Steps[i]
		if count := step.Field("count"); count != "" {
			r.Listed, _ = strconv.Atoi(count) // anything else is no count
		}
		if step.Depth == 0 && parser.ClassOfStep(step.Name) == parser.ClassResponse {
			r.Responding = max(r.Responding, t.End(i)-step.Offset)
		}
	}
}

// sinceTimeout returns how long after a timeout its "Post-timeout activity" was logged.
func sinceTimeout(ev *event.Event) time.Duration {
	_, rest, _ := strings.Cut(ev.Message, "time-elapsed: ")
	inMessage, _, _ := strings.Cut(rest, ",")
	elapsed, _ := time.ParseDuration(cmp.Or(ev.Field("timeElapsed"), inMessage)) // other lines have none
	return max(elapsed, 0)
}
