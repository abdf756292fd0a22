package agent

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A rig is a Flusher with a fake clock, a store and a log, which outlive its restarts.
type rig struct {
	*Flusher
	t       testing.TB
	cfg     *config.Config
	store   sinktest.Store
	metrics *metrics.Set
	time    time.Time
	// clock guards time against the goroutines of a notifier.
	clock sync.Mutex
	zone  *time.Location
	log   strings.Builder
}

func load(t testing.TB, options ...string) *config.Config {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup(append([]string{"diagnose", "off"}, options...)...))
	testlog.Must(t, err)
	cfg.Parser.Now = func() time.Time { return testlog.ReadAt }
	return cfg
}

func partsOf(cfg *config.Config) Config {
	return Config{Pipeline: &cfg.Pipeline, Delivery: &cfg.Delivery, Incidents: &cfg.Incidents}
}

func newRig(t testing.TB, options ...string) *rig {
	t.Helper()
	r := &rig{t: t, cfg: load(t, options...), metrics: metrics.NewSet(), time: testlog.ReadAt}
	testlog.Must(t, r.start())
	return r
}

func (r *rig) start() (err error) {
	r.Flusher, err = New(partsOf(r.cfg), Env{
		Log: logging.New(func(_, message string) { r.log.WriteString(message + "\n") }, r.readClock), Now: r.readClock,
		Metrics: r.metrics, Sink: &r.store, Zone: cmp.Or(r.zone, time.UTC), Node: "cp1",
	})
	return err
}

func (r *rig) readClock() time.Time {
	r.clock.Lock()
	defer r.clock.Unlock()
	return r.time
}

// pass moves the clock, and nothing else.
func (r *rig) pass(d time.Duration) {
	r.clock.Lock()
	defer r.clock.Unlock()
	r.time = r.time.Add(d)
}

// kill ends the plugin without a word, and starts another.
func (r *rig) kill() {
	r.abandon()
	testlog.Must(r.t, r.start())
}

// abandon closes the files, and writes nothing.
func (r *rig) abandon() {
	r.notifier.Close()
	r.outlet.Close()
	r.state.close()
}

// Flush overwrites every buffer that held the chunk afterwards, so that a string kept by mistake shows at once.
func (r *rig) Flush(ctx context.Context, tag string, chunk []byte) Result {
	hosts := bytes.Clone(chunk)
	result := r.Flusher.Flush(ctx, tag, hosts)
	overwrite(hosts)
	r.locked(func() {
		for _, sp := range r.idle {
			overwrite(sp.buffer)
		}
	})
	return result
}

func overwrite(buffer []byte) {
	for i := range buffer {
		buffer[i] = '~'
	}
}

// drain sends from the queue until it is empty or the sender pauses.
func (r *rig) drain() {
	for r.outlet.Step(context.Background()) == 0 {
		continue
	}
}

func (r *rig) flush(want Result, chunks ...[]byte) {
	r.t.Helper()
	for _, chunk := range chunks {
		if got := r.Flush(context.Background(), "tag", chunk); got != want {
			r.t.Fatalf("result %d, want %d; log:\n%s", got, want, &r.log)
		}
	}
}

func (r *rig) wait(d time.Duration) {
	r.pass(d)
	if r.diagnosis != nil {
		r.diagnosis.Step()
	}
	r.Tick(context.Background())
	r.drain()
}

func (r *rig) events() []testlog.Event { return testlog.Events(r.t, r.store.Lines()) }

func (r *rig) expect(path, want string) {
	r.t.Helper()
	testlog.Expect(r.t, path, testlog.Column(r.events(), path), want)
}

func throughPlugin(t testing.TB, chunks [][]byte, options ...string) []testlog.Event {
	t.Helper()
	r := newRig(t, options...)
	r.flush(Done, chunks...)
	r.Close()
	return r.events()
}

// throughStream returns the events of a log that no chunk has cut.
func throughStream(t testing.TB, log string, options ...string) []testlog.Event {
	t.Helper()
	var encoder event.Encoder
	var lines []byte
	stalls := stall.NewDetector()
	chain := pipeline.NewChain(&load(t, options...).Pipeline, "", pipeline.Ends{
		Output:   func(ev *event.Event) { lines = encoder.Append(lines, ev) },
		Stalls:   func(w stall.Wait) []*event.Event { return stalls.Observe(&w, 0) },
		Panicked: func(report string) { t.Error(report) },
	})
	assembler := chain.NewAssembler(chain.Entry)
	assembler.Add(&assemble.Line{Source: "tag", Text: log, Meta: &event.Origin{Tag: "tag"}})
	assembler.Flush()
	chain.Finish(stalls.Flush()...)
	return testlog.Events(t, string(lines))
}

const head = "I0512 07:00:01.000000       1 a.go:1] "

// blockOf returns a block of four lines.
func blockOf(number string) []string {
	marker := "Trace[" + number + "]: "
	return []string{
		head + marker + `"Get" url:/api/v1/nodes/n,user-agent:k,client:1 (12-May-2026 07:00:00.000) (total time: 1000ms):`,
		marker + `---"first" 100ms (07:00:00.100)`, marker + `---"second" 800ms (07:00:00.900)`, marker + "[1s] [1s] END",
	}
}

// halvesOf returns that block, cut in the middle.
func halvesOf(number string) (first, second []byte) {
	chunks := testlog.Chunks(blockOf(number), 2)
	return chunks[0], chunks[1]
}
