// Package cause has what an incident can be put down to, each in a file of its own.
//
// A cause is a value. It says what it means and what to do, which errors name it, which requests
// it claims, and which effects it has and follows from. It knows nothing of its rivals: [Resolve] picks between them.
package cause

import (
	"cmp"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/plane"
)

// A Name is the word for a cause in reports, events and alerts.
type Name string

// A Cause is one kind of trouble. Any of its functions may be nil.
type Cause struct {
	Name Name
	// Meaning says in plain words what happened. It has no full stop.
	Meaning string
	// Evidence says what shows it, for the manual.
	Evidence string
	// Next says what to check or do. Advise replaces it for one incident, unless it returns "".
	Next   string
	Advise func(Case) string

	// NeedsPeers says that the logs of one machine cannot tell it from ordinary work on another.
	NeedsPeers bool
	// PerMachine says that each machine's trouble is an incident of its own.
	PerMachine bool
	// Matter returns the part of a subject that keeps incidents apart. Without it, subjects are details of one trouble.
	Matter func(subject string) string
	// SetOffBy has the kinds of change that could set it off.
	SetOffBy []observe.ChangeKind

	// Effects are what it does to the rest of the control plane. It is a symptom of a cause with an effect in FollowsFrom.
	Effects, FollowsFrom Effect
	// Lag is how long after its root it may show, if that is more than a moment.
	Lag time.Duration
	// Gap is the longest pause within a run of it that has one root, if that is not limit.EpisodeGap.
	Gap time.Duration
	// Local says that it follows only from a root that reaches its own machine.
	Local bool
	// Vague says that it is no more than a description. Where it has a root, it becomes part of that.
	Vague bool

	// Recognises reports whether an error names it. The request that failed with it, or the line that has it, is then its own.
	Recognises func(observe.Signal) bool
	// PassedOn says that such an error counts in a client's log too, as the client repeats the server's words.
	PassedOn bool
	// Finds is given the findings of the lines that it recognised. It returns those that tell of trouble, and any more that it sees.
	Finds func(s *Scene, lines []*Finding) []*Finding
	// Blames claims a request for what its own records and the logs around it say.
	Blames func(*Scene, *Request) Claim
	// Adopts claims a request that nobody blames, for what happened to others at that time.
	Adopts func(*Scene, *Request) Claim
	// Suspects names the clients whose requests go with the recent findings of one incident.
	Suspects func(*Scene, []*Finding) []Suspect
}

// An Effect is a way in which one trouble sets off another.
type Effect uint

// The effects.
const (
	BlocksStore      Effect = 1 << iota // calls of etcd wait or fail
	HoldsRequests                       // requests wait, whatever their own records say
	HoldsSeats                          // the requests that wait fill their priority level
	SilencesServer                      // clients get no answer
	FailsRenewals                       // leases cannot be renewed
	UnseatsLeader                       // etcd elects another leader
	ClosesMember                        // a member of etcd takes no connections
	TakesMember                         // etcd is short of a member
	StarvesServer                       // the API server cannot start, or fails its probes
	RestartsServer                      // the API server has to start again
	StopsControllers                    // no controller runs, and then one runs on stale data
)

// A Case is what advice may depend on.
type Case struct {
	Subject string
	// Detail is that of the incident's weightiest claim.
	Detail   string
	Suspects []Suspect
	Seen     *observe.Seen
}

var all []*Cause

// register adds a cause to the list. Each file calls it once.
func register(c *Cause) *Cause { //nolint:unparam // the result lets a file call it in a declaration
	at, _ := slices.BinarySearchFunc(all, c.Name, compareName)
	all = slices.Insert(all, at, c)
	return c
}

func compareName(c *Cause, name Name) int { return cmp.Compare(c.Name, name) }

// All returns every built-in cause, in the order of the alphabet.
func All() []*Cause { return slices.Clone(all) }

// Lookup returns the built-in cause with a name, or nil.
func Lookup(name Name) *Cause {
	if at, found := slices.BinarySearchFunc(all, name, compareName); found {
		return all[at]
	}
	return nil
}

// Meaning says in plain words what happened. For a cause of the user's own, it is the name.
func (n Name) Meaning() string {
	if c := Lookup(n); c != nil {
		return c.Meaning
	}
	return string(n)
}

// CanExplain reports whether another cause can be a symptom of this one.
func (n Name) CanExplain(other Name) bool {
	root, symptom := Lookup(n), Lookup(other)
	return root != nil && symptom != nil && root != symptom && root.Effects&symptom.FollowsFrom != 0
}

// NextStep returns the advice for one incident.
func (c *Cause) NextStep(of Case) string {
	next := c.Next
	if c.Advise != nil {
		next = cmp.Or(c.Advise(of), next)
	}
	if onlyAudit := of.Seen.Audit && !of.Seen.ServerLines && !of.Seen.Etcd; onlyAudit && c.Effects&(BlocksStore|SilencesServer) != 0 {
		next += " If a provider runs the control plane, give them these times."
	}
	return next
}

// MayBeSetOffBy reports whether a change could set it off. A restart of etcd sets off only its own troubles, and that of a server only others.
func (c *Cause) MayBeSetOffBy(change *plane.Change) bool {
	restarted := observe.Etcd
	if c.Effects&BlocksStore == 0 {
		restarted = observe.APIServer
	}
	return slices.Contains(c.SetOffBy, change.Kind) && (!slices.Contains(restarts, change.Kind) || change.Subject == string(restarted))
}

// MatterOf returns the part of a subject that keeps incidents apart.
func (c *Cause) MatterOf(subject string) string {
	if c.Matter == nil {
		return ""
	}
	return c.Matter(subject)
}

func wholeSubject(subject string) string { return subject }

// ofKind returns a test for the signals of some kinds.
func ofKind(kinds ...string) func(observe.Signal) bool {
	return func(s observe.Signal) bool { return slices.Contains(kinds, s.Kind) }
}

// restarts are the changes to a process.
var restarts = []observe.ChangeKind{observe.ChangeStart, observe.ChangeStop, observe.ChangeVersion, observe.ChangeFlag}

// load are the changes that bring many requests.
var load = []observe.ChangeKind{observe.ChangeDaemonSet, observe.ChangeMassDeletion, observe.ChangeCRD}
