// Package request makes one request of all the records that tell of it.
package request

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// A Request is one slow, failed or refused request, with all that the logs say of it.
// A trace that belongs to no request is one too, and is marked Internal.
type Request struct {
	// Request is that of its first record. AuditID and Status are from any.
	*parser.Request
	AuditID string
	Status  int
	observe.Span
	Server, Machine string
	// Count and Time are what it counts for in a sum. That is 1 and its own time, except in a flood.
	Count int
	Time  time.Duration

	// Records has every entry about it. Audit and Trace are among them, or nil.
	Records      []*observe.Record
	Audit, Trace *observe.Record
	// Blocks are the sibling traces that releases before 1.26 print for its calls.
	Blocks []*observe.Record
	// Timed is the record that says best where the time went. Class and Webhook are what it says.
	Timed          *observe.Record
	Class, Webhook string

	Internal, Slow, Failed, TimedOut, LeaderLease bool

	took time.Duration
	// room is where Records starts out. Most requests have a trace or an audit record, or both.
	room [2]*observe.Record
}

func newRequest(first *observe.Record) *Request {
	r := new(Request)
	r.Records = r.room[:0]
	r.Request = &first.Request
	r.Span = first.Span
	r.Server = first.Server
	r.Machine = first.Machine
	r.took = first.Duration()
	r.Count = 1 + first.Others
	r.Time = r.took + first.OthersTime
	r.Internal = first.Source == observe.FromBlock
	r.Slow = first.Source == observe.FromTrace || !first.Request.LongRunning() && r.took > parser.SlowAfter
	r.add(first)
	return r
}

func (r *Request) add(record *observe.Record) {
	r.Records = append(r.Records, record)
	r.AuditID = cmp.Or(r.AuditID, record.Request.AuditID)
	r.Status = cmp.Or(r.Status, record.Request.Status)
	r.LeaderLease = r.LeaderLease || record.LeaderLease
	r.Failed = r.Failed || record.Failed
	switch record.Source {
	case observe.FromAudit:
		r.Audit = record
	case observe.FromTrace, observe.FromBlock:
		r.Trace = record
		r.Server = record.Server
		r.Machine = record.Machine
	case observe.FromAbort, observe.FromPostTimeout, observe.FromHandlerTimeout:
		r.TimedOut = true
	}
}

// MarkRecordsJudged keeps its records from being joined again.
func (r *Request) MarkRecordsJudged() {
	for _, record := range r.Records {
		record.Judged = true
	}
	for _, block := range r.Blocks {
		block.Judged = true
	}
}

func (r *Request) has(source observe.Source) bool {
	return slices.ContainsFunc(r.Records, func(record *observe.Record) bool { return record.Source == source })
}

// Compare orders requests by their starts.
func Compare(a, b *Request) int {
	if order := observe.CompareSpans(a.Span, b.Span); order != 0 {
		return order
	}
	return a.Records[0].Entry.Compare(&b.Records[0].Entry)
}

// Described returns what its records say of it, as an event would.
func (r *Request) Described() parser.Request {
	described := *r.Request
	described.AuditID = r.AuditID
	described.Status = r.Status
	return described
}

// Duration returns how long the request took.
func (r *Request) Duration() time.Duration { return r.took }

// ShareOf returns which share of the request's time a part is.
func (r *Request) ShareOf(part time.Duration) float64 {
	return float64(part) / float64(max(r.Duration(), 1))
}

// Client returns who made the request.
func (r *Request) Client() observe.Client {
	return observe.Client{Component: r.Component, User: r.User, IP: r.ClientIP}
}

// Object returns "namespace/name", or as much of that as the request has.
func (r *Request) Object() string {
	if r.Resource == "namespaces" {
		return r.Name
	}
	return strings.Trim(r.Namespace+"/"+r.Name, "/")
}

// IsWrite reports whether the request changes something.
func (r *Request) IsWrite() bool { return observe.IsWrite(r.Verb) }

// Listed returns the number of objects in a list, or 0 if no trace says.
func (r *Request) Listed() int {
	if r.Trace == nil {
		return 0
	}
	return r.Trace.Listed
}

// Spent returns the latency annotations, which are zero without an audit record.
func (r *Request) Spent() observe.Spent {
	if r.Audit == nil {
		return observe.Spent{}
	}
	return r.Audit.Spent
}

// Telling returns the record with the request's error, or else the one that says where its time went.
func (r *Request) Telling() *observe.Record {
	for _, record := range r.Records {
		if record.Signal.Kind != "" {
			return record
		}
	}
	for _, block := range r.Blocks {
		if block.Signal.Kind != "" {
			return block
		}
	}
	return r.Timed
}

// Signal returns what the request's error says.
func (r *Request) Signal() observe.Signal { return r.Telling().Signal }

// settleClass takes the class from the record that says most. A trace names
// more than an audit record does, but begins only after the queue.
func (r *Request) settleClass() {
	r.Timed = cmp.Or(r.Trace, r.Records[0])
	if len(r.Records)+len(r.Blocks) > 1 && !r.namesItsTime(r.Timed) {
		naming := observe.Only(slices.Concat(r.Blocks, r.Records), r.namesItsTime)
		inWebhook := observe.Only(naming, func(record *observe.Record) bool { return record.Cause.Class == parser.ClassWebhook })
		r.Timed = slices.Concat(inWebhook, naming, []*observe.Record{r.Timed})[0]
	}
	r.Class = r.Timed.Cause.Class
	r.Webhook = r.Timed.Webhook
}

func (r *Request) namesItsTime(record *observe.Record) bool {
	const rounding = 10 * time.Millisecond
	return !isVague(record.Cause.Class) && 2*record.Cause.Duration+rounding >= r.Duration()
}

// WaitedIn reports whether most of the request's time is of one class. That
// part must be slow by itself, or nearly all: less is ordinary work on a busy machine.
func (r *Request) WaitedIn(class string) bool {
	spent := r.Timed.Cause.Duration
	return r.Class == class && r.namesItsTime(r.Timed) && (spent >= parser.SlowAfter || r.ShareOf(spent) >= limit.NearlyAll)
}

// IsVague reports whether the request's own records do not say what it waited for.
func (r *Request) IsVague() bool { return isVague(r.Class) }

func isVague(class string) bool {
	return class == parser.ClassStorage || class == parser.ClassOther || class == parser.ClassUnknown
}

// builtInGroups are the API groups that kube-apiserver serves itself, less their ".k8s.io".
var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates", "coordination", "discovery",
	"events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// IsExtensionGroup reports whether an API group is that of custom resources or of an aggregated API.
func IsExtensionGroup(group string) bool {
	return strings.Contains(group, ".") && !slices.Contains(builtInGroups, strings.TrimSuffix(group, ".k8s.io"))
}

// IsExtension reports whether the request is for a custom resource or an aggregated API.
func (r *Request) IsExtension() bool { return IsExtensionGroup(r.APIGroup) }

// WebhookCalls returns the records whose time went to a webhook, one for each call.
func (r *Request) WebhookCalls() []*observe.Record {
	isCall := func(record *observe.Record) bool { return record != nil && record.Cause.Class == parser.ClassWebhook }
	if calls := observe.Only(append([]*observe.Record{r.Trace}, r.Blocks...), isCall); calls != nil {
		return calls
	}
	return observe.Only([]*observe.Record{r.Audit}, isCall)
}
