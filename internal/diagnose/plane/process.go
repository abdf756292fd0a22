package plane

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/limit"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/parser"
)

// A Phase is where a process is in its life.
type Phase int

// The phases.
const (
	Unseen Phase = iota
	Starting
	Serving
	Stopping
	Gone
)

type processKey struct {
	role    observe.Role
	machine string
}

// A Process is one program on one machine, through all its restarts.
type Process struct {
	observe.Witness
	Phase Phase
	// Started is its latest start. FirstLine and LastLine are of its own log, and LastAudited is its audit log's latest entry.
	Started, FirstLine, LastLine, LastAudited observe.Moment

	// Dropped is the line in which a peer took a silent API server out of the Service "kubernetes", or nil.
	Dropped *observe.Sign

	version, reconciler string
	flags               map[string]string
	down                *Downtime     // the latest
	failedProbe         *observe.Sign // the kubelet's latest
}

// LastAlive returns the time of its latest entry in any log.
func (pr *Process) LastAlive() observe.Moment {
	if pr.LastAudited.After(pr.LastLine) {
		return pr.LastAudited
	}
	return pr.LastLine
}

// An Ending is how a process came to be down.
type Ending int

// The endings.
const (
	Booted   Ending = iota // the logs do not show it running before
	Graceful               // it was asked to stop
	Killed                 // it started again with no shutdown before, or failed its liveness probe
	Exited                 // it ended with an error
)

// A Downtime is a time for which an API server or a member of etcd did not serve.
type Downtime struct {
	observe.Witness
	// Span ends when it served again. While it is Open, it ends with its latest sign.
	observe.Span
	Open   bool
	Ending Ending
	// Started is the start that ended it, or zero.
	Started observe.Moment
	// Proof is the line that shows the ending: for Exited, the latest of Exits.
	Proof *observe.Sign
	Exits int
}

// Until returns the downtime's span, which reaches up to a time if it has not ended.
func (d *Downtime) Until(now observe.Moment) observe.Span {
	if d.Open {
		return d.Join(observe.At(now))
	}
	return d.Span
}

// Planned reports whether it was a first start or a graceful restart.
func (d *Downtime) Planned() bool { return d.Ending == Booted || d.Ending == Graceful }

// Process returns the process of a role on a machine, or nil if none has been seen.
func (p *Plane) Process(role observe.Role, machine string) *Process {
	return p.processes[processKey{role, machine}]
}

// DowntimeAt returns the latest downtime of a process that touches a span, or nil.
func (p *Plane) DowntimeAt(role observe.Role, machine string, s observe.Span) (found *Downtime) {
	for _, d := range p.Downtimes {
		if d.Role == role && d.Machine == machine && d.Until(p.Latest).Touches(s) {
			found = d
		}
	}
	return found
}

// IsSettling reports whether the API server on a machine was down or had only just begun to serve. "" is any machine.
func (p *Plane) IsSettling(machine string, s observe.Span) bool {
	s = s.Extended(limit.Settling, 0)
	for _, d := range slices.Backward(p.Downtimes) {
		down := d.Until(p.Latest)
		if d.Open {
			down = d.Extended(0, limit.Boot)
		}
		if d.Role == observe.APIServer && down.Touches(s) && !p.Apart(d.Machine, machine) {
			return true
		}
	}
	return false
}

func (p *Plane) processOf(w observe.Witness) *Process {
	key := processKey{w.Role, w.Machine}
	if p.processes[key] == nil {
		p.processes[key] = &Process{Witness: w}
	}
	return p.processes[key]
}

func (p *Plane) noteAlive(a *observe.Activity) {
	w := a.Witness
	if w.Role == observe.Unknown && p.roleOfLog[w.Server] == observe.APIServer {
		w.Role = observe.APIServer
	}
	pr := p.processOf(w)
	pr.Dropped = nil
	if !a.IsAudit && pr.FirstLine.IsZero() {
		pr.FirstLine = a.Start
	}
	switch {
	case a.IsAudit && a.End.After(pr.LastAudited):
		pr.LastAudited = a.End
	case !a.IsAudit && a.End.After(pr.LastLine):
		pr.LastLine = a.End
		pr.Server = a.Server
	}
	// The line that says so may have been filtered out, or the log of the new process may be missing.
	answers := a.Healthy > 0 && pr.down != nil && a.End.Sub(pr.down.End) > limit.OrdinaryRestart
	logsOn := !a.IsAudit && pr.Phase == Starting && a.End.Sub(pr.Started) > limit.OrdinaryRestart
	if answers || logsOn {
		p.serve(pr, a.Start)
	}
	if pr.Phase == Unseen && !a.IsAudit {
		pr.Phase = Serving
	}
}

func (p *Plane) noteLife(s *observe.Sign) {
	p.noteStore(s)
	w := s.Witness
	if w.Role == observe.Unknown && (s.Kind == parser.KindServing || s.Kind == parser.KindShutdown || s.Kind == observe.KindReconciler) {
		w.Role = observe.APIServer // every other program of the control plane is known by its name or its start
	}
	switch {
	case s.Fatal:
		p.exit(p.processOf(w), s)
	case s.Kind == parser.KindProcessStart, s.Kind == parser.KindVersion:
		p.start(p.processOf(w), s)
	case s.Kind == parser.KindServing, s.Kind == parser.KindEtcdReady:
		pr := p.processOf(w)
		if pr.Phase == Unseen {
			p.goDown(pr, Booted, s.End, s)
			pr.down.Started = s.End
		}
		p.serve(pr, s.End)
	case s.Kind == parser.KindShutdown:
		p.stop(p.processOf(w), s)
	case s.Kind == parser.KindEtcdElection && s.Reason == parser.ReasonLeaderElected && p.processOf(w).Phase == Starting:
		p.serve(p.processOf(w), s.End) // etcd 3.4 does not log that it is ready
	case s.Kind == observe.KindReconciler:
		p.processOf(w).reconciler = s.Subject
	case s.Kind == parser.KindUncleanRestart:
		p.processOf(w).noteUncleanRestart(s)
	case s.Kind == parser.KindControlPlanePodFailure && s.Reason == parser.ReasonProbe:
		if pr := p.Process(observe.RoleOfPod(s.Subject), s.Machine); pr != nil {
			pr.failedProbe = s
		}
	case s.Kind == parser.KindEndpointsReset:
		p.noteDropped(s)
	}
}

// noteUncleanRestart believes the line only of a server that leases its endpoint. Any other logs it at every start.
func (pr *Process) noteUncleanRestart(s *observe.Sign) {
	leases := pr.reconciler == "" || pr.reconciler == "lease"
	if d := pr.down; leases && d != nil && d.Ending == Booted && s.End.Sub(d.End) < limit.Boot {
		d.Ending = Killed
		d.Proof = s
	}
}

// noteDropped finds the server whose audit log stopped a lease's length before a peer reset the endpoints.
func (p *Plane) noteDropped(reset *observe.Sign) {
	if p.IsSettling("", reset.Span) {
		return
	}
	for _, pr := range p.processes {
		silent := reset.End.Sub(pr.LastAlive())
		hasBothLogs := pr.Role == observe.APIServer && pr.Phase == Serving && !pr.LastAudited.IsZero()
		if hasBothLogs && pr.Machine != reset.Machine && silent > limit.LongSilence && silent < limit.Lasting {
			pr.Dropped = reset
		}
	}
}

func (p *Plane) goDown(pr *Process, ending Ending, since observe.Moment, proof *observe.Sign) {
	if pr.down != nil {
		pr.down.Open = false
	}
	pr.down = &Downtime{Witness: pr.Witness, Span: observe.Span{Start: since, End: proof.End}, Open: true, Ending: ending, Proof: proof}
	pr.down.Server = proof.Server
	if pr.Role == observe.APIServer || pr.Role == observe.Etcd {
		p.Downtimes = append(p.Downtimes, pr.down)
	}
}

func (p *Plane) start(pr *Process, s *observe.Sign) {
	sameStart := pr.Phase == Starting && s.End.Sub(pr.Started) < limit.Step
	// A process logs its flags and warnings before the line that says that it starts.
	onlyPreamble := pr.Phase == Serving && pr.down == nil && pr.LastAudited.IsZero() && s.End.Sub(pr.FirstLine) < limit.Lasting
	switch {
	case sameStart:
	case pr.Phase == Unseen, onlyPreamble:
		p.goDown(pr, Booted, s.End, s)
	case pr.Phase == Serving:
		p.goDown(pr, Killed, p.deathOf(pr, s.End), s)
	case pr.down != nil && s.End.Sub(pr.down.End) > limit.LookBack && pr.down.Planned():
		p.goDown(pr, Booted, s.End, s)
	}
	if !sameStart && pr.down != nil {
		pr.Started = s.End
		pr.down.Started = s.End
		pr.down.End = s.End
		if pr.down.Planned() {
			p.addLifeChange(observe.ChangeStart, s, "started")
		}
	}
	pr.Phase = Starting
	p.noteVersion(pr, s)
	p.endAbsencesSeenBy(pr.Witness, s.End)
}

// deathOf returns when a process that was killed stopped. Only an audit log is busy enough to show it.
func (p *Plane) deathOf(pr *Process, restart observe.Moment) observe.Moment {
	if pr.Role != observe.APIServer || pr.LastAudited.IsZero() {
		return restart
	}
	for back := limit.ShortestSilence; back < limit.LookBack; back += limit.ShortestSilence {
		if p.Alive(pr.Machine, observe.EndingAt(restart.Add(-back), limit.ShortestSilence)).Beats > 0 {
			return restart.Add(-back)
		}
	}
	return restart
}

func (p *Plane) serve(pr *Process, at observe.Moment) {
	if pr.down != nil && pr.down.Open {
		pr.down.End = at
		pr.down.Open = false
	}
	pr.Phase = Serving
}

func (p *Plane) stop(pr *Process, s *observe.Sign) {
	if pr.Phase == Stopping || pr.Phase == Gone {
		return
	}
	// The kubelet asks politely too, when a liveness probe has failed.
	if pr.failedProbe != nil && s.End.Sub(pr.failedProbe.End) < limit.Step {
		p.goDown(pr, Killed, s.End, s)
		pr.down.Proof = pr.failedProbe
	} else {
		if pr.Phase != Starting || pr.down.Planned() {
			p.goDown(pr, Graceful, s.End, s)
		}
		p.addLifeChange(observe.ChangeStop, s, "was stopped gracefully")
	}
	pr.Phase = Stopping
	p.endAbsencesSeenBy(pr.Witness, s.End)
}

func (p *Plane) exit(pr *Process, s *observe.Sign) {
	repeats := pr.Phase == Gone && s.End.Sub(pr.down.End) < limit.StallGap/2 // a fatal line, and then its panic
	// A start that fails before it logs anything else comes right after the stop.
	whileStopping := pr.Phase == Stopping && s.Reason != parser.ReasonError
	if repeats || whileStopping {
		return
	}
	if pr.down == nil || !pr.down.Open || pr.down.Ending != Exited || s.End.Sub(pr.down.End) > limit.Unattended {
		p.goDown(pr, Exited, s.End, s)
	}
	pr.Phase = Gone
	pr.down.End = s.End
	pr.down.Proof = s
	pr.down.Exits++
}
