package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

const head = "I0512 07:00:01.000000       1 a.go:1] "

// A rig is a Chain with its stalls, its output and its reports of panics.
type rig struct {
	*Chain
	t       *testing.T
	stalls  *stall.Detector
	counter summary.Counter
	encoder event.Encoder
	output  []byte
	reports string
}

func newRig(t *testing.T, agent string, options ...string) *rig {
	cfg, err := config.Load(testlog.Lookup(append(options, "year", "2026")...))
	testlog.Must(t, err)
	cfg.Parser.Now = func() time.Time { return testlog.ReadAt }
	r := &rig{t: t, stalls: stall.NewDetector()}
	r.Chain = NewChain(&cfg.Pipeline, agent, Ends{
		Output:    func(ev *event.Event) { r.output = r.encoder.Append(r.output, ev) },
		Stalls:    func(w stall.Wait) []*event.Event { return r.stalls.Observe(&w, 0) },
		Summarise: func(record summary.Record) []*event.Event { return r.counter.Add(&record, 0) },
		Metrics:   metrics.NewSet(),
		Panicked:  func(report string) { r.reports += report },
	})
	return r
}

func (r *rig) add(a *Assembler, origin event.Origin, lines ...string) {
	for _, text := range lines {
		a.Add(&assemble.Line{Text: text, Meta: &origin})
	}
}

func (r *rig) read(a *Assembler, origin event.Origin, lines ...string) []testlog.Event {
	r.add(a, origin, lines...)
	a.Flush()
	r.Finish(r.stalls.Flush()...)
	r.FlushSamples()
	r.Emit(r.counter.Flush()...)
	return testlog.Events(r.t, string(r.output))
}

func (r *rig) events(origin event.Origin, lines ...string) []testlog.Event {
	return r.read(r.NewAssembler(r.Entry), origin, lines...)
}

func TestPanicInParsingCostsOneEntry(t *testing.T) {
	r := newRig(t, "")
	parse := r.parse
	r.parse = func(e *assemble.Entry) *parser.Event {
		if strings.Contains(e.Raw(), "trap") {
			panic("a fault of ours")
		}
		return parse(e)
	}
	events := r.events(event.Origin{}, head+"a", head+"trap", "\tits rest", head+"b")
	testlog.Expect(t, "events", testlog.Column(events, "message")+"|"+testlog.Column(events, "problem"), "a  b| malformed ")
	testlog.Expect(t, "its text", events[1].Get("raw"), head+"trap\n\tits rest")
	testlog.ExpectContains(t, r.reports+string(r.Metrics.Text()), "a fault of ours", "klogtrace_internal_errors_total 1\n")
}

func TestPanicInAssemblingLosesNoLine(t *testing.T) {
	r := newRig(t, "")
	armed := true
	a := r.NewAssembler(func(e *assemble.Entry) {
		if armed {
			armed = false
			panic("a fault of ours")
		}
		r.Entry(e)
	})
	events := r.read(a, event.Origin{}, head+"a", head+"b", head+"c")
	testlog.Expect(t, "events", testlog.Column(events, "message")+"|"+testlog.Column(events, "raw"), "a  c| "+head+"b ")
}

func TestServer(t *testing.T) {
	for line, want := range map[string]string{
		"[pod/api-a/kube-apiserver] " + head + "x":        "api-a",
		"May 12 07:00:01 edge-1 k3s[4410]: " + head + "x": "edge-1",
		head + "x": "from-the-record",
	} {
		testlog.Expect(t, line, newRig(t, "").events(event.Origin{Server: "from-the-record"}, line)[0].Get("server"), want)
	}
	events := newRig(t, "", "default_server", "cp1").events(event.Origin{}, testlog.Read(testlog.ClusterB))
	testlog.Expect(t, "entries and stalls with the default", len(testlog.Where(events, "server", "cp1")), 197)
}

func TestIDsTellDistinctLinesApart(t *testing.T) {
	const second = `{"ts":1798219166,"msg":"x"}`
	idOf := func(agent string, origin event.Origin, line string) string {
		return newRig(t, agent).events(origin, line)[0].Get("id")
	}
	file, chunk, nextChunk := event.Origin{}, event.Origin{Chunk: event.ID{1}}, event.Origin{Chunk: event.ID{2}}
	for what, ids := range map[string][2]string{
		"two days by the CRI time":     {idOf("a", file, "2026-05-12T07:00:01Z stderr F x"), idOf("a", file, "2026-05-13T07:00:01Z stderr F x")},
		"two days by the prefix":       {idOf("a", file, "2026-05-12T07:00:01Z x"), idOf("a", file, "2026-05-13T07:00:01Z x")},
		"a whole second in two chunks": {idOf("a", chunk, second), idOf("a", nextChunk, second)},
		"a whole second on two hosts":  {idOf("a", file, second), idOf("b", file, second)},
		"one chunk from two agents":    {idOf("a", chunk, "x"), idOf("b", chunk, "x")},
	} {
		if ids[0] == ids[1] {
			t.Errorf("%s: both have the id %s", what, ids[0])
		}
	}
	testlog.Expect(t, "a klog line from two agents", idOf("a", chunk, head+"x"), idOf("b", nextChunk, head+"x"))
	testlog.Expect(t, "JSON that is not klog's", newRig(t, "").events(file, second)[0].Get("level"), "unknown")
}

func TestEveryEventDecodesToItself(t *testing.T) {
	origin := event.Origin{Tag: "t", Server: "s", Stream: "stderr", Node: "n", Keys: `,"kubernetes":{"host":"n"},"record":{"a":[1]}`}
	for _, name := range testlog.Names("logs/*/*.log") {
		r := newRig(t, "", "keep_raw", "on")
		r.events(origin, testlog.Read(name))
		for line := range strings.Lines(string(r.output)) {
			decoded, err := event.Decode(line)
			testlog.Must(t, err)
			testlog.Expect(t, name, string(r.encoder.Append(nil, decoded))+decoded.Origin.Node, line+"n")
		}
	}
	for _, other := range []string{"", "[]", `{"time":"2026-05-12T07:00:01Z","id":"7","kind":"log","level":"info"}`, `{"log":"x"}`} {
		_, err := event.Decode(other)
		testlog.Expect(t, other, err, event.ErrNotAnEvent)
	}
}
