package diagnose

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/timerange"
	"github.com/klogtrace/klogtrace/parser"
)

// A Scope is what the user asks about. What lies outside it is still evidence.
// An empty field admits everything.
type Scope struct {
	Window timerange.Window
	// Server is part of a server's name.
	Server string
	// Client is part of a component's or a user's name, or a whole address.
	Client    string
	Namespace string
	// Resource is as in a URL, such as "pods" or "pods/status".
	Resource string
}

// AdmitsServer reports whether a server is asked about.
func (s *Scope) AdmitsServer(server string) bool { return strings.Contains(server, s.Server) }

// NarrowsRequests reports whether only some requests of a server are asked about.
func (s *Scope) NarrowsRequests() bool {
	return s.Client != "" || s.Namespace != "" || s.Resource != ""
}

// AdmitsRequest reports whether a request is asked about, whatever its time and server.
func (s *Scope) AdmitsRequest(r *parser.Request) bool {
	if !s.NarrowsRequests() {
		return true
	}
	resource, subresource, _ := strings.Cut(s.Resource, "/")
	return (strings.Contains(r.Component, s.Client) || strings.Contains(r.User, s.Client) || strings.Contains(r.ServiceAccount, s.Client) || r.ClientIP == s.Client) &&
		(s.Namespace == "" || r.Namespace == s.Namespace) &&
		(resource == "" || strings.EqualFold(r.Resource, resource)) &&
		(subresource == "" || r.Subresource == subresource)
}

func (s *Scope) admits(span Span, server string, r *parser.Request) bool {
	return s.Window.Overlaps(span.Start, span.End) && s.AdmitsServer(server) && s.AdmitsRequest(r)
}
