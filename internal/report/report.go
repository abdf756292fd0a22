// Package report answers "what went wrong with the API server?" for any mix of
// logs, in bounded memory. It takes the incidents from package diagnose, adds up
// the figures, and writes both as text, Markdown, JSON or a page.
package report

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/report/diagnose"
)

// A Report holds every figure. Its JSON keys are a promise, like those of events.
type Report struct {
	// Summary is the verdict, its evidence and what to check next.
	Summary []Finding `json:"summary"`
	// Incidents has the most harmful first.
	Incidents []*Incident `json:"incidents"`
	// BlindSpots says what the logs could not show, and what would.
	BlindSpots []string `json:"blind_spots"`
	// Covered is the time of the entries that the report is about.
	Covered diagnose.Span `json:"covered,omitzero"`
	// Sampled says that the slow and failed requests were too many to keep. Their
	// totals are still exact, but each row's part in them is estimated.
	Sampled bool `json:"sampled"`
	// LeftOut counts the rows that a capped list lacks, by the list's key.
	LeftOut map[string]int `json:"rows_left_out"`

	Version  string `json:"version,omitempty"`
	Entries  int    `json:"entries"`
	Problems int    `json:"entries_with_problem"`
	Timeouts int    `json:"request_timeouts"`
	Panics   int    `json:"panics"`

	// Traces counts every block. Each is a request, a part of one (before
	// Kubernetes 1.26), or other work.
	Traces     int       `json:"traces"`
	FirstTrace time.Time `json:"first_trace,omitzero"`
	LastTrace  time.Time `json:"last_trace,omitzero"`
	Requests   Load      `json:"requests"`
	Parts      int       `json:"parts_of_requests"`
	OtherWork  Load      `json:"other_work"`

	// Causes divides the time of requests or, in a log with none, of other work.
	Causes []*Load `json:"causes"`

	AllStalls Load       `json:"all_stalls"`
	Stalls    []*Stall   `json:"stalls"` // the longest
	StallHits []*Load    `json:"hit_by_stalls"`
	Webhooks  []*Webhook `json:"webhooks"`

	LeaseDeadline Millis   `json:"lease_deadline_ms"`
	LeaderLeases  []*Lease `json:"leader_leases"`

	Clients   []*Load  `json:"clients"`
	Resources []*Load  `json:"resources"`
	Slowest   []*Trace `json:"slowest"`

	Failed     int          `json:"failed_requests"`
	Servers    []*Server    `json:"servers"`
	Namespaces []*Load      `json:"namespaces"`
	Errors     []*Error     `json:"errors"`
	ErrorLines []*ErrorLine `json:"error_lines"`
	Lists      []*List      `json:"expensive_lists"`
	Timeline   *Timeline    `json:"timeline,omitempty"`
	Audit      *AuditLoad   `json:"audit,omitempty"`
	Comparison *Comparison  `json:"comparison,omitempty"`
	Request    *RequestView `json:"request,omitempty"`

	diagnosis *diagnose.Diagnosis
	options   *Options
	// everything is the time of all entries, those outside the scope too.
	everything  diagnose.Span
	allEntries  int
	klogEntries int
}

// An Incident is that of package diagnose, with its figures as the report gives them.
type Incident struct {
	*diagnose.Incident
	Requests Impact `json:"requests"`
}

// An Impact counts the requests of an incident, a server or a slot of time.
type Impact struct {
	Slow   int    `json:"slow"`
	Failed int    `json:"failed"`
	Total  Millis `json:"total_ms"`
	All    int    `json:"all,omitempty"` // with an audit log
}

func impactOf(im diagnose.Impact) Impact { return Impact{im.Slow, im.Failed, Millis(im.Time), im.All} }

// A Server is the requests of one API server.
type Server struct {
	Name string `json:"name"`
	Impact
}

// An Error is the requests that failed in one way.
type Error struct {
	// Status is 0 if no log gives it.
	Status  int            `json:"status,omitempty"`
	Cause   diagnose.Cause `json:"cause,omitempty"`
	Count   int            `json:"count"`
	Example string         `json:"example"`
}

// An ErrorLine is the lines of one kind and subject that told of trouble.
type ErrorLine struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject,omitempty"`
	Count   int    `json:"count"`
	diagnose.Span
	Example string `json:"example"`
}

// A List is the slow lists of one resource by one client. Its name is the client's.
type List struct {
	Load
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	// Objects is the most that one list held, if a trace says.
	Objects int `json:"objects,omitempty"`
}

// A Finding is one line of the summary.
type Finding struct {
	Topic string `json:"topic"`
	Text  string `json:"text"`
}

// A Load is how often and how long something was slow.
type Load struct {
	Name    string `json:"name,omitempty"`
	Count   int    `json:"count"`
	Total   Millis `json:"total_ms"`
	Longest Millis `json:"longest_ms"`
	Failed  int    `json:"failed,omitempty"`
}

func (l *Load) addTime(w diagnose.Weight, longest time.Duration) {
	sum := diagnose.Weight{Count: l.Count, Time: time.Duration(l.Total)}
	sum.Add(w)
	l.Count = sum.Count
	l.Total = Millis(sum.Time)
	l.Longest = max(l.Longest, Millis(longest))
}

func (l *Load) addOne(d time.Duration) { l.addTime(diagnose.Weight{Count: 1, Time: d}, d) }

func (l *Load) addRequest(r *diagnose.Request) {
	if r.Slow || r.Internal {
		l.addTime(r.Weight, r.Duration())
	}
	if r.Failed && !r.Internal {
		l.Failed += r.Weight.Count
	}
}

// A Stall is a stall event.
type Stall struct {
	Server       string    `json:"server,omitempty"`
	Start        time.Time `json:"start"`
	Duration     Millis    `json:"duration_ms"`
	Traces       int       `json:"traces"`
	LeaderLeases int       `json:"leader_leases"`
	Components   []string  `json:"components"`
}

// A Webhook is its slow calls and its failures.
type Webhook struct {
	Load
	FailedOpen   int            `json:"failed_open"`
	FailedClosed int            `json:"failed_closed"`
	Reasons      map[string]int `json:"reasons,omitempty"`
}

// A Lease is the slow requests for one leader lease.
type Lease struct {
	Load
	DeadlineUsed float64 `json:"deadline_used"` // by the longest
}

// A Trace is enough of a slow request to draw its waterfall. One that only an audit record tells of has no Number.
type Trace struct {
	Number   string    `json:"number"`
	Start    time.Time `json:"start"`
	Duration Millis    `json:"duration_ms"`
	Action   string    `json:"action"`
	Object   string    `json:"object,omitempty"`
	Client   string    `json:"client,omitempty"`
	Cause    string    `json:"cause"`
	Webhook  string    `json:"webhook,omitempty"`
	Server   string    `json:"server,omitempty"`
	AuditID  string    `json:"audit_id,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
}

// A Step has the real length of a span, not the printed one.
type Step struct {
	Depth    int    `json:"depth"`
	Name     string `json:"name"`
	Offset   Millis `json:"offset_ms"`
	Duration Millis `json:"duration_ms"`
}

// Millis is a duration that is milliseconds in JSON.
type Millis time.Duration

// MarshalJSON implements json.Marshaler.
func (m Millis) MarshalJSON() ([]byte, error) {
	return rawjson.AppendMillis(nil, time.Duration(m)), nil
}

// String gives about three digits. Every duration that a person reads is rounded here.
func (m Millis) String() string {
	d := time.Duration(m)
	switch {
	case d >= time.Minute:
		return withoutZeroUnits(d.Round(time.Second))
	case d >= 10*time.Second:
		return withoutZeroUnits(d.Round(100 * time.Millisecond))
	case d >= time.Second:
		return d.Round(10 * time.Millisecond).String()
	case d < time.Millisecond/2:
		return "0ms"
	}
	return d.Round(time.Millisecond).String()
}
