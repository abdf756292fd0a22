package observe

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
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

	// Admitted is the step in which the engine took it in. Judged says that its request has been judged.
	Admitted int64
	Judged   bool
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

func newRecord(ev *event.Event, source Source, w *Witness, span Span) *Record {
	r := new(Record)
	r.Span = span
	r.Witness = *w
	r.Source = source
	r.read(ev)
	request := &r.Request
	borrowed := []*string{
		&r.Error, &request.Verb, &request.URL, &request.APIGroup, &request.Resource, &request.Subresource, &request.Namespace, &request.Name,
		&request.AuditID, &request.Component, &request.User, &request.ServiceAccount, &request.ClientIP, &r.Cause.Class, &r.Cause.Step,
		&r.Webhook, &r.WebhookType, &r.Signal.Subject, &r.Signal.Reason, &r.FailedOpen, &r.PriorityLevel, &r.Name, &r.HookedOn,
	}
	for _, name := range borrowed[1:] { // the error has been cut already, in its own way
		*name = cutName(*name)
	}
	r.Entry.quote(ev, w.Server, borrowed...)
	return r
}

// read fills in what an event says. The strings are still borrowed.
func (r *Record) read(ev *event.Event) {
	if from := ev.Request; from != nil {
		r.Request = parser.Request{
			Verb: from.Verb, URL: from.URL, Status: from.Status,
			APIGroup: from.APIGroup, Resource: from.Resource, Subresource: from.Subresource, Namespace: from.Namespace, Name: from.Name,
			Component: from.Component, User: from.User, ServiceAccount: from.ServiceAccount, ClientIP: from.ClientIP,
		}
	}
	r.Request.AuditID = AuditIDOf(ev)
	r.LeaderLease = ev.Lease != nil && ev.Lease.Role == parser.RoleLeader
	r.Cause.Class = parser.ClassUnknown
	if ev.Cause != nil {
		r.Cause = *ev.Cause
	}
	if hook := ev.Webhook; hook != nil {
		r.Webhook = hook.Name
		r.WebhookType = hook.Type
		if hook.Type == AuditWebhook {
			r.Webhook = "(audit webhook)" // its block calls it only "webhook"
		}
	}
	problem := errorOf(ev)
	r.Error = cutText(problem)
	r.Signal = signalIn(problem)
	switch r.Source {
	case FromAudit:
		r.readAudit(ev)
	case FromHTTP:
		r.Failed = ev.Request.Failed()
		r.PriorityLevel = ev.Field("apf_pl")
	case FromTrace, FromBlock:
		r.Failed = r.Signal.Kind != "" && r.Signal.Kind != parser.KindAdmissionDenial ||
			containsAny(problem, "context deadline exceeded", "context canceled", "Timeout: ")
		r.readTrace(ev.Trace)
	case FromWebhook:
		r.Failed = true
		r.Signal = Signal{parser.KindWebhookError, ev.Webhook.Name, ev.Webhook.Reason}
	default:
		r.Failed = true
		r.Span = At(r.End.Add(-sinceTimeout(ev)))
	}
}

func (r *Record) readAudit(ev *event.Event) {
	a := ev.Audit
	hungUp := !ev.Request.Slow() && strings.HasSuffix(a.Message, "context canceled")
	r.Failed = ev.Request.Failed() && !hungUp
	r.Spent = Spent{
		Total: a.Spent(parser.PartTotal), Decoding: a.Spent(parser.PartDecodeResponseObject),
		Serializing: a.Spent(parser.PartSerializeResponseObject), Writing: a.Spent(parser.PartResponseWrite),
	}
	if len(a.FailedOpen) > 0 {
		r.FailedOpen = a.FailedOpen[0]
	}
	byRBAC := a.Message == "" || forbiddenUser(a.Message) != ""
	switch {
	case a.Denial != "":
		r.Signal = Signal{parser.KindAdmissionDenial, a.DeniedBy, a.Denial}
	case ev.Request.Status == http.StatusForbidden && byRBAC:
		r.Signal = Signal{Kind: KindForbidden, Subject: ev.Request.User}
	}
}

func (r *Record) readTrace(t *parser.Trace) {
	r.Name = t.Name
	r.Steps = len(t.Steps)
	r.NestsSpans = t.Field("scope") != ""
	_, r.HookedOn, _ = strings.Cut(t.Field("resource"), "Resource=")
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
