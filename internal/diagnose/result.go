package diagnose

import (
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// A Health is the worst severity of any incident above a notice, or else Healthy or HealthUnknown.
type Health string

// The values of Health that are no severity.
const (
	Healthy       Health = "healthy"
	HealthUnknown Health = "unknown"
)

// A Result is all that the engine found.
type Result struct {
	Health Health
	// Incidents has the roots first: by severity, then ongoing before over, then by harm. Their symptoms follow.
	Incidents []*Incident
	// Omitted counts, by cause, the mildest incidents past the limit.
	Omitted map[Cause]int
	// Silenced counts the incidents that the user's rules hid, and SilencedLines the lines that they kept from being evidence.
	Silenced, SilencedLines int
	// Changes are in order of time. ChangesLeftOut counts those past the limit.
	Changes        []Change
	ChangesLeftOut int
	// UnrecognisedErrors has the most frequent first.
	UnrecognisedErrors []ErrorPattern
	// ClockDoubts says where the times of two logs disagree, and what to do about it.
	ClockDoubts []string
	// BlindSpots says what the logs could not show, and what would.
	BlindSpots []string
	// Servers names the API servers and stores whose logs were read, in the order of the alphabet. It has no client.
	Servers []string
	Seen    Seen
	// Sampled says that a flood made some requests stand for others. Their counts are still exact.
	Sampled bool
}

// Seen is what kinds of log there were, asked about or not.
type Seen struct {
	// Version is the API server's, as logged last.
	Version string
	// APIServerLog says that there were lines of an API server, besides its audit log.
	APIServerLog bool
	Audit        bool
	// AuditThinned says that an audit log lacks its healthy requests, for all or part of its time.
	AuditThinned bool
	// RequestTraces says that there was a trace of a request, and TracesByDefault that the version prints them without -v=2.
	RequestTraces, TracesByDefault bool
	HTTPLines, Etcd, Datastore     bool
}

// An ErrorPattern is the error and fatal lines that no rule knows and that differ only in their names and numbers.
type ErrorPattern struct {
	Pattern string `json:"pattern"`
	Count   int    `json:"count"`
	Span
	Role    Role   `json:"role"`
	Example string `json:"example"`
}

// A Request is one slow or failed request, with all that the logs say of it.
// A trace that belongs to no request is one too, and is marked Internal.
type Request struct {
	parser.Request
	Span
	Server string
	// Count is 1, unless a flood made it stand for others like it. Time is the time of them all.
	Count int
	Time  time.Duration

	Internal, Slow, Failed, TimedOut bool
	// LeaderLease says that it is a request for a leader's lease.
	LeaderLease bool
	// Class is where the API server's own clock saw the time go, as in an event's cause.
	Class string
	// Webhook is the one that was slow, or that failed or rejected it.
	Webhook      string
	WebhookCalls []WebhookCall
	// Listed is the number of objects in a list, or 0 if no trace says.
	Listed int
	// Error is the text of its error, or "".
	Error string

	// Cause and Incident, which is an id, are "" if it is part of no incident. Why says which rule decided.
	Cause    Cause
	Incident string
	Why      string
	// Entries are all that tell of it. The first has its error, or else says where its time went.
	Entries []Entry
	// Blocks are the sibling traces that releases before 1.26 print for its calls.
	Blocks []Entry
}

// A WebhookCall is a slow call of a webhook.
type WebhookCall struct {
	Name, Type string
	Duration   time.Duration
}

// A Line is a line that tells of trouble.
type Line struct {
	Entry
	// Span is that of the wait that it tells of.
	Span    Span
	Role    Role
	Subject string
	// Count is how many lines it stands for. Like lines of one second are given once.
	Count int
	// Cause and Incident, which is an id, are "" for a line of the kind that healthy logs have too.
	Cause    Cause
	Incident string
	// LostLease names the lease that its holder says it has lost.
	LostLease string
	// Policy and Reason are those of a failed admission webhook.
	Policy, Reason string
}
