package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/timerange"
	"github.com/klogtrace/klogtrace/parser"
)

// A Scope is what the user asks about. An empty field admits everything.
type Scope struct {
	Window timerange.Window
	// Cluster is a whole name, and Server is part of one.
	Cluster, Server string
	RequestFilter

	latest time.Time // of the events that FollowDate was given
}

// A RequestFilter picks requests by what they are. An empty field admits everything.
type RequestFilter struct {
	// Client is part of a component's or a user's name, or a whole address.
	Client string
	// User is part of the name of the user who made the request, or who was impersonated.
	User            string
	Namespace, Name string
	// Resource is as in a URL, such as "pods" or "pods/status".
	Resource string
	// Verb is a list such as "create,PUT", and Status one such as "429,5xx".
	Verb, Status string
}

// methodOfVerb has the verbs that an audit record spells otherwise than an event.
var methodOfVerb = map[string]string{"CREATE": "POST", "UPDATE": "PUT", "DELETECOLLECTION": "DELETE", "APPLY": "PATCH", "WATCHLIST": "WATCH"}

// ClusterOf returns the cluster that an event came from, or "".
func ClusterOf(ev *event.Event) string {
	for _, attribute := range ev.Attributes {
		if attribute.Key == "cluster" {
			return attribute.Value
		}
	}
	return ""
}

// Check names a status that cannot be read.
func (f *RequestFilter) Check() error {
	if f.Status == "" {
		return nil
	}
	for status := range strings.SplitSeq(strings.ToLower(f.Status), ",") {
		digits := strings.Replace(strings.TrimSpace(status), "xx", "00", 1)
		if code, err := strconv.Atoi(digits); err != nil || code < 100 || code > 599 {
			return fmt.Errorf("--status: %q is neither a status such as 429 nor a class such as 5xx", status)
		}
	}
	return nil
}

// NarrowsRequests reports whether only some requests of a server are asked about.
func (f *RequestFilter) NarrowsRequests() bool { return *f != RequestFilter{} }

// admitsRequest reports whether a request is asked about, whatever its time and server. It may be nil.
func (f *RequestFilter) admitsRequest(r *parser.Request) bool {
	if !f.NarrowsRequests() {
		return true
	}
	return r != nil && f.admitsClient(r) && f.admitsObject(r) &&
		anyOf(f.Verb, func(verb string) bool { return methodOf(verb) == methodOf(r.Verb) }) &&
		anyOf(f.Status, func(status string) bool { return hasStatus(r, status) })
}

func (f *RequestFilter) admitsClient(r *parser.Request) bool {
	// A trace names no user, but the User-Agent of a controller has its service account.
	isUser := func(text string) bool {
		return strings.Contains(r.User, text) || strings.Contains(r.ImpersonatedUser, text) ||
			r.ServiceAccount != "" && strings.Contains("system:serviceaccount:"+r.ServiceAccount, text)
	}
	return isUser(f.User) && (isUser(f.Client) || strings.Contains(r.Component, f.Client) || r.ClientIP == f.Client)
}

func (f *RequestFilter) admitsObject(r *parser.Request) bool {
	resource, subresource, _ := strings.Cut(f.Resource, "/")
	return (f.Namespace == "" || r.Namespace == f.Namespace) &&
		(f.Name == "" || r.Name == f.Name) &&
		(resource == "" || strings.EqualFold(r.Resource, resource)) &&
		(subresource == "" || r.Subresource == subresource)
}

// anyOf reports whether an item of a list with commas fits, or the list is empty.
func anyOf(list string, fits func(string) bool) bool {
	for item := range strings.SplitSeq(list, ",") {
		if list == "" || fits(strings.TrimSpace(item)) {
			return true
		}
	}
	return false
}

func methodOf(verb string) string {
	verb = strings.ToUpper(verb)
	if method, differs := methodOfVerb[verb]; differs {
		return method
	}
	return verb
}

func hasStatus(r *parser.Request, status string) bool {
	return r.Status > 0 && strings.HasPrefix(strconv.Itoa(r.Status), strings.TrimRight(status, "xX"))
}

func (s *Scope) admitsCluster(cluster string) bool { return s.Cluster == "" || cluster == s.Cluster }

func (s *Scope) admitsServer(server string) bool { return strings.Contains(server, s.Server) }

// Admits reports whether an event is asked about. One that names no request is not, once requests are narrowed.
func (s *Scope) Admits(ev *event.Event) bool {
	return s.admitsCluster(ClusterOf(ev)) && s.admits(observe.SpanOf(ev), ev.Server, ev.Request)
}

// admits is Admits within one cluster. The request is nil for a line.
func (s *Scope) admits(span observe.Span, server string, r *parser.Request) bool {
	return s.Window.Overlaps(span.Start.UTC(), span.End.UTC()) && s.admitsServer(server) && s.admitsRequest(r)
}

// FollowDate keeps a window of clocks on the last day that the logs reach, and reports whether an event
// has moved it. Nothing that came before that event is in the new window.
func (s *Scope) FollowDate(ev *event.Event) bool {
	if !s.Window.Undated || !isDated(ev) || !ev.Time.After(s.latest) {
		return false
	}
	s.latest = ev.Time
	before := s.Window
	s.Window = before.LatestBy(ev.Time.Add(timerange.Context))
	return !s.Window.Since.Equal(before.Since)
}

// isDated is false for an entry that may have the time at which it was read.
func isDated(ev *event.Event) bool {
	return ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog && ev.Problem == ""
}

// String returns words such as "since 2026-12-25 21:00:00 UTC, client kubelet".
func (s *Scope) String() string {
	clock := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return at.Format(time.DateTime) + " UTC"
	}
	var parts []string
	for _, part := range [][2]string{
		{"cluster", s.Cluster}, {"since", clock(s.Window.Since)}, {"until", clock(s.Window.Until)}, {"server", s.Server}, {"client", s.Client}, {"user", s.User},
		{"verb", s.Verb}, {"namespace", s.Namespace}, {"resource", s.Resource}, {"name", s.Name}, {"status", s.Status},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, ", ")
}
