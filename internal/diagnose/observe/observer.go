package observe

import (
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

const (
	maxNameBytes   = 200
	maxSharedNames = 10_000
	maxServers     = 250
	// Others stands for the servers past that limit.
	Others = "(others)"
)

// An Observer reads the events of one cluster.
type Observer struct {
	// Seen is what kinds of log there were.
	Seen Seen
	// Match returns the cause of the user's own that a line is a sign of, or "", and whether the user has silenced the line.
	// It may be nil.
	Match func(text string, role Role) (cause string, silenced bool)

	names     names
	servers   map[string]bool
	witnesses map[logName]Witness
	apis      Installs
	key       []byte

	// Of the latest event: its log, the role that the log's name gives, and who wrote it.
	latestLog logName
	namedRole Role
	witness   Witness
}

type logName struct {
	origin *event.Origin
	server string
}

// NewObserver returns an Observer that has seen nothing.
func NewObserver() *Observer {
	return &Observer{names: names{}, servers: map[string]bool{}, witnesses: map[logName]Witness{}}
}

// IsEvidence reports whether an event can tell anything. Those that klogtrace made itself cannot,
// and nor can a line in no known form, whose time may be a neighbour's.
func (o *Observer) IsEvidence(ev *event.Event) bool {
	if ev.Kind == event.KindStall || ev.Kind == event.KindIncident {
		return false
	}
	return ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog || o.Match != nil
}

// Add puts what an event shows into a batch. The span is SpanOf the event.
func (o *Observer) Add(b *Batch, ev *event.Event, span Span) {
	w := o.witnessOf(ev)
	a := b.activityOf(w, ev.Audit != nil, StepOf(span.End))
	b.latestOfServer = nil
	if ev.Level != parser.LevelUnknown {
		o.noteActivity(a, ev, span)
		if a.IsAudit || o.namedRole == APIServer && w.Role == APIServer {
			b.latestOfServer = a
		}
	}
	isInstall := o.noteInstall(a, ev, span.End)
	b.noteGrowth(a)
	if ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog {
		o.Seen.note(ev, w.Role)
	}
	var signature string
	if o.Match != nil {
		var silenced bool
		if signature, silenced = o.matchRules(b, a, ev); silenced {
			return
		}
	}
	if isInstall {
		return
	}
	if source, ok := sourceOf(ev); ok && !w.Role.IsClient() {
		o.addRecord(b, a, ev, source, span)
	}
	var said words
	if said.readEvent(ev, w.Role) && (signature == "" || said.Kind != KindUnrecognised || said.fatal) {
		o.addSign(b, a, ev, &said)
	}
	if ev.Count > 1 {
		o.addRestOfSample(b, a, ev, span)
	}
}

// matchRules adds the sign that the user's rules make of a line. It silences only one that could tell of trouble:
// without its shutdown, a restart would pass for a kill.
func (o *Observer) matchRules(b *Batch, a *Activity, ev *event.Event) (signature string, silenced bool) {
	if ev.Audit != nil || ev.Trace != nil {
		return "", false
	}
	signature, silenced = o.Match(textOf(ev), a.Role)
	silenced = silenced && (signature != "" || ev.Trouble != nil || ev.Level != parser.LevelInfo)
	switch {
	case silenced:
		o.addSign(b, a, ev, &words{Signal: Signal{Kind: KindSilenced}})
	case signature != "":
		o.addSign(b, a, ev, &words{Signal: Signal{Kind: KindSignature, Subject: signature}})
	}
	return signature, silenced
}

// witnessOf returns who wrote an event. That is valid until the next call.
func (o *Observer) witnessOf(ev *event.Event) *Witness {
	if ev.Origin != o.latestLog.origin || ev.Server != o.latestLog.server || o.namedRole == "" {
		o.turnTo(ev)
	}
	o.witness.Role = roleOf(ev, o.namedRole)
	return &o.witness
}

// turnTo makes an event's log the latest.
func (o *Observer) turnTo(ev *event.Event) {
	w, known := o.witnesses[logName{ev.Origin, ev.Server}]
	o.latestLog = logName{ev.Origin, o.names.keep(ev.Server)}
	if !known {
		w = o.keepWitness(witnessByName(ev))
		if len(o.witnesses) >= 4*maxServers {
			clear(o.witnesses)
		}
		o.witnesses[o.latestLog] = w
	}
	o.witness = w
	o.namedRole = w.Role
}

func (o *Observer) keepWitness(w Witness) Witness {
	w.Server = o.names.keep(w.Server)
	w.Machine = o.names.keep(w.Machine)
	name := w.Server + "\x00" + w.Machine
	if !o.servers[name] && len(o.servers) >= maxServers {
		return Witness{w.Role, Others, Others}
	}
	o.servers[name] = true
	return w
}

func (o *Observer) addRecord(b *Batch, a *Activity, ev *event.Event, source Source, span Span) {
	times, took := plausible(ev.Times()), min(span.Duration(), time.Hour)
	if b.isFullOf(a, source) {
		if like := b.likeRecord(variantOfEvent(ev, a.Server, source, took)); like != nil {
			like.Others += times
			like.OthersTime += took * time.Duration(times)
			return
		}
	}
	r := newRecord(ev, source, &a.Witness, span)
	r.Others = times - 1
	r.OthersTime = took * time.Duration(r.Others)
	r.Surplus = times > 1
	b.keepRecord(a, r)
}

func variantOfEvent(ev *event.Event, server string, source Source, took time.Duration) recordVariant {
	v := recordVariant{server: server, source: source, class: parser.ClassUnknown, slow: took > parser.SlowAfter}
	v.leaderLease = ev.Lease != nil && ev.Lease.Role == parser.RoleLeader
	if r := ev.Request; r != nil {
		v.status = r.Status
		v.client = Client{Component: cutName(r.Component), User: cutName(r.User)}
	}
	if ev.Cause != nil {
		v.class = ev.Cause.Class
	}
	return v
}

func (o *Observer) addSign(b *Batch, a *Activity, ev *event.Event, said *words) {
	said.Signal = Signal{cutName(said.Kind), cutName(said.Subject), cutName(said.Reason)}
	span := SpanOf(ev)
	if like := b.likeSign(a, &said.Signal); like != nil {
		like.standFor(1, span, span.Duration())
		return
	}
	s := new(Sign)
	s.Signal = said.Signal
	s.Span = span
	s.Witness = a.Witness
	s.Detail = cutText(said.detail)
	s.Who = cutName(said.who)
	s.Service = cutName(serviceIn(said.url))
	s.Fatal = said.fatal
	s.Count = 1
	s.Entry.quote(ev, a.Server, &s.Kind, &s.Subject, &s.Reason, &s.Detail, &s.Who, &s.Service)
	b.keepSign(a, s)
}

func cutName(name string) string { return rawjson.CutText(name, maxNameBytes) }

// names makes short copies of log text, which is only borrowed. Equal ones mostly share their memory.
type names map[string]string

func (n names) keep(text string) string {
	if text == "" {
		return ""
	}
	text = cutName(text)
	if kept, known := n[text]; known {
		return kept
	}
	if len(n) == maxSharedNames {
		clear(n)
	}
	kept := strings.Clone(text)
	n[kept] = kept
	return kept
}
