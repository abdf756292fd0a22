package event

import "github.com/klogtrace/klogtrace/parser"

// This file lists the keys of an event, in their order. Encoding, decoding, redaction, the keys
// that can be dropped and the index schema all follow from it. To add a key, add its line here.

// A Content says what a string holds, and so how it is redacted and indexed.
type Content uint8

// What a string can hold.
const (
	Fixed          Content = iota // one of our own words, a number or an id; never redacted
	Label                         // text that events are grouped or diagnosed by
	Prose                         // a sentence, which may repeat any value
	Value                         // a URL or a field's value, which may too
	User                          // a user's name
	ServiceAccount                // NAMESPACE:NAME
	Name                          // of a namespace, machine, API, webhook or client, or a text made of such names
	ObjectName                    // the name of the object of a request
	SecretName                    // the same, if that is a Secret
	JSON                          // a JSON object, whose strings are each a Value
)

func nameOfObject(resource string) Content {
	if resource == "secrets" {
		return SecretName
	}
	return ObjectName
}

func (w *walker) event(ev *Event) {
	w.time("time", &ev.Time)
	w.id("id", &ev.ID)
	w.text("kind", &ev.Kind, Fixed)
	w.text("level", &ev.Level, Fixed)
	w.text("message", &ev.Message, Prose)
	w.number("pid", &ev.PID, ev.PID != 0)
	w.text("caller", &ev.Caller, Label)
	w.text("prefix", &ev.Prefix, Value)
	w.fields("fields", &ev.Fields, Value)
	object(w, "trace", &ev.Trace, (*walker).trace)
	object(w, "request", &ev.Request, (*walker).request)
	object(w, "cause", &ev.Cause, (*walker).cause)
	object(w, "webhook", &ev.Webhook, (*walker).webhook)
	object(w, "lease", &ev.Lease, (*walker).lease)
	object(w, "audit", &ev.Audit, (*walker).audit)
	object(w, "trouble", &ev.Trouble, (*walker).trouble)
	object(w, "stall", &ev.Stall, (*walker).stall)
	w.number("count", &ev.Count, ev.Count != 0)
	object(w, "summary", &ev.Summary, (*walker).summary)
	w.json("incident", &ev.Incident)
	w.text("problem", &ev.Problem, Fixed)
	w.text("raw", &ev.Raw, Prose)
	w.text("server", &ev.Server, Name)
	w.text("tag", &ev.Origin.Tag, Fixed) // an Origin is shared, and is redacted apart from its events
	w.text("stream", &ev.Stream, Label)
	w.fields("attributes", &ev.Attributes, Fixed)
}

func (w *walker) trace(t *parser.Trace) {
	w.text("number", &t.Number, Fixed)
	w.text("name", &t.Name, Label)
	w.time("start", &t.Start)
	dated := !t.Start.IsZero()
	w.millis("duration_ms", &t.Duration, dated || t.Duration != 0)
	w.fields("fields", &t.Fields, Value)
	objects(w, "steps", &t.Steps, func(step *parser.Step) {
		w.stepType("type", (*isSpan)(&step.Span))
		w.number("depth", &step.Depth, always)
		w.text("name", &step.Name, Label)
		w.millis("offset_ms", &step.Offset, dated)
		w.millis("duration_ms", &step.Duration, always)
		w.fields("fields", &step.Fields, Value)
	})
}

func (w *walker) request(r *parser.Request) {
	w.text("verb", &r.Verb, Fixed)
	w.text("url", &r.URL, Value)
	w.text("api_group", &r.APIGroup, Name)
	w.text("api_version", &r.APIVersion, Fixed)
	w.text("resource", &r.Resource, Name)
	w.text("subresource", &r.Subresource, Name)
	w.text("namespace", &r.Namespace, Name)
	w.text("name", &r.Name, nameOfObject(r.Resource))
	w.text("audit_id", &r.AuditID, Fixed)
	w.text("client_ip", &r.ClientIP, Label)
	w.text("user_agent", &r.UserAgent, Name)
	w.text("component", &r.Component, Name)
	w.text("service_account", &r.ServiceAccount, ServiceAccount)
	w.text("user", &r.User, User)
	w.text("impersonated_user", &r.ImpersonatedUser, User)
	w.number("status", &r.Status, r.Status != 0)
	w.millis("duration_ms", &r.Duration, r.Duration != 0)
}

func (w *walker) cause(c *parser.Cause) {
	w.text("class", &c.Class, Fixed)
	w.millis("duration_ms", &c.Duration, c.Duration != 0)
	w.text("step", &c.Step, Label)
}

func (w *walker) webhook(h *parser.Webhook) {
	w.text("name", &h.Name, Name)
	w.text("type", &h.Type, Fixed)
	w.text("policy", &h.Policy, Fixed)
	w.text("url", &h.URL, Label)
	w.text("reason", &h.Reason, Fixed)
}

func (w *walker) lease(l *parser.Lease) {
	w.text("role", &l.Role, Fixed)
	w.share("deadline_used", &l.DeadlineUsed, l.Role == parser.RoleLeader)
}

func (w *walker) audit(a *parser.Audit) {
	w.text("stage", &a.Stage, Fixed)
	w.text("message", &a.Message, Prose)
	w.latency("latency_ms", &a.Latency)
	w.text("denial", &a.Denial, Fixed)
	w.text("denied_by", &a.DeniedBy, Name)
	w.texts("failed_open", &a.FailedOpen, Name, len(a.FailedOpen) > 0)
	w.flag("deprecated", &a.Deprecated)
	w.text("removed_release", &a.RemovedRelease, Fixed)
}

func (w *walker) trouble(t *parser.Trouble) {
	w.text("subject", &t.Subject, Name)
	w.text("reason", &t.Reason, Fixed)
	w.millis("duration_ms", &t.Duration, t.Duration != 0)
}

func (w *walker) stall(s *Stall) {
	w.time("start", &s.Start)
	w.millis("duration_ms", &s.Duration, always)
	w.number("requests", &s.Requests, s.Requests != 0)
	w.number("leader_leases", &s.LeaderLeases, always)
	w.texts("components", &s.Components, Name, always)
	w.texts("trace_numbers", &s.TraceNumbers, Fixed, always)
}

func (w *walker) summary(s *Summary) {
	w.time("start", &s.Start)
	w.number("requests", &s.Requests, always)
	w.number("streams", &s.Streams, s.Streams != 0)
	objects(w, "calls", &s.Calls, w.call)
	w.numbers("per_second", &s.PerSecond)
	w.text("alive", &s.Alive, Fixed)
	w.text("quick", &s.Quick, Fixed)
	objects(w, "heartbeats", &s.Heartbeats, func(h *Heartbeats) {
		w.text("node", &h.Node, ObjectName)
		w.numbers("at_ms", &h.At)
	})
}

func (w *walker) call(c *Call) {
	w.text("user", &c.User, User)
	w.text("impersonated_user", &c.ImpersonatedUser, User)
	w.text("component", &c.Component, Name)
	w.text("verb", &c.Verb, Fixed)
	w.text("resource", &c.Resource, Name)
	w.text("stream", &c.Stream, Fixed)
	w.text("deprecated_api", &c.DeprecatedAPI, Name)
	w.text("removed_release", &c.RemovedRelease, Fixed)
	w.flag("rest", &c.Rest)
	w.number("requests", &c.Requests, always)
	w.number("errors", &c.Errors, c.Errors != 0)
	w.number("unpaged", &c.Unpaged, c.Unpaged != 0)
	w.millis("total_ms", &c.Total, c.Total != 0)
	w.millis("max_ms", &c.Longest, c.Longest != 0)
	w.numbers("latency", &c.Latency)
	w.numbers("counts", &c.Counts)
	w.text("name", &c.Name, nameOfObject(c.Resource))
	w.number("lead", &c.Lead, c.Lead != 0)
}
