package parser

import (
	"strings"
	"time"
)

// An Event is one parsed entry. Its strings may hold invalid UTF-8.
// docs/events.md describes the values; zero means absent.
//
// An Event is borrowed. Its Parser reuses it for the next entry, and its
// strings point into the Text of the lines. Use [Event.Clone] to keep one.
type Event struct {
	Time    time.Time
	Kind    string // one of the Kind constants
	Level   string // one of the Level constants
	Message string
	PID     int
	Caller  string
	Prefix  string // what stood before the klog header or Trace[N]
	Fields  []Field
	Trace   *Trace
	Request *Request
	Cause   *Cause
	Webhook *Webhook
	Lease   *Lease
	Audit   *Audit
	Trouble *Trouble
	Problem string // one of the Problem constants
	Server  string // the pod or host that the prefix names
	// PreciseTime says that the entry's text holds its time finely enough to
	// tell it from the same words logged at another moment or on another host.
	PreciseTime bool
}

// A Field is a key and its value. A key may repeat.
type Field struct{ Key, Value string }

// A Trace is one Trace[N] block.
type Trace struct {
	Number   string
	Name     string
	Start    time.Time // zero when the header is missing; offsets are then unknown too
	Duration time.Duration
	Fields   []Field
	Steps    []Step // in printed order
}

// A Step is a step of a trace, or a span nested in it.
type Step struct {
	Span     bool
	Depth    int
	Name     string
	Offset   time.Duration // from the start of the trace to the start of the step
	Duration time.Duration // as printed; see [Trace.End]
	Fields   []Field
}

// A Request is the API request that an event is about.
type Request struct {
	Verb, URL                    string
	APIGroup, APIVersion         string
	Resource, Subresource        string
	Namespace, Name              string
	AuditID, ClientIP, UserAgent string
	Component, ServiceAccount    string
	Status                       int
	Duration                     time.Duration
	User                         string // only an audit record names one
	ImpersonatedUser             string // whom User acted as
}

// A Cause says where most of a request's time went, by the API server's clock.
type Cause struct {
	Class    string // one of the Class constants
	Duration time.Duration
	Step     string // the longest step of the class, or the part of an audit record
}

// A Webhook is one that was slow, failed or denied a request.
type Webhook struct{ Name, Type, Policy, URL, Reason string }

// A Lease describes a request for one lease.
type Lease struct {
	Role         string  // one of the Role constants
	DeadlineUsed float64 // for a leader: the duration over Options.LeaseDeadline
}

// LeaseDangerShare is the share of its deadline past which a request puts a leader's lease in danger.
// A holder gives up on a request after half of the deadline, and the server sees a little less of that time.
const LeaseDangerShare = 0.4

// InDanger reports whether the request took so long that its leader could have lost the lease.
func (l *Lease) InDanger() bool { return l.DeadlineUsed > LeaseDangerShare }

// An Audit is what an audit record says besides its [Request].
type Audit struct {
	Stage   string    // one of the Stage constants
	Message string    // of the response's status, without what it quotes of the request
	Latency []Latency // in printed order

	Denial     string   // ReasonWebhook, ReasonPolicy, ReasonQuota or ReasonPodSecurity, if admission refused the request
	DeniedBy   string   // the name of that webhook, policy or quota, or the level of Pod Security
	FailedOpen []string // the webhooks that failed, and let the request through

	Deprecated     bool   // the request used a deprecated API
	RemovedRelease string // the release that removes that API, as "1.32"
}

// A Latency is the time that one part of the API server spent on a request.
// Parts overlap, and do not add up to the total.
type Latency struct {
	Part     string // one of the Part constants, or one that a later Kubernetes adds
	Duration time.Duration
}

// A Trouble is what a known message says went wrong.
type Trouble struct {
	Subject  string        // what it happened to: an address, a key, an API or a lease
	Reason   string        // one of the Reason constants, never text from the log
	Duration time.Duration // of a wait that ended when the entry was logged
}

// Field returns the value of the event's first field with a key, or "".
func (ev *Event) Field(key string) string { return field(ev.Fields, key) }

// Field returns the value of the trace's first field with a key, or "".
func (t *Trace) Field(key string) string { return field(t.Fields, key) }

// Field returns the value of the step's first field with a key, or "".
func (s *Step) Field(key string) string { return field(s.Fields, key) }

func field(fields []Field, key string) string {
	for i := range fields {
		if fields[i].Key == key {
			return fields[i].Value
		}
	}
	return ""
}

// Spent returns the time of one part, or 0 if the record does not give it.
func (a *Audit) Spent(part string) time.Duration {
	for _, latency := range a.Latency {
		if latency.Part == part {
			return latency.Duration
		}
	}
	return 0
}

// EndsRequest reports whether the event is the last audit record of its
// request. Counting those counts each request once.
func (ev *Event) EndsRequest() bool {
	if ev.Audit == nil || ev.Request == nil {
		return false
	}
	// A request that fails authentication never gets further than ResponseStarted. One that
	// has a user got its 401 from behind a proxy, and has a ResponseComplete too.
	refused := ev.Audit.Stage == StageResponseStarted && ev.Request.Status == statusUnauthorized && ev.Request.User == ""
	return refused || ev.Audit.Stage == StageResponseComplete || ev.Audit.Stage == StagePanic
}

// SlowAfter is the duration past which the API server takes a request for slow.
const SlowAfter = 500 * time.Millisecond

const (
	statusUnauthorized    = 401
	statusTooManyRequests = 429
	statusServerError     = 500
)

// LongRunning reports whether the request lasts for as long as its client
// likes, as a watch, an exec or a streamed log does.
func (r *Request) LongRunning() bool {
	switch r.Verb {
	case "WATCH", "WATCHLIST", "PROXY", "CONNECT":
		return true
	}
	switch r.Subresource {
	case "attach", "exec", "log", "portforward", "proxy":
		return true
	}
	return strings.HasPrefix(r.URL, "/debug/pprof/")
}

// ListsByWatch reports whether the request is a watch that starts by sending every object, as a list does.
func (r *Request) ListsByWatch() bool {
	return r.Verb == "WATCH" && hasParameter(r.URL, "sendInitialEvents=true")
}

// Unpaged reports whether the request is a list that sets no limit.
func (r *Request) Unpaged() bool {
	if r.Verb != "LIST" {
		return false
	}
	_, query, _ := strings.Cut(r.URL, "?")
	hasLimit := strings.HasPrefix(query, "limit=") || strings.Contains(query, "&limit=")
	return !hasLimit || hasParameter(r.URL, "limit=0")
}

// hasParameter reports whether the query of a URL has a "name=value".
func hasParameter(url, parameter string) bool {
	_, query, _ := strings.Cut(url, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if pair == parameter {
			return true
		}
	}
	return false
}

// Slow reports whether Duration is over [SlowAfter] and the request is not long-running.
// The request of a trace has no Duration; see [Trace].
func (r *Request) Slow() bool { return r.Duration > SlowAfter && !r.LongRunning() }

// Failed reports whether the status is 401, 429 or 5xx. Other statuses, such
// as 404 and 409, are everyday answers of a healthy server.
func (r *Request) Failed() bool {
	return r.Status == statusUnauthorized || r.Status == statusTooManyRequests || r.Status >= statusServerError
}
