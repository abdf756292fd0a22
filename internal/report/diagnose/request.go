package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/parser"
)

// A Request is one slow or failed request, with all that the logs say of it.
// A trace that belongs to no request is one too, and is marked Internal.
type Request struct {
	parser.Request
	Span
	Server string
	// Weight is what it counts for in a sum. That is 1 and its own time, unless the logs were sampled.
	Weight Weight

	// Sightings has every entry about it. Audit and Trace are among them, or nil.
	Sightings    []*Sighting
	Audit, Trace *Sighting
	// Blocks are the sibling traces that releases before 1.26 print for its calls.
	Blocks []*Sighting

	Internal, Slow, Failed, TimedOut bool
	// LeaderLease says that it is a request for a leader's lease.
	LeaderLease bool
	// Class is where the API server's own clock saw the time go, as in an event's cause.
	Class   string
	Webhook string
	// Incident is the one that it is part of, or nil.
	Incident *Incident

	timed   *Sighting // the one that gave Class
	verdict verdict
}

// Duration returns how long the request took.
func (r *Request) Duration() time.Duration { return r.Span.Duration() }

// Client returns who made the request.
func (r *Request) Client() Client { return Client{r.Component, r.User, r.ClientIP} }

// Object returns "namespace/name", or as much of that as the request has.
func (r *Request) Object() string {
	if r.Resource == "namespaces" {
		return r.Name
	}
	return strings.Trim(r.Namespace+"/"+r.Name, "/")
}

// Serial returns what [Evidence.Serial] was when the request was first seen.
func (r *Request) Serial() int {
	return slices.MinFunc(r.Sightings, func(a, b *Sighting) int { return cmp.Compare(a.serial, b.serial) }).serial
}

func newRequest(s *Sighting, weight Weight) *Request {
	r := &Request{Request: s.Request, Span: s.Span, Server: s.Server, Weight: weight, Internal: s.source == fromBlock}
	r.Slow = s.source == fromTrace || !s.Request.LongRunning() && s.Duration() > parser.SlowAfter
	r.add(s)
	return r
}

func (r *Request) add(s *Sighting) {
	r.Sightings = append(r.Sightings, s)
	r.AuditID = cmp.Or(r.AuditID, s.Request.AuditID)
	r.Status = cmp.Or(r.Status, s.Request.Status)
	r.LeaderLease = r.LeaderLease || s.leaderLease
	r.Failed = r.Failed || s.failed
	switch s.source {
	case fromAudit:
		r.Audit = s
	case fromTrace, fromBlock:
		r.Trace = s
		r.Server = s.Server
	case fromAbort, fromPostTimeout, fromHandlerTimeout:
		r.TimedOut = true
	}
}

func (r *Request) has(source source) bool {
	return slices.ContainsFunc(r.Sightings, func(s *Sighting) bool { return s.source == source })
}

func (r *Request) compare(other *Request) int {
	if order := r.Span.compare(other.Span); order != 0 {
		return order
	}
	return r.Sightings[0].Compare(&other.Sightings[0].Entry)
}

// settleClass takes the class from the sighting that says most. A trace names
// more than an audit record does, but begins only after the queue.
func (r *Request) settleClass() {
	r.timed = cmp.Or(r.Trace, r.Sightings[0])
	if !r.namesItsTime(r.timed) {
		candidates := slices.Concat(r.Blocks, r.Sightings)
		for _, class := range []string{parser.ClassWebhook, ""} {
			if i := slices.IndexFunc(candidates, func(s *Sighting) bool { return r.namesItsTime(s) && (class == "" || s.Cause.Class == class) }); i >= 0 {
				r.timed = candidates[i]
				break
			}
		}
	}
	r.Class = r.timed.Cause.Class
	r.Webhook = r.timed.Webhook
}

func (r *Request) namesItsTime(s *Sighting) bool {
	const rounding = 10 * time.Millisecond
	return !isVague(s.Cause.Class) && 2*s.Cause.Duration+rounding >= r.Duration()
}

func isVague(class string) bool {
	return class == parser.ClassStorage || class == parser.ClassOther || class == parser.ClassUnknown
}

// clocksDisagree shows a log that was read in the wrong zone or year. Zones differ by a quarter of an hour at least.
func (r *Request) clocksDisagree() bool {
	return r.Audit != nil && r.Trace != nil && r.Audit.End.Sub(r.Trace.End).Abs() > 14*time.Minute
}

func (r *Request) isWrite() bool {
	return slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"}, r.Verb)
}

// builtInGroups are the API groups that kube-apiserver serves itself, less their ".k8s.io".
var builtInGroups = []string{
	"admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization", "certificates", "coordination", "discovery",
	"events", "flowcontrol.apiserver", "internal.apiserver", "networking", "node", "rbac.authorization", "resource", "scheduling", "storage", "storagemigration",
}

// isExtension reports whether the request is for a custom resource or an aggregated API.
func (r *Request) isExtension() bool {
	return strings.Contains(r.APIGroup, ".") && !slices.Contains(builtInGroups, strings.TrimSuffix(r.APIGroup, ".k8s.io"))
}

// WebhookCalls returns the sightings whose time went to a webhook, one for each call.
func (r *Request) WebhookCalls() []*Sighting {
	isCall := func(s *Sighting) bool { return s != nil && s.Cause.Class == parser.ClassWebhook }
	if calls := only(append([]*Sighting{r.Trace}, r.Blocks...), isCall); calls != nil {
		return calls
	}
	return only([]*Sighting{r.Audit}, isCall)
}
