// Package pipeline is the one way from an entry to an output, for the plugin and
// the command alike: parse, id, redaction, stalls, metrics, filters, summaries, dropped keys.
package pipeline

import (
	"cmp"
	"os"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/parser"
)

// Ends are where the results of a Chain go.
type Ends struct {
	// Output takes each event that passes the filters.
	Output func(*event.Event)
	// Admit is asked before stalls and metrics, and false drops the event. It may be nil.
	Admit func(*event.Event) bool
	// Stalls takes each trace, and returns the stalls that the trace ends.
	Stalls func(stall.Wait) []*event.Event
	// Summarise takes each healthy audit record that the options drop, and returns the summaries that the record ends.
	// Whoever sets it must also call FlushSamples.
	Summarise func(summary.Record) []*event.Event
	// Metrics counts each event before the filters. It may be nil.
	Metrics *metrics.Set
	// Observe sees each event after redaction and before the filters. It may be nil.
	Observe func(*event.Event)
	// Panicked is told of a fault of ours, which has cost one entry its parsing.
	Panicked func(report string)
}

// A Chain takes the entries of one chunk or file through the stages.
type Chain struct {
	Ends
	cfg     *config.Pipeline
	parser  *parser.Parser
	parse   func(*assemble.Entry) *parser.Event
	filter  filter
	sampler summary.Sampler
	ids     event.IDs
	event   event.Event
	records redact.Records
	shaper  *redact.Shaper // nil unless an option asks for one
}

// NewChain returns a Chain. The agent goes into some ids; "" stands for the host's name.
func NewChain(cfg *config.Pipeline, agent string, ends Ends) *Chain {
	c := &Chain{Ends: ends, cfg: cfg, parser: parser.NewParser(cfg.Parser), filter: newFilter(cfg, ends.Summarise != nil), shaper: redact.New(&cfg.Events)}
	c.parse = func(e *assemble.Entry) *parser.Event { return c.parser.Parse((*parser.Entry)(e)) }
	c.ids.Agent = agent
	if agent == "" {
		c.ids.Agent, _ = os.Hostname() // without one, ids rest on the entry's place alone
	}
	return c
}

// Foresee is [parser.Parser.Foresee], for a chain that is about to read a file.
func (c *Chain) Foresee(text string) (found bool) {
	defer func() { _ = recover() }() // the entry is read again, and reported then
	return c.parser.Foresee(text)
}

// ForgetEntries makes the next entry the first of its chunk, as far as ids go.
func (c *Chain) ForgetEntries() { c.ids.Reset() }

// Entry takes an entry through every stage. The Meta of its lines is their *event.Origin.
func (c *Chain) Entry(e *assemble.Entry) { c.entry(e, c.parse) }

func (c *Chain) entry(e *assemble.Entry, parse func(*assemble.Entry) *parser.Event) {
	mayDropEarly := c.mayDropEarly(e)
	if mayDropEarly && c.Metrics == nil && c.Observe == nil && c.filter.dropsByHeader(e) {
		c.ids.Skip()
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			line := e.Line()
			c.malformed(&line, cause)
		}
	}()
	ev := c.begin(parse(e), e.First())
	if mayDropEarly && ev.Trace == nil {
		if fate := c.filter.fateOf(ev); fate == dropped || fate == summarised {
			c.ids.Skip()
			c.shape(ev)
			c.finish(ev, fate)
			return
		}
	}
	ev.ID = c.ids.OfEntry(e, ev.Event, ev.Origin)
	if c.cfg.KeepRaw || ev.Problem != "" {
		ev.Raw = c.raw(e.Raw())
	}
	c.Event(e.Writer, ev)
}

// mayDropEarly reports whether nothing but metrics and stalls needs an entry that the filters drop.
// That is so in a chunk. In a file, later entries may take their dates and ids from it.
func (c *Chain) mayDropEarly(e *assemble.Entry) bool {
	if c.filter.keepsAll || c.Admit != nil {
		return false
	}
	origin, ok := e.First().Meta.(*event.Origin)
	return ok && origin.Chunk != event.ID{}
}

// raw returns what an event may show of its lines. Bodies and quoted values need keep_raw.
func (c *Chain) raw(lines string) string {
	if c.cfg.KeepRaw {
		return lines
	}
	return redact.Line(auditjson.SoundPart(lines))
}

// Textless takes a record that has no text. Its event keeps its keys.
func (c *Chain) Textless(l *assemble.Line) {
	ev := c.begin(&parser.Event{Time: l.Time.UTC(), Kind: parser.KindLog, Level: parser.LevelUnknown, Problem: "no_text"}, l)
	ev.ID = c.ids.OfLine(ev.Origin.Keys, l, ev.Origin)
	c.Finish(ev)
}

// begin completes a parsed entry with what came with its first line.
func (c *Chain) begin(parsed *parser.Event, first *assemble.Line) *event.Event {
	origin := first.Meta.(*event.Origin)
	parsed.Server = cmp.Or(parsed.Server, origin.Server, c.cfg.Server)
	c.event = event.Event{Event: parsed, Origin: origin, Stream: cmp.Or(origin.Stream, first.Stream)}
	return &c.event
}

// Event takes an event that has its id through the stages from stalls on.
// The writer names the process that logged it.
func (c *Chain) Event(writer func() string, ev *event.Event) {
	if c.Admit != nil && !c.Admit(ev) {
		return
	}
	fate := c.filter.fateOf(ev)
	c.shape(ev)
	if stall.IsWait(ev) {
		c.Finish(c.Stalls(stall.WaitOf(writer(), ev))...)
	}
	c.finish(ev, fate)
}

// Finish takes events through every later stage but stalls. Stalls, and our own events when they are read back, enter the chain here.
func (c *Chain) Finish(events ...*event.Event) {
	for _, ev := range events {
		fate := c.filter.fateOf(ev)
		c.shape(ev)
		c.finish(ev, fate)
	}
}

func (c *Chain) shape(ev *event.Event) {
	if !c.cfg.KeepRaw || c.cfg.Redaction.Any() {
		c.records.Clean(ev)
	}
	if c.shaper != nil {
		c.shaper.Shape(ev)
	}
}

func (c *Chain) finish(ev *event.Event, fate fate) {
	c.Metrics.Observe(ev)
	if c.Observe != nil {
		c.Observe(ev)
	}
	switch fate {
	case kept:
		c.Emit(ev)
	case sampled:
		c.sample(ev)
	case summarised:
		c.Metrics.Add(metrics.Filtered, 1)
		c.Emit(c.Summarise(summary.RecordOf(ev))...)
	case dropped:
		c.Metrics.Add(metrics.Filtered, 1)
	}
}

func (c *Chain) sample(ev *event.Event) {
	if c.sampler.EndsBefore(ev) {
		c.FlushSamples()
	}
	if !c.sampler.Takes(ev) {
		c.Emit(ev)
	}
}

// FlushSamples passes on the samples of floods. It ends a chunk or a log, and a pause in one.
func (c *Chain) FlushSamples() {
	samples, leftOut := c.sampler.Flush()
	if leftOut > 0 {
		c.Metrics.Add(metrics.Filtered, leftOut)
	}
	c.Emit(samples...)
}

// Emit passes events to the output. Summaries enter the chain here, since their records have been through every stage.
func (c *Chain) Emit(events ...*event.Event) {
	for _, ev := range events {
		ev.Dropped = c.cfg.Dropped
		c.Output(ev)
	}
}
