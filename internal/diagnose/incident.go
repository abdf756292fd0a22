package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
)

// These types of the inner packages are part of what comes out.
type (
	// A Span is a stretch of time.
	Span = observe.Span
	// An Entry is a log entry, quoted.
	Entry = observe.Entry
	// A Client is who made a request.
	Client = observe.Client
	// A Role is the part that a program plays.
	Role = observe.Role
	// A Cause is what an incident is put down to.
	Cause = cause.Name
	// A Severity says how bad an incident is.
	Severity = cause.Severity
	// A Suspect is a client whose requests go with the trouble.
	Suspect = cause.Suspect
	// A Change is something that happened on purpose.
	Change = plane.Change
)

// The severities.
const (
	Notice   = cause.Notice
	Degraded = cause.Degraded
	Outage   = cause.Outage
)

// Causes returns every built-in cause, in the order of the alphabet.
func Causes() (names []Cause) {
	for _, c := range cause.All() {
		names = append(names, c.Name)
	}
	return names
}

// A Certainty says how well the evidence ties a cause to the harm.
type Certainty string

// The certainties.
const (
	Shown  Certainty = "shown"  // an error or a second log confirms it
	Likely Certainty = "likely" // it rests on timing
)

// A State says whether an incident is still going on.
type State string

// The states.
const (
	Ongoing State = "ongoing"
	Over    State = "over"
)

// An Incident is one cause, subject, place and root, for as long as it recurs within an hour.
// Its JSON keys are a promise, and it can be read back from them.
type Incident struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster,omitempty"`
	Span
	Cause     Cause     `json:"cause"`
	Severity  Severity  `json:"severity"`
	State     State     `json:"state"`
	Certainty Certainty `json:"certainty"`
	Subject   string    `json:"subject,omitempty"`
	// Servers is where the fault is.
	Servers []string `json:"servers"`
	// Episodes are the stretches in which it was active.
	Episodes []Span `json:"episodes"`
	// CausedBy is the id of the incident of which this is a symptom.
	CausedBy string `json:"caused_by,omitempty"`
	// Why gives the rule that decided, with what it measured, as a sentence.
	Why string `json:"why"`
	// Scattered says that it gathers slow requests that belong to no burst.
	Scattered bool      `json:"scattered"`
	Requests  Impact    `json:"requests"`
	Evidence  []Entry   `json:"evidence"`
	Suspects  []Suspect `json:"suspects"`
	Victims   []Victim  `json:"victims"`
	// VictimsLeftOut counts the clients that were hurt less than those in Victims.
	VictimsLeftOut int     `json:"victims_left_out,omitempty"`
	Leases         []Lease `json:"leases"`
	// Changes came just before it and could have set it off. That is a correlation.
	Changes []Change `json:"changes"`
	Next    string   `json:"next"`
	Runbook string   `json:"runbook,omitempty"`
}

// Summary says in one sentence what happened, to what and where. It may hold log text.
func (inc *Incident) Summary() string {
	text := inc.Cause.Meaning()
	if inc.Subject != "" && !slices.Contains(inc.Servers, inc.Subject) {
		text += " (" + inc.Subject + ")"
	}
	const mostNamed = 3
	switch count := len(inc.Servers); {
	case count > mostNamed:
		text += fmt.Sprintf(", on %d servers", count)
	case count > 0:
		text += ", on " + strings.Join(inc.Servers, ", ")
	}
	return text + "."
}

// An Impact counts requests. One may be both slow and failed.
type Impact struct {
	Slow   int `json:"slow"`
	Failed int `json:"failed"`
	// TotalMillis is the time of the slow ones.
	TotalMillis float64 `json:"total_ms"`
	// All is every audited request on those servers in that time, or 0 without a whole audit log.
	All int `json:"all,omitempty"`
}

// Time returns the time of the slow requests.
func (im Impact) Time() time.Duration {
	return time.Duration(im.TotalMillis * float64(time.Millisecond))
}

// A Victim is a client that waited or failed.
type Victim struct {
	Component string `json:"component"`
	Slow      int    `json:"slow"`
	Failed    int    `json:"failed"`
}

// A LeaseState says what became of a lease.
type LeaseState string

// The states of a lease.
const (
	Lost   LeaseState = "lost"
	AtRisk LeaseState = "at_risk"
)

// A Lease is a leader's lease that was lost or nearly so.
type Lease struct {
	Name  string     `json:"name"`
	State LeaseState `json:"state"`
	// Time is when it first reached that state.
	Time time.Time `json:"time"`
}

// A Transition is what happened to an incident.
type Transition string

// The transitions.
const (
	Opened   Transition = "opened"   // for the first time, or again
	Worsened Transition = "worsened" // its severity rose
	Changed  Transition = "changed"  // its subject, servers, suspects or lost leases did
	Ended    Transition = "ended"
)

// An Update says that an incident opened, changed or ended.
type Update struct {
	Transition Transition
	// Time is the log's own. With the incident's id, it tells one update from every other.
	Time time.Time
	// Incident is a copy, which the caller may keep.
	Incident *Incident
}
