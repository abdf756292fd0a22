package agent

import (
	"cmp"
	"log/slog"
	"slices"
	"unsafe"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/agent/chunk"
	"github.com/klogtrace/klogtrace/internal/agent/live"
	"github.com/klogtrace/klogtrace/internal/agent/zone"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
)

// What one chunk may put in the carry-over. Its other fragments are sent as they are.
const (
	maxFragments     = 1000
	maxFragmentBytes = 4 << 20
)

// A splitter divides a chunk into whole entries and fragments, the same way on
// every retry. It changes nothing but its own plan.
type splitter struct {
	opts    assemble.Options
	zones   *zone.Zones
	metrics *metrics.Set
	reader  *chunk.Reader
	chain   *pipeline.Chain
	buffer  []byte

	// The chunk. Its text is borrowed from buffer.
	id        event.ID
	tag, text string

	plan      plan
	held      budget
	undecided []carry.Fragment
}

// A budget is what a chunk has put in the carry-over.
type budget struct{ fragments, bytes int }

// spend takes a fragment, if that keeps within the limits divided by a number.
func (b *budget) spend(f carry.Fragment, divisor int) bool {
	if b.fragments >= maxFragments/divisor || b.bytes+f.Size() > maxFragmentBytes/divisor {
		return false
	}
	b.fragments++
	b.bytes += f.Size()
	return true
}

func newSplitter(cfg *config.Pipeline, agent string, zones *zone.Zones, evidence *live.Evidence, set *metrics.Set, log *slog.Logger) *splitter {
	keys := chunk.Keys{Text: cfg.TextKeys, Source: cfg.SourceKeys, KeepBodies: cfg.KeepRaw}
	sp := &splitter{opts: cfg.Assembly(), zones: zones, metrics: set, reader: chunk.NewReader(keys)}
	sp.plan.evidence = evidence
	surveying := *cfg
	if cfg.Parser.ZoneOf != nil {
		surveying.Parser.ZoneOf = sp.plan.zoneOf
	}
	sp.chain = pipeline.NewChain(&surveying, agent, pipeline.Ends{Output: sp.plan.addEvent, Stalls: sp.planWait, Summarise: sp.planCount, Panicked: reportTo(log)})
	return sp
}

func reportTo(log *slog.Logger) func(string) {
	return func(report string) { log.Error("an entry could not be parsed", "error", report) }
}

// load copies a chunk into memory that the next one uses again, so whatever
// outlives a flush must be cloned. Reading the host's memory in place would
// save little, and a string kept by mistake would crash the agent.
func (sp *splitter) load(id event.ID, tag string, data []byte) {
	sp.id = id
	sp.tag = tag
	sp.buffer = append(sp.buffer[:0], data...)
	sp.text = unsafe.String(unsafe.SliceData(sp.buffer), len(sp.buffer))
}

// unload lets go of the chunk, and of a buffer that only an unusual one needs.
func (sp *splitter) unload() {
	const largestKept = 6 << 20
	sp.text = ""
	sp.reader.Reset("", "", event.ID{})
	sp.plan.reset()
	if cap(sp.buffer) > largestKept {
		sp.buffer = nil
	}
}

// split returns the plan for the chunk, which is valid until the next call. It leaves out the events before one numbered from.
func (sp *splitter) split(view *carry.View, from int) *plan {
	sp.plan.reset()
	sp.plan.view = view
	sp.plan.survey = sp.zones.Survey()
	sp.plan.from = from
	sp.plan.tally = sp.metrics.Tally()
	sp.held = budget{}
	sp.chain.Metrics = sp.plan.tally
	sp.chain.Observe = nil
	if sp.plan.evidence != nil && view.IsFirstSight() {
		sp.chain.Observe = sp.plan.evidence.Add
	}
	sp.chain.ForgetEntries()

	assembler := sp.chain.NewAssembler(sp.takeEntry)
	sp.reader.Reset(sp.tag, sp.text, sp.id)
	records := 0
	for record := sp.reader.Next(); record != nil; record = sp.reader.Next() {
		if record.Time.IsZero() {
			record.Time = view.Chunk.FirstSeen
			record.RuntimeTime = false
		}
		switch {
		case !record.HasText:
			sp.chain.Textless(&record.Line)
		case !view.Takes(&record.Line):
			assembler.Add(&record.Line)
		}
		records++
	}
	view.End()
	assembler.Flush()
	sp.decideRest(records)
	sp.chain.FlushSamples()

	sp.plan.damage = sp.reader.Err()
	if sp.plan.damage != nil {
		sp.plan.tally.Add(metrics.DamagedChunks, 1)
	}
	return &sp.plan
}

func (sp *splitter) takeEntry(e *assemble.Entry) {
	if !carry.IsFragment(e) {
		sp.takeWhole(e)
		return
	}
	// The first are held at once, so that a joined block keeps its place in the log.
	f := carry.Copy(e)
	if sp.undecided == nil && sp.held.spend(f, 2) {
		sp.planHold(f)
	} else {
		sp.undecided = append(sp.undecided, f)
	}
}

// decideRest holds the fragments nearest the chunk's ends, as far as the limits allow.
func (sp *splitter) decideRest(records int) {
	if sp.undecided == nil {
		return
	}
	distance := func(f carry.Fragment) int { return min(f.Line().Pos, records-1-f.Line().Pos) }
	nearest := slices.Clone(sp.undecided)
	slices.SortStableFunc(nearest, func(a, b carry.Fragment) int { return cmp.Compare(distance(a), distance(b)) })
	held := make(map[carry.Fragment]bool)
	for _, f := range nearest {
		held[f] = sp.held.spend(f, 1)
	}
	asWhole := assemble.New(sp.opts, sp.takeWhole)
	for _, f := range sp.undecided {
		if held[f] {
			sp.planHold(f)
		} else {
			asWhole.Add(f.Line())
			asWhole.Flush()
		}
	}
	sp.undecided = nil
}

func (sp *splitter) takeWhole(e *assemble.Entry) {
	if again := sp.plan.view.Reread(e); again != nil {
		sp.plan.addStep(step{reread: again})
	}
	sp.chain.Entry(e)
}

func (sp *splitter) planHold(f carry.Fragment) {
	sp.plan.view.WillHold(f)
	sp.plan.addStep(step{hold: &f})
}

// planWait returns no stall, as only the commit can tell which have ended.
func (sp *splitter) planWait(w stall.Wait) []*event.Event {
	sp.plan.addStep(step{wait: &w})
	return nil
}
