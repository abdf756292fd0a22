package input

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input/export"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// A file is one of those that make up a log, or a store.
type file struct {
	name, cluster     string
	server, container string // as its path shows them
	isPlain           bool   // its records are bare lines
	hasSections       bool
	mayOverlap        bool
	survey            *survey // nil for a store

	number     uint32 // among all files, from 1
	recognised bool   // some event of it is in a form that we know
}

// A Stream takes the records of one log through the stages.
type Stream struct {
	cfg       *config.Pipeline
	name      string
	chain     *pipeline.Chain
	assembler *pipeline.Assembler
	entries   parallel
	stalls    *stall.Detector
	summaries summary.Counter
	records   *recordReader // nil unless JSON lines are records, as Fluent Bit would deliver them

	survey     *survey // of the files beside it; only its reader touches this
	overlap    *overlap
	output     func(*event.Event)
	say        func(message string)
	forReport  bool
	afterFlush []func()

	// Pos counts the ticks spent waiting for input, by which entries expire.
	line  assemble.Line
	file  *file            // that of the latest record
	files map[string]*file // by name, which is the tag of their events
	log   logKey           // that of line
}

// A logKey is what the source and origin of a line depend on.
type logKey struct {
	file *file
	export.Source
}

func newStream(cfg *config.Pipeline, name string, output func(*event.Event), say func(message string)) *Stream {
	s := &Stream{cfg: cfg, name: name, output: output, say: say, stalls: stall.NewDetector(), overlap: new(overlap), files: make(map[string]*file)}
	s.startChain(dating{}, "")
	if readsRecords(cfg) {
		s.records = newRecordReader(cfg)
	}
	return s
}

// startChain begins to parse afresh, by what the start of the log and the logs beside it show
// of its clock. The user's --timezone and --year come before that.
func (s *Stream) startChain(known dating, sample string) {
	cfg := *s.cfg
	if known.offset != 0 && cfg.Parser.Location == nil {
		cfg.Parser.Location = time.FixedZone("", int(known.offset/time.Second))
		s.say(fmt.Sprintf("%s: its clock is taken to be at UTC%s, as %s; --timezone overrides that",
			s.name, time.Time{}.In(cfg.Parser.Location).Format("-07:00"), known.reason))
	}
	s.chain = pipeline.NewChain(&cfg, "", pipeline.Ends{Output: s.output, Admit: s.admit, Stalls: s.observe, Summarise: s.count, Panicked: s.say})
	s.entries = parallel{chain: s.chain, cores: runtime.GOMAXPROCS(0)}
	s.assembler = s.chain.NewAssembler(s.entries.add)
	if !s.chain.Foresee(sample) && !known.start.IsZero() {
		s.chain.Foresee(known.start.Add(-known.offset).Format(time.RFC3339Nano) + " is the start")
	}
}

// foresee gives the first lines of a log their year and zone, from its own start or from the logs beside it.
func (s *Stream) foresee(from *file, sample string) {
	if from.isPlain && s.file == nil {
		s.startChain(from.survey.datingOf(logName{file: s.name}), sample)
	}
}

// startSection ends the section before it. Each is a log of its own, with a clock of its own.
func (s *Stream) startSection(heading string) {
	s.assembler.Flush()
	s.entries.drain()
	s.chain.FlushSamples()
	s.startChain(s.file.survey.datingOf(logName{s.name, heading}), "")
}

func (s *Stream) add(from *file, batch []export.Record) {
	if from != s.file {
		s.startFile(from)
	}
	for i := range batch {
		if rec := &batch[i]; rec.Event != nil {
			s.replay(rec)
		} else {
			s.addLine(rec)
		}
	}
	s.assembler.Release(s.isDue)
}

func (s *Stream) startFile(from *file) {
	s.entries.drain()
	s.file = from
	s.files[from.name] = from
	from.number = s.overlap.nextFile()
}

func (s *Stream) addLine(rec *export.Record) {
	if key := (logKey{s.file, rec.Source}); key != s.log {
		if s.file.hasSections {
			s.startSection(rec.Log)
		}
		s.log = key
		s.line.Source = s.name + rec.Cluster + rec.Log
		s.line.Meta = s.file.originOf(&rec.Source)
	}
	s.line.Text = rec.Text
	s.line.Partial = rec.Partial
	s.line.Time = rec.Time
	s.line.RuntimeTime = rec.Exact
	if s.records != nil && s.file.isPlain {
		s.addAsRecord()
	} else {
		s.assembler.Add(&s.line)
	}
}

// originOf gives a container and a node the keys that Fluent Bit's kubernetes filter would.
func (f *file) originOf(source *export.Source) *event.Origin {
	origin := &event.Origin{
		Tag: f.name, IDSource: f.name + source.Log, Node: source.Node,
		Server: cmp.Or(source.Server, f.server), Cluster: cmp.Or(f.cluster, source.Cluster),
	}
	var keys []byte
	for _, key := range [][2]string{{`,"container_name":`, cmp.Or(source.Container, f.container)}, {`,"host":`, source.Node}} {
		if key[1] != "" {
			keys = rawjson.AppendString(append(keys, key[0]...), key[1])
		}
	}
	if keys != nil {
		origin.Keys = `,"kubernetes":{` + string(keys[1:]) + "}"
	}
	return origin
}

// replay passes on one of our own events. It gives no new stall, since the stalls were written beside it.
func (s *Stream) replay(rec *export.Record) {
	s.entries.drain()
	ev := rec.Event
	s.file.recognised = true
	setClusterOfEvent(ev, s.file.cluster, rec.Cluster)
	if s.overlap.isRepeatedEvent(ev, s.file) {
		return
	}
	if s.forReport && ev.Server == "" {
		ev.Server = cmp.Or(serverOfOldEvent(ev), rec.Server)
	}
	s.chain.Finish(ev)
}

// serverOfOldEvent names the server of an event from before events had one.
func serverOfOldEvent(ev *event.Event) string {
	tag := ev.Origin.Tag
	ofTag := event.ServerOfTag(tag)
	if isPath := strings.Contains(tag, "/") || strings.Count(tag, ".") == 1; isPath && strings.Contains(tag, ".log") {
		ofTag = event.ServerOfPath(tag)
	}
	return cmp.Or(podOf(ev.Origin), ev.Origin.Node, ofTag)
}

func (s *Stream) admit(ev *event.Event) bool {
	from := s.file
	if ev.Origin.Tag != from.name {
		from = cmp.Or(s.files[ev.Origin.Tag], from)
	}
	from.recognised = from.recognised || export.IsRecognised(ev.Event)
	if !from.mayOverlap {
		return true
	}
	if s.forReport && s.overlap.holdIfHalf(ev, from, s.chain) {
		return false
	}
	return !s.overlap.isInOtherFile(ev, from)
}

// flush lets go of everything, at the end of the log.
func (s *Stream) flush() {
	if s.records != nil && len(s.records.pieces) > 0 {
		s.line.Text = ""
		s.line.Partial = false
		s.addAsRecord()
	}
	s.assembler.Flush()
	s.entries.drain()
	s.chain.Finish(s.stalls.Flush()...)
	s.chain.FlushSamples()
	s.chain.Emit(s.summaries.Flush()...)
	for _, then := range s.afterFlush {
		then()
	}
}

func (s *Stream) waited() time.Duration { return time.Duration(s.line.Pos) * tickEvery }

func (s *Stream) tick() {
	s.entries.drain()
	s.line.Pos++
	s.chain.Finish(s.stalls.Expire(s.waited() - s.cfg.TraceTimeout)...)
	s.assembler.Release(s.isDue)
	s.entries.drain()
	if s.line.Pos%int(time.Second/tickEvery) == 0 {
		s.chain.FlushSamples()
		s.chain.Emit(s.summaries.Expire(s.waited())...)
	}
}

// isDue gives a finished entry one whole tick for its continuation lines.
func (s *Stream) isDue(e *assemble.Entry) bool {
	waited := time.Duration(s.line.Pos-e.LastPos()-1) * tickEvery
	return waited >= s.cfg.TraceTimeout || waited > 0 && !e.Open()
}

func (s *Stream) observe(w stall.Wait) []*event.Event { return s.stalls.Observe(&w, s.waited()) }

func (s *Stream) count(r summary.Record) []*event.Event { return s.summaries.Add(&r, s.waited()) }

func podOf(origin *event.Origin) string {
	keys := "{" + strings.TrimPrefix(origin.Keys, ",") + "}"
	return rawjson.Text(rawjson.Lookup(keys, "kubernetes", "pod_name"))
}
