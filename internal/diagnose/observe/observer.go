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

	names         names
	servers       map[string]bool
	witnesses     map[logName]Witness
	latestLog     logName
	latestWitness Witness
	key           []byte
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
	a := b.activityOf(logOfStep{w, ev.Audit != nil, StepOf(span.End)})
	if ev.Level != parser.LevelUnknown {
		rows := a.rows()
		o.noteActivity(a, ev, span)
		b.bytes += rowBytes * (a.rows() - rows)
	}
	if ev.Level != parser.LevelUnknown || ev.Kind != parser.KindLog {
		o.Seen.note(ev, w.Role)
	}
	signature, silenced := o.matchRules(ev, w.Role)
	if silenced {
		o.addSign(b, a, ev, &Sign{Signal: Signal{Kind: KindSilenced}}, span)
		return
	}
	if signature != "" {
		o.addSign(b, a, ev, &Sign{Signal: Signal{Kind: KindSignature, Subject: signature}}, span)
	}
	if source, ok := sourceOf(ev); ok && !w.Role.IsClient() {
		o.addRecord(b, a, ev, source, span)
	}
	if s, ok := o.signOfEvent(ev, w.Role); ok && (signature == "" || s.Kind != KindUnrecognised || s.Fatal) {
		o.addSign(b, a, ev, &s, span)
	}
	if ev.Count > 1 {
		o.addRestOfSample(b, w, ev, span)
	}
}

func (o *Observer) signOfEvent(ev *event.Event, role Role) (Sign, bool) {
	if ev.Audit != nil {
		if r := ev.Request; ev.EndsRequest() && IsWrite(r.Verb) && r.Status < 300 {
			return signOfWrite(r)
		}
		return Sign{}, false
	}
	return signOf(ev, role)
}

// matchRules silences only a line that could tell of trouble. Without its shutdown, a restart would pass for a kill.
func (o *Observer) matchRules(ev *event.Event, role Role) (signature string, silenced bool) {
	if o.Match == nil || ev.Audit != nil || ev.Trace != nil {
		return "", false
	}
	signature, silenced = o.Match(textOf(ev), role)
	return signature, silenced && (signature != "" || ev.Trouble != nil || ev.Level != parser.LevelInfo)
}

func (o *Observer) witnessOf(ev *event.Event) Witness {
	if log := (logName{ev.Origin, ev.Server}); log != o.latestLog || o.latestWitness.Role == "" {
		w, known := o.witnesses[log]
		log.server = o.names.keep(ev.Server)
		if !known {
			w = o.keepWitness(witnessByName(ev))
			if len(o.witnesses) >= 4*maxServers {
				clear(o.witnesses)
			}
			o.witnesses[log] = w
		}
		o.latestLog = log
		o.latestWitness = w
	}
	w := o.latestWitness
	w.Role = roleOf(ev, w.Role)
	return w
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
	variant := recordVariant{server: a.Server, source: source, slow: span.Duration() > parser.SlowAfter}
	variant.leaderLease = ev.Lease != nil && ev.Lease.Role == parser.RoleLeader
	if r := ev.Request; r != nil {
		variant.status = r.Status
		variant.client = Client{Component: rawjson.CutText(r.Component, maxNameBytes), User: rawjson.CutText(r.User, maxNameBytes)}
	}
	variant.class = parser.ClassUnknown
	if ev.Cause != nil {
		variant.class = ev.Cause.Class
	}
	times, took := plausible(ev.Times()), min(span.Duration(), time.Hour)
	if like := b.likeRecord(a, variant); like != nil {
		like.Others += times
		like.OthersTime += took * time.Duration(times)
		return
	}
	r := o.newRecord(ev, source, a.Witness, span)
	r.Others = times - 1
	r.OthersTime = took * time.Duration(r.Others)
	r.Surplus = times > 1
	b.keepRecord(a, r)
}

func (o *Observer) addSign(b *Batch, a *Activity, ev *event.Event, s *Sign, span Span) {
	signal := o.keepSignal(s.Signal)
	if like := b.likeSign(a, signal); like != nil {
		like.Count++
		like.Span = like.Join(span)
		return
	}
	b.keepSign(a, &Sign{
		Signal: signal, Span: span, Witness: a.Witness, Entry: o.entryOf(ev, a.Witness), Fatal: s.Fatal, Count: 1,
		Detail: keepText(s.Detail), Who: o.names.keep(s.Who), Service: o.names.keep(s.Service),
	})
}

func (o *Observer) entryOf(ev *event.Event, w Witness) Entry {
	return Entry{ev.Time.UTC(), w.Server, string(ev.ID.AppendHex(nil)), o.names.keep(ev.Kind), keepText(textOf(ev))}
}

func (o *Observer) keepSignal(s Signal) Signal {
	return Signal{o.names.keep(s.Kind), o.names.keep(s.Subject), o.names.keep(s.Reason)}
}

// names makes short copies of log text, which is only borrowed. Equal ones mostly share their memory.
type names map[string]string

func (n names) keep(text string) string {
	if text == "" {
		return ""
	}
	text = rawjson.CutText(text, maxNameBytes)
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
