package report

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// The names of the rows for requests whose lines give no client or no resource.
const (
	noClient   = "(not printed)"
	noResource = "(none)"
)

// A sheet is the rows of a list while they are added up.
type sheet[Row any] map[string]*Row

func (s sheet[Row]) row(name string) *Row {
	if s[name] == nil {
		s[name] = new(Row)
	}
	return s[name]
}

func (s sheet[Row]) sorted(weight func(*Row) float64) []*Row {
	rows := []*Row{}
	for _, name := range heaviestFirst(s, weight) {
		rows = append(rows, s[name])
	}
	return rows
}

// timeOf weighs a row in seconds. A failure weighs like a second of waiting.
func timeOf(l *Load) float64 { return time.Duration(l.Total).Seconds() + float64(l.Failed) }

func nameLoad(l *Load, name string) { l.Name = name }

// loadsBy adds up requests by a name. Those whose name is "" are left out.
func loadsBy(requests []*diagnose.Request, nameOf func(*diagnose.Request) string) []*Load {
	loads := sheet[Load]{}
	for _, r := range requests {
		if name := nameOf(r); name != "" {
			loads.row(name).Name = name
			loads.row(name).addRequest(r)
		}
	}
	return loads.sorted(timeOf)
}

func (r *Report) addIncidents() {
	r.Incidents = []*Incident{}
	for _, inc := range r.diagnosis.Incidents {
		r.Incidents = append(r.Incidents, &Incident{inc, impactOf(inc.Impact)})
	}
	for _, omitted := range r.diagnosis.Omitted {
		r.LeftOut["incidents"] += omitted
	}
}

// HasIncident reports whether there is an incident with a cause, listed or not.
func (r *Report) HasIncident(cause diagnose.Cause) bool {
	for _, inc := range r.Incidents {
		if inc.Cause == cause {
			return true
		}
	}
	return r.diagnosis.Omitted[cause] > 0
}

// ReadAnything reports whether the input had any entry at all.
func (r *Report) ReadAnything() bool { return r.allEntries > 0 }

// UnderstoodAnything reports whether any entry was in a format that is known.
func (r *Report) UnderstoodAnything() bool { return r.klogEntries > 0 }

func (r *Report) addRequests() {
	var requests, slow, internal []*diagnose.Request
	for _, request := range r.diagnosis.Requests {
		if request.Internal {
			internal = append(internal, request)
			r.OtherWork.addRequest(request)
			continue
		}
		requests = append(requests, request)
		if request.Slow {
			slow = append(slow, request)
			r.Requests.addTime(request.Weight, request.Duration())
		}
		if request.Failed {
			r.Failed += request.Weight.Count
		}
		if request.TimedOut {
			r.Timeouts += request.Weight.Count
		}
	}
	r.Parts = r.diagnosis.Folded
	timed := slow
	if slow == nil {
		timed = internal
	}
	r.Causes = loadsBy(timed, func(r *diagnose.Request) string { return r.Class })
	r.Clients = capped(r, "clients", loadsBy(requests, clientOf), 0)
	r.Resources = capped(r, "resources", loadsBy(requests, func(r *diagnose.Request) string { return cmp.Or(r.Resource, noResource) }), 0)
	r.Namespaces = capped(r, "namespaces", loadsBy(requests, func(r *diagnose.Request) string { return r.Namespace }), 0)
	r.Servers = capped(r, "servers", serversOf(requests, r.diagnosis.Traffic), 0)
	r.Errors = capped(r, "errors", errorsOf(requests), 0)
	r.ErrorLines = capped(r, "error_lines", errorLinesOf(r.diagnosis.Lines), 0)
	r.Lists = capped(r, "expensive_lists", listsOf(slow), 0)
	r.LeaderLeases = capped(r, "leader_leases", r.leasesOf(slow), 0)
	r.Slowest = longestTraces(r.diagnosis.Requests, r.fewRows())
}

func clientOf(r *diagnose.Request) string { return cmp.Or(r.Component, r.User, noClient) }

func serversOf(requests []*diagnose.Request, traffic []diagnose.Traffic) (servers []*Server) {
	impacts := sheet[diagnose.Impact]{}
	for _, r := range requests {
		impacts.row(r.Server).Add(r)
	}
	for _, t := range traffic {
		impacts.row(t.Server).All += t.Requests
	}
	for _, name := range heaviestFirst(impacts, func(im *diagnose.Impact) float64 { return im.Time.Seconds() + float64(im.Failed) }) {
		servers = append(servers, &Server{name, impactOf(*impacts[name])})
	}
	return servers
}

// causeOf returns the cause of a request's incident, or "" if it is in none.
func causeOf(r *diagnose.Request) diagnose.Cause {
	if r.Incident == nil {
		return ""
	}
	return r.Incident.Cause
}

func errorsOf(requests []*diagnose.Request) []*Error {
	failures := sheet[Error]{}
	for _, r := range requests {
		if !r.Failed {
			continue
		}
		row := failures.row(fmt.Sprint(r.Status, causeOf(r)))
		if row.Example == "" {
			*row = Error{Status: r.Status, Cause: causeOf(r), Example: r.BestEntry().Text}
		}
		row.Count += r.Weight.Count
	}
	return failures.sorted(func(e *Error) float64 { return float64(e.Count) })
}

func errorLinesOf(lines []diagnose.Line) []*ErrorLine {
	kinds := sheet[ErrorLine]{}
	for _, line := range lines {
		row := kinds.row(line.Kind + " " + line.Subject)
		row.Kind = line.Kind
		row.Subject = line.Subject
		row.Example = cmp.Or(row.Example, line.Text)
		row.Span = row.Join(diagnose.Span{Start: line.Time, End: line.Time})
		row.Count += line.Count
	}
	return kinds.sorted(func(l *ErrorLine) float64 { return float64(l.Count) })
}

func listsOf(slow []*diagnose.Request) []*List {
	lists := sheet[List]{}
	for _, r := range slow {
		if r.Verb == "LIST" {
			row := lists.row(fmt.Sprintf("%q%q%q", clientOf(r), r.Resource, r.Namespace))
			row.Name = clientOf(r)
			row.Resource = r.Resource
			row.Namespace = r.Namespace
			row.Objects = max(row.Objects, r.Listed())
			row.addRequest(r)
		}
	}
	return lists.sorted(func(l *List) float64 { return timeOf(&l.Load) })
}

func (r *Report) leasesOf(slow []*diagnose.Request) []*Lease {
	leases := sheet[Lease]{}
	for _, request := range slow {
		if request.LeaderLease {
			row := leases.row(request.Object())
			row.Name = request.Object()
			row.addRequest(request)
			row.DeadlineUsed = math.Round(1000*float64(row.Longest)/float64(max(r.LeaseDeadline, 1))) / 1000
		}
	}
	return leases.sorted(func(l *Lease) float64 { return float64(l.Longest) })
}

// addWebhooks adds the slow calls to the failures.
func (r *Report) addWebhooks(failures *tally[Webhook]) {
	webhooks := sheet[Webhook]{}
	for _, w := range failures.sorted(func(w *Webhook, name string) { w.Name = name }) {
		webhooks[w.Name] = w
	}
	for _, request := range r.diagnosis.Requests {
		for _, call := range request.WebhookCalls() {
			name := cmp.Or(call.Webhook, "(unnamed)")
			webhooks.row(name).Name = name
			webhooks.row(name).addTime(diagnose.Weight{Count: request.Weight.Count, Time: call.Cause.Duration * time.Duration(request.Weight.Count)}, call.Cause.Duration)
		}
	}
	r.Webhooks = capped(r, "webhooks", webhooks.sorted(func(w *Webhook) float64 { return timeOf(&w.Load) + float64(w.failures()) }), failures.dropped)
}
