// Package report answers "what went wrong with the control plane?" for any mix of
// logs, in bounded memory. It takes the incidents of each cluster from package
// diagnose, adds up the figures, and writes both as text, Markdown or JSON.
package report

import (
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose"
)

// A Report holds every figure. Its JSON keys are a promise, like those of events.
type Report struct {
	// Health is that of the worst cluster.
	Health diagnose.Health `json:"health"`
	// Summary is the health, the worst incident and the totals, in words.
	Summary []SummaryLine `json:"summary"`
	// Clusters has the worst first.
	Clusters []*Cluster `json:"clusters"`
	// Incidents has the roots first, and of those the worst.
	Incidents []*diagnose.Incident `json:"incidents"`
	// Silenced and SilencedLines count the incidents and the lines that the user's rules hid.
	Silenced           int            `json:"silenced"`
	SilencedLines      int            `json:"silenced_lines"`
	Changes            []Change       `json:"changes"`
	UnrecognisedErrors []ErrorPattern `json:"unrecognised_errors"`
	// MissingInput says what could not be read. BlindSpots says that too, and then what the logs could not show.
	MissingInput []string `json:"missing_input"`
	BlindSpots   []string `json:"blind_spots"`
	// Sampled says that a flood made some requests stand for others. The totals are still exact.
	Sampled bool `json:"sampled"`
	// LeftOut counts the rows that a capped list lacks, by the list's key.
	LeftOut map[string]int `json:"rows_left_out"`

	Version string `json:"version,omitempty"`
	Totals

	// Classes divides the time of requests or, in a log with none, of other work.
	Classes    []*Load      `json:"causes"`
	Servers    []*Server    `json:"servers"`
	Clients    []*Load      `json:"clients"`
	Namespaces []*Load      `json:"namespaces"`
	Resources  []*Load      `json:"resources"`
	Errors     []*Error     `json:"errors"`
	ErrorLines []*ErrorLine `json:"error_lines"`
	Lists      []*List      `json:"expensive_lists"`
	Webhooks   []*Webhook   `json:"webhooks"`
	Slowest    []*Trace     `json:"slowest"`

	Stalls        []*Stall `json:"stalls"` // the longest
	LeaseDeadline Millis   `json:"lease_deadline_ms"`
	LeaderLeases  []*Lease `json:"leader_leases"`

	DeprecatedAPIs []*DeprecatedUse `json:"deprecated_apis"`
	Timeline       *Timeline        `json:"timeline,omitempty"`
	Audit          *AuditLoad       `json:"audit,omitempty"`
	Comparison     *Comparison      `json:"comparison,omitempty"`
	Request        *RequestView     `json:"request,omitempty"`

	options *Options
	input   inputCounts
	// These and MissingInput make up BlindSpots.
	clockDoubts, notSeen []string
	// numbers has the place of each incident in the list, from 1.
	numbers map[incidentKey]int
}

// Totals are the single figures of a report.
type Totals struct {
	// Covered is the time of the entries that the report is about.
	Covered  diagnose.Span `json:"covered,omitzero"`
	Entries  int           `json:"entries"`
	Problems int           `json:"entries_with_problem"`
	Panics   int           `json:"panics"`
	// Summarised counts the healthy requests that only summaries tell of.
	Summarised int `json:"summarised_requests"`
	// Traces counts every block. Each is a request, a part of one (before Kubernetes 1.26), or other work.
	Traces    int  `json:"traces"`
	Requests  Load `json:"requests"`
	Failed    int  `json:"failed_requests"`
	Timeouts  int  `json:"request_timeouts"`
	OtherWork Load `json:"other_work"`
	AllStalls Load `json:"all_stalls"`
	// Kept is what a page is made from.
	Kept Kept `json:"-"`
	// unaudited counts the slow and failed requests that the audit log's total lacks.
	unaudited int
}

// Kept is the requests and the lines of trouble, as far as there was room for them.
type Kept struct {
	// Requests has the longest first.
	Requests []*Request
	Lines    []*Line
	// AllRequests counts the requests, kept or not.
	AllRequests int
}

// A Line is a line that tells of trouble. With several clusters, its server's name starts with the cluster's.
type Line struct {
	*diagnose.Line
	Cluster string
}

// A Cluster is the health of one cluster. Its name is "" if the logs give none.
type Cluster struct {
	Name   string          `json:"name"`
	Health diagnose.Health `json:"health"`
	// SlowKnown says that its logs would show a slow request, and FailedKnown that they would show every failed one.
	SlowKnown   bool `json:"slow_requests_known"`
	FailedKnown bool `json:"failed_requests_known"`

	found *diagnose.Result
}

// A Change is something that was done on purpose in a cluster.
type Change struct {
	diagnose.Change
	Cluster string `json:"cluster,omitempty"`
}

// An ErrorPattern is the error lines of a cluster that look alike.
type ErrorPattern struct {
	diagnose.ErrorPattern
	Cluster string `json:"cluster,omitempty"`
}

// An Impact counts the requests of a server or a slot of time.
type Impact struct {
	Slow   int    `json:"slow"`
	Failed int    `json:"failed"`
	Total  Millis `json:"total_ms"`
	All    int    `json:"all,omitempty"` // with an audit log
}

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

	role diagnose.Role
}

// A List is the slow lists of one resource by one client. Its name is the client's.
type List struct {
	Load
	Resource  string `json:"resource"`
	Namespace string `json:"namespace,omitempty"`
	// Objects is the most that one list held, if a trace says.
	Objects int `json:"objects,omitempty"`
}

// A Load is how often and how long something was slow.
type Load struct {
	Name    string `json:"name,omitempty"`
	Count   int    `json:"count"`
	Total   Millis `json:"total_ms"`
	Longest Millis `json:"longest_ms"`
	Failed  int    `json:"failed,omitempty"`
}

// A Stall is a stall event.
type Stall struct {
	Server       string    `json:"server,omitempty"`
	Start        time.Time `json:"start"`
	Duration     Millis    `json:"duration_ms"`
	Requests     int       `json:"traces"`
	LeaderLeases int       `json:"leader_leases"`
	Components   []string  `json:"components"`

	cluster string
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

type incidentKey struct{ cluster, id string }

// NumberOf returns the place of an incident in the list, from 1. It is 0 for one that is not listed.
func (r *Report) NumberOf(cluster, id string) int { return r.numbers[incidentKey{cluster, id}] }

// HasCause reports whether there is an incident with a cause, listed or not.
func (r *Report) HasCause(cause diagnose.Cause) bool {
	return slices.ContainsFunc(r.Incidents, func(inc *diagnose.Incident) bool { return inc.Cause == cause }) ||
		slices.ContainsFunc(r.Clusters, func(c *Cluster) bool { return c.found.Omitted[cause] > 0 })
}

// HasSeverity reports whether there is an incident of a severity, or a worse one.
func (r *Report) HasSeverity(least diagnose.Severity) bool {
	return slices.ContainsFunc(r.Incidents, func(inc *diagnose.Incident) bool { return inc.Severity.Rank() >= least.Rank() })
}

// ReadAnything reports whether the input had any entry at all.
func (r *Report) ReadAnything() bool { return r.input.entries > 0 }

// UnderstoodAnything reports whether any entry was in a format that is known.
func (r *Report) UnderstoodAnything() bool { return r.input.understood > 0 }

// ServerName returns the name by which a server goes in the report. With several clusters it is "cluster/server".
func (r *Report) ServerName(cluster, server string) string {
	if len(r.Clusters) < 2 {
		return server
	}
	return OrUnnamed(cluster) + "/" + OrUnnamed(server)
}

// capped returns the first rows of a list, and notes in the report how many it lacks.
func capped[Row any](r *Report, key string, rows []Row, dropped int) []Row {
	const maxRows = 100 // unless --top asks for more
	kept := min(len(rows), max(maxRows, r.options.Top))
	r.noteLeftOut(key, len(rows)-kept+dropped)
	return append([]Row{}, rows[:kept]...)
}

func (r *Report) noteLeftOut(key string, rows int) {
	if rows > 0 {
		r.LeftOut[key] += rows
	}
}
