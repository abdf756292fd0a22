package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// The names of the rows for requests whose lines give no client, or no resource or user.
const (
	noClient = "(not printed)"
	none     = "(none)"
)

// A Request is a slow or failed request, or a trace of other work.
// With several clusters, its server's name starts with the cluster's.
type Request struct {
	*diagnose.Request
	Cluster string
	// Details has an item for each of Entries and then of Blocks. One for which there was no room is empty.
	Details []*Detail
}

// Duration returns how long it took.
func (r *Request) Duration() time.Duration { return r.Span.Duration() }

// ClientName returns its name in the table of clients.
func (r *Request) ClientName() string { return cmp.Or(r.Component, r.User, noClient) }

// ResourceName returns its name in the table of resources.
func (r *Request) ResourceName() string { return cmp.Or(r.Resource, none) }

// Object returns "namespace/name", or as much of that as it has.
func (r *Request) Object() string { return objectOf(&r.Request.Request) }

// Action returns words such as "Update pods/status".
func (r *Request) Action() string {
	verb, trace := r.Verb, r.trace()
	switch {
	case r.URL == "" && trace != nil:
		return trace.name
	case r.URL == "":
		return "a request that no line names"
	case trace != nil:
		verb, _, _ = strings.Cut(trace.name, " ")
	}
	return strings.TrimSuffix(verb+" "+cmp.Or(r.Resource, r.URL)+"/"+r.Subresource, "/")
}

// trace returns the detail of its own trace, or nil.
func (r *Request) trace() *Detail {
	own := r.Details[:min(len(r.Details), len(r.Entries))]
	if i := slices.IndexFunc(own, func(d *Detail) bool { return d.Number != "" }); i >= 0 {
		return own[i]
	}
	return nil
}

func (r *Request) impact() (im Impact) {
	if r.Slow && !r.Internal {
		im.Slow = r.Count
		im.Total = Millis(r.Time)
	}
	if r.Failed && !r.Internal {
		im.Failed = r.Count
	}
	return im
}
