package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/report"
	"github.com/klogtrace/klogtrace/internal/terminal"
	"github.com/klogtrace/klogtrace/parser"
)

// A mark is a line that tells of trouble, or the loss of a lease.
type mark struct {
	Time    int64  `json:"time"`
	Cluster string `json:"cluster,omitempty"`
	Server  string `json:"server"`
	Text    string `json:"text"`
	// Shape is a key of SHAPES in paint.js.
	Shape string `json:"shape"`
	// Count is how many lines it stands for. It is 0 for what no line says.
	Count   int  `json:"count"`
	OfStore bool `json:"ofStore,omitempty"`

	// Incident and Row, the request that it tells of, count from 1.
	Incident int    `json:"incident,omitempty"`
	Row      int    `json:"row,omitempty"`
	Cause    string `json:"cause,omitempty"`
	Class    string `json:"class,omitempty"`
	Lease    string `json:"lease,omitempty"`
	Webhook  string `json:"webhook,omitempty"`
	Policy   string `json:"policy,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

func (d *data) addMarks(r *report.Report) {
	d.Marks = d.lostLeaseMarks(r)
	d.Background = []mark{}
	callers := d.callersOfWebhooks()
	for _, line := range r.Kept.Lines {
		m := markOf(line)
		m.Incident = r.NumberOf(line.Cluster, line.Incident)
		m.Row = cmp.Or(d.places[d.ofEntry[line.ID]], d.places[callers.find(line)])
		if line.Cause == "" && line.Kind != parser.KindWebhookFailure {
			d.Background = append(d.Background, m)
		} else {
			d.Marks = append(d.Marks, m)
		}
	}
	slices.SortStableFunc(d.Marks, func(a, b mark) int { return cmp.Compare(a.Time, b.Time) })
}

func markOf(line *report.Line) mark {
	m := mark{
		Time: line.Time.UnixMilli(), Cluster: terminal.Safe(line.Cluster), Server: safeServer(line.Server), Text: terminal.Safe(line.Text), Shape: "error",
		Count: line.Count, OfStore: line.IsOfStore(), Cause: terminal.Safe(string(line.Cause)), Class: classOf(line.Cause),
	}
	switch {
	case line.Kind == parser.KindWebhookFailure:
		m.Shape = "webhook"
		m.Webhook = terminal.Safe(line.Subject)
		m.Policy = line.Policy
		m.Reason = terminal.Safe(line.Reason)
	case line.Kind == parser.KindEtcdElection:
		m.Shape = "election"
	case line.LostLease != "" || line.Kind == parser.KindLeadershipLost:
		m.Shape = "lease"
		m.Lease = terminal.Safe(line.LostLease)
	}
	return m
}

// classOf says which class of requests selects the lines of a cause.
func classOf(cause diagnose.Cause) string {
	switch {
	case strings.HasPrefix(string(cause), "etcd"), cause == "datastore":
		return parser.ClassEtcd
	case cause == "admission_webhook", cause == "conversion_webhook":
		return parser.ClassWebhook
	}
	return terminal.Safe(string(cause))
}

// webhookCallers has the requests that called each webhook, in order of their ends.
type webhookCallers map[[2]string][]*report.Request

func (d *data) callersOfWebhooks() webhookCallers {
	callers := webhookCallers{}
	for _, r := range d.requests {
		if r.Webhook != "" {
			key := [2]string{r.Server, r.Webhook}
			callers[key] = append(callers[key], r)
		}
	}
	for _, requests := range callers {
		slices.SortStableFunc(requests, func(a, b *report.Request) int { return a.End.Compare(b.End) })
	}
	return callers
}

// find returns the request during which a webhook's failure was logged, or nil. The line does not name it.
func (c webhookCallers) find(line *report.Line) *report.Request {
	const rounding = 5 * time.Millisecond
	requests := c[[2]string{line.Server, line.Subject}]
	next, _ := slices.BinarySearchFunc(requests, line.Time.Add(-rounding), func(r *report.Request, at time.Time) int { return r.End.Compare(observe.MomentOf(at)) })
	if next == len(requests) || requests[next].Start.After(observe.MomentOf(line.Time)) {
		return nil
	}
	return requests[next]
}

// lostLeaseMarks marks each lease that an incident lost, on the server of the longest write of it that failed.
func (d *data) lostLeaseMarks(r *report.Report) []mark {
	marks := []mark{}
	for i, inc := range r.Incidents {
		for _, lease := range inc.Leases {
			if lease.State != diagnose.Lost {
				continue
			}
			failed := slices.IndexFunc(d.requests, func(request *report.Request) bool {
				return request.LeaderLease && request.Failed && request.Incident == inc.ID && request.Cluster == inc.Cluster && request.Object() == lease.Name
			})
			if failed < 0 {
				continue // its holder's own line is the mark
			}
			name, request := terminal.Safe(lease.Name), d.requests[failed]
			marks = append(marks, mark{
				Time: lease.Time.UnixMilli(), Cluster: terminal.Safe(inc.Cluster), Server: safeServer(request.Server), Shape: "lease",
				Text: "The leader could not renew the lease " + name + ", and lost it.", Incident: i + 1, Cause: terminal.Safe(string(inc.Cause)), Class: request.Class, Lease: name,
			})
		}
	}
	return marks
}
