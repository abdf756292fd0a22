package input

import (
	"cmp"
	"runtime"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input/export"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A file is one of those that make up a log, or a store.
type file struct {
	name, server string
	isPlain      bool // its records are bare lines
	mayOverlap   bool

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
	records   *recordReader // nil unless JSON lines are records, as Fluent Bit would deliver them

	overlap    *overlap
	forReport  bool
	afterFlush []func()

	// Pos counts the ticks spent waiting for input, by which entries expire.
	line  parser.Line
	file  *file            // that of the latest record
	files map[string]*file // by name, which is the tag of their events
	log   logKey           // that of line
}

// A logKey is what the source and origin of a line depend on.
type logKey struct {
	file        *file
	server, log string
}

func newStream(cfg *config.Pipeline, name string, output func(*event.Event), warn func(message string)) *Stream {
	s := &Stream{cfg: cfg, name: name, stalls: stall.NewDetector(), overlap: new(overlap), files: make(map[string]*file)}
	s.chain = pipeline.NewChain(cfg, "", pipeline.Ends{Output: output, Admit: s.admit, Stalls: s.observe, Panicked: warn})
	s.entries = parallel{chain: s.chain, cores: runtime.GOMAXPROCS(0)}
	s.assembler = s.chain.NewAssembler(s.entries.add)
	if readsRecords(cfg) {
		s.records = newRecordReader(cfg)
	}
	return s
}

// foresee lets the start of a file show the year of the lines before its first full date.
func (s *Stream) foresee(from *file, sample string) {
	if from.isPlain && s.file == nil {
		s.chain.Foresee(sample)
	}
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
	if key := (logKey{s.file, rec.Server, rec.Log}); key != s.log {
		s.log = key
		s.line.Source = s.name + rec.Log
		s.line.Meta = &event.Origin{Tag: s.file.name, IDSource: s.file.name + rec.Log, Server: strings.Clone(cmp.Or(rec.Server, s.file.server))}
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

// replay passes on one of our own events. It gives no new stall, since the stalls were written beside it.
func (s *Stream) replay(rec *export.Record) {
	s.entries.drain()
	ev := rec.Event
	s.file.recognised = true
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
}

// isDue gives a finished entry one whole tick for its continuation lines.
func (s *Stream) isDue(e *parser.Entry) bool {
	waited := time.Duration(s.line.Pos-e.LastPos()-1) * tickEvery
	return waited >= s.cfg.TraceTimeout || waited > 0 && !e.Open()
}

func (s *Stream) observe(w stall.Wait) []*event.Event { return s.stalls.Observe(&w, s.waited()) }

func podOf(origin *event.Origin) string {
	keys := "{" + strings.TrimPrefix(origin.Keys, ",") + "}"
	return rawjson.Text(rawjson.Lookup(keys, "kubernetes", "pod_name"))
}
