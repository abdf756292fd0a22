// Package plane keeps the state of a control plane: its processes, etcd's members, its traffic and its nodes.
// It is given observations in order of time, and forgets what no rule looks back to.
package plane

import (
	"cmp"
	"maps"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// A Plane is the state of one control plane.
type Plane struct {
	// First and Latest are the times of the first and the latest entry.
	First, Latest observe.Moment
	// Downtimes are the recent ones of the API servers and of etcd's members, and those that have not ended.
	Downtimes []*Downtime
	// Absences are the recent times for which one member of etcd missed another, and those that have not ended.
	Absences []*Absence
	// Changes are the recent things that were done on purpose, in order of time.
	Changes []*Change

	processes map[processKey]*Process
	// roleOfLog has the role of each log that has only shown one, and else Unknown.
	roleOfLog map[string]observe.Role
	// serverOfAudit is the machine of each audit log that goes by another name. sharedAudit holds those of several.
	serverOfAudit map[string]string
	sharedAudit   map[string]bool
	members       map[string]observe.Witness // by id
	usesKine      map[string]bool            // by machine
	installs
	traffic
	nodes
}

// New returns the state of a control plane of which nothing is known.
func New() *Plane {
	return &Plane{
		processes: map[processKey]*Process{}, roleOfLog: map[string]observe.Role{}, serverOfAudit: map[string]string{}, sharedAudit: map[string]bool{},
		members: map[string]observe.Witness{}, usesKine: map[string]bool{},
		installs: newInstalls(), traffic: newTraffic(), nodes: newNodes(),
	}
}

// Admit takes the next step. Its signs must be in order of time. Those of no known role are given that of their log.
func (p *Plane) Admit(b *observe.Batch) {
	earlierChanges := len(p.Changes)
	for _, a := range b.Activities {
		p.noteRole(a)
		p.noteTraffic(a)
	}
	for _, s := range b.Signs {
		if s.Role == observe.Unknown {
			s.Role = cmp.Or(p.roleOfLog[s.Server], observe.Unknown)
		}
		p.noteLife(s)
		p.noteMembers(s)
		p.noteChange(s)
	}
	for _, a := range b.Activities {
		if a.End.IsZero() {
			continue
		}
		seen := observe.Span{Start: p.First, End: p.Latest}.Join(a.Span)
		p.First = seen.Start
		p.Latest = seen.End
		p.noteAlive(a)
		p.noteHeartbeats(a)
	}
	p.noteInstalls(b.Activities)
	slices.SortStableFunc(p.Changes[earlierChanges:], func(a, b *Change) int { return a.Time.Compare(b.Time) })
	for _, s := range b.Signs {
		if s.Kind == parser.KindNodeNotReady {
			p.noteLostNode(s, slices.ContainsFunc(p.APIServers(), func(machine string) bool { return p.HasHealthy(machine, s.Span) }))
		}
		if s.Kind == observe.KindTaint && len(p.APIServers()) == 1 {
			p.noteTaint(s)
		}
	}
	p.noteMassDeletions(b.Step)
}

func (p *Plane) noteRole(a *observe.Activity) {
	switch known := p.roleOfLog[a.Server]; {
	case a.Role == observe.Unknown || a.IsAudit:
	case known == "":
		p.roleOfLog[a.Server] = a.Role
	case known == observe.APIServer && a.Role == observe.OtherClient: // a server is its own client too
	case known != a.Role:
		p.roleOfLog[a.Server] = observe.Unknown
	}
}

// ForgetBefore lets go of what had ended by some time.
func (p *Plane) ForgetBefore(old observe.Moment) {
	const mostKept = 2000
	abandoned := old.Add(-limit.Unattended)
	p.Downtimes = slices.DeleteFunc(p.Downtimes, func(d *Downtime) bool { return d.End.Before(old) && (!d.Open || d.End.Before(abandoned)) })
	p.Absences = slices.DeleteFunc(p.Absences, func(a *Absence) bool { return a.End.Before(old) && (!a.Open || a.End.Before(abandoned)) })
	p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool { return c.Time.Before(old) })
	p.Downtimes = slices.Delete(p.Downtimes, 0, max(len(p.Downtimes)-mostKept, 0))
	p.Absences = slices.Delete(p.Absences, 0, max(len(p.Absences)-mostKept, 0))
	p.Changes = slices.Delete(p.Changes, 0, max(len(p.Changes)-mostKept, 0))
	p.forgetServices(old)
	p.forgetTraffic(old)
	p.forgetNodes(old, abandoned)
}

// NoteSameRequest says that an audit record and a trace were of one request, and so of one server.
func (p *Plane) NoteSameRequest(audit, trace observe.Witness) {
	if known, ok := p.serverOfAudit[audit.Machine]; ok && known != trace.Machine {
		p.sharedAudit[audit.Machine] = true
	}
	p.serverOfAudit[audit.Machine] = trace.Machine
}

// MachineOf returns the machine whose server wrote a log. An audit log is often saved under another name.
func (p *Plane) MachineOf(log string) string {
	if machine, known := p.serverOfAudit[log]; known && !p.sharedAudit[log] {
		return machine
	}
	return log
}

// ServerOn returns the name of the API server on a machine, or the name that is given if none is known.
func (p *Plane) ServerOn(machine, otherwise string) string {
	if server := p.Process(observe.APIServer, p.MachineOf(machine)); server != nil {
		return server.Server
	}
	return otherwise
}

// ServerOfLog returns the name of the server that wrote a log.
func (p *Plane) ServerOfLog(log string) string {
	if machine, known := p.auditMachines[log]; known {
		return p.ServerOn(machine, log)
	}
	return log
}

// Servers names the API servers and the stores, in the order of the alphabet.
func (p *Plane) Servers() []string {
	names := make(map[string]bool)
	for _, process := range p.processes {
		if process.Role == observe.APIServer {
			names[p.ServerOn(process.Machine, process.Server)] = true
		} else if process.Role.IsStore() {
			names[process.Server] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// APIServers returns the machines that are known to run one, in the order of the alphabet.
func (p *Plane) APIServers() []string {
	machines := make(map[string]bool)
	for key := range p.processes {
		if key.role == observe.APIServer {
			machines[p.MachineOf(key.machine)] = true
		}
	}
	if len(machines) > 1 {
		delete(machines, "") // a log without a name is one of the others'
	}
	return slices.Sorted(maps.Keys(machines))
}

// Apart reports whether two machines are known to have API servers of their own, so that the trouble of one is not the other's.
func (p *Plane) Apart(a, b string) bool {
	return a != b && a != "" && b != "" && p.Process(observe.APIServer, a) != nil && p.Process(observe.APIServer, b) != nil
}

// UsesKine reports whether the API server on a machine keeps its objects in an SQL database.
func (p *Plane) UsesKine(machine string) bool { return p.usesKine[machine] }

func (p *Plane) noteStore(s *observe.Sign) {
	switch {
	case s.Kind == observe.KindUsesKine, s.Kind == parser.KindDatastoreSlow:
		p.usesKine[s.Machine] = true
	case s.Role == observe.Etcd:
		delete(p.usesKine, s.Machine)
	}
}
