package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/report/diagnose"
	"github.com/klogtrace/klogtrace/internal/terminal"
	"github.com/klogtrace/klogtrace/parser"
)

// A pageSign is a mark on the timeline: a line that tells of trouble, or the loss of a lease.
type pageSign struct {
	Time   int64  `json:"time"`
	Server string `json:"server"`
	Text   string `json:"text"`
	// Shape is a key of SHAPES in page/paint.js.
	Shape string `json:"shape"`
	// Count is how many lines it stands for. It is 0 for what no line says.
	Count   int  `json:"count"`
	OfStore bool `json:"ofStore,omitempty"`

	Incident  int            `json:"incident,omitempty"`
	Diagnosis diagnose.Cause `json:"diagnosis,omitempty"`
	Cause     string         `json:"cause,omitempty"`
	Lease     string         `json:"lease,omitempty"`
	Webhook   string         `json:"webhook,omitempty"`
	Policy    string         `json:"policy,omitempty"`
	Reason    string         `json:"reason,omitempty"`
}

// classOfCause says which requests' cause selects a line, where the two are not spelt alike.
var classOfCause = map[diagnose.Cause]string{
	diagnose.EtcdDisk: parser.ClassEtcd, diagnose.EtcdElection: parser.ClassEtcd, diagnose.EtcdSpace: parser.ClassEtcd,
	diagnose.EtcdUnreachable: parser.ClassEtcd, diagnose.Datastore: parser.ClassEtcd,
	diagnose.AdmissionWebhook: parser.ClassWebhook, diagnose.ConversionWebhook: parser.ClassWebhook,
}

func signOfEntry(e diagnose.Entry) pageSign {
	return pageSign{Time: e.Time.UnixMilli(), Server: safeServer(e.Server), Text: terminal.Safe(e.Text), Shape: "error", Count: 1}
}

// pageSigns returns the signs in order of time.
func (r *Report) pageSigns(numbers incidentNumbers) []pageSign {
	signs := r.lostLeaseSigns(numbers)
	for _, line := range r.diagnosis.Lines {
		s := signOfEntry(line.Entry)
		s.Count = line.Count
		s.OfStore = line.OfStore
		s.Incident = numbers[line.Incident]
		s.Diagnosis = line.Cause
		s.Cause = cmp.Or(classOfCause[line.Cause], string(line.Cause))
		switch {
		case line.Kind == parser.KindWebhookFailure:
			s.Shape = "webhook"
			s.Webhook = terminal.Safe(line.Subject)
			s.Policy = line.Policy
			s.Reason = terminal.Safe(line.Reason)
		case line.Cause == diagnose.EtcdElection:
			s.Shape = "election"
		case line.LostLease != "" || line.Kind == parser.KindLeadershipLost:
			s.Shape = "lease"
			s.Lease = terminal.Safe(line.LostLease)
			s.Incident = cmp.Or(s.Incident, numbers[r.incidentThatLost(line)])
		}
		signs = append(signs, s)
	}
	slices.SortStableFunc(signs, func(a, b pageSign) int { return cmp.Compare(a.Time, b.Time) })
	return signs
}

// lossOf returns when an incident lost a lease, if it did. The incident may be nil.
func lossOf(inc *diagnose.Incident, name string) (at time.Time, isLost bool) {
	if inc == nil {
		return at, false
	}
	for _, lease := range inc.Leases {
		if lease.Name == name && lease.State == diagnose.Lost {
			return lease.Time, true
		}
	}
	return at, false
}

// incidentThatLost returns the nearest incident that lost the lease of a line from its holder's log, or nil.
func (r *Report) incidentThatLost(line diagnose.Line) (nearest *diagnose.Incident) {
	for _, inc := range r.diagnosis.Incidents {
		_, isLost := lossOf(inc, line.LostLease)
		if isLost && (nearest == nil || inc.End.Sub(line.Time).Abs() < nearest.End.Sub(line.Time).Abs()) {
			nearest = inc
		}
	}
	return nearest
}

// lostLeaseSigns marks each lease that an incident lost, on the server of the last write of it that failed.
func (r *Report) lostLeaseSigns(numbers incidentNumbers) []pageSign {
	type loss struct {
		incident int
		lease    string
	}
	signs, places := []pageSign{}, make(map[loss]int)
	for _, request := range r.diagnosis.Requests {
		if !request.LeaderLease || !request.Failed || request.Verb == "GET" {
			continue
		}
		lostAt, isLost := lossOf(request.Incident, request.Object())
		if !isLost {
			continue
		}
		key := loss{numbers[request.Incident], terminal.Safe(request.Object())}
		if _, known := places[key]; !known {
			places[key] = len(signs)
			signs = append(signs, pageSign{})
		}
		signs[places[key]] = pageSign{
			Time: lostAt.UnixMilli(), Server: safeServer(request.Server), Shape: "lease", Text: "The leader could not renew the lease " + key.lease + ", and lost it.",
			Incident: key.incident, Diagnosis: causeOf(request), Cause: request.Class, Lease: key.lease,
		}
	}
	return signs
}

// pageBackground returns the other lines that the terminal shows around a request, such as etcd's short waits.
func (r *Report) pageBackground() []pageSign {
	isSign := make(map[string]bool)
	for _, line := range r.diagnosis.Lines {
		isSign[line.ID] = true
	}
	background := make(map[string]pageSign)
	for _, busy := range busySpans(r.diagnosis.Requests) {
		for _, entry := range r.diagnosis.SignsDuring(busy) {
			if !isSign[entry.ID] {
				s := signOfEntry(entry)
				s.OfStore = entry.Server != busy.Server || background[entry.ID].OfStore
				background[entry.ID] = s
			}
		}
	}
	signs := []pageSign{}
	for _, id := range slices.Sorted(maps.Keys(background)) {
		signs = append(signs, background[id])
	}
	return signs
}

// busySpans joins the overlapping requests of each server into one. They must be in order of their starts.
func busySpans(requests []*diagnose.Request) (joined []*diagnose.Request) {
	latest := make(map[string]*diagnose.Request)
	for _, r := range requests {
		if last := latest[r.Server]; last != nil && !r.Start.After(last.End) {
			last.Span = last.Join(r.Span)
			continue
		}
		latest[r.Server] = &diagnose.Request{Span: r.Span, Server: r.Server}
		joined = append(joined, latest[r.Server])
	}
	return joined
}
