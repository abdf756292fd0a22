package deliver

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// A rig is a running Outlet with a store and a log, which outlive its restarts.
// Tests run it under synctest, so its clock is not the real one.
type rig struct {
	*Outlet
	t     *testing.T
	cfg   *config.Config
	env   Env
	store sinktest.Store

	mu   sync.Mutex
	log  strings.Builder
	gate func(context.Context, []*sink.Item) error
}

// newRig returns a rig that has not started.
func newRig(t *testing.T, options ...string) *rig {
	cfg, err := config.Load(testlog.Lookup(append([]string{"sink", "loki", "state_dir", t.TempDir()}, options...)...))
	testlog.Must(t, err)
	r := &rig{t: t, cfg: cfg}
	r.store.Gate = r.pass
	r.env = Env{Log: logging.New(r.write, time.Now), Now: time.Now, Metrics: metrics.NewSet(), Sink: &r.store}
	if cfg.StateDir != "" {
		r.env.Dir, err = statedir.Open(cfg.StateDir)
		testlog.Must(t, err)
		t.Cleanup(r.env.Dir.Close)
	}
	return r
}

func startRig(t *testing.T, options ...string) *rig {
	r := newRig(t, options...)
	r.start()
	t.Cleanup(r.stop)
	return r
}

func (r *rig) start() {
	r.open()
	r.Start()
}

// open leaves the sender stopped.
func (r *rig) open() {
	var err error
	r.Outlet, err = Open(&r.cfg.Delivery, r.env)
	testlog.Must(r.t, err)
}

func (r *rig) stop() {
	if r.Outlet != nil {
		r.Close()
		r.Outlet = nil
	}
}

func (r *rig) write(_, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.WriteString(message + "\n")
}

// said returns the log and the metrics.
func (r *rig) said() string {
	if r.Outlet != nil {
		r.Measure()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String() + string(r.env.Metrics.Text())
}

// setGate says how the store fails from now on. Nil mends it.
func (r *rig) setGate(gate func(context.Context, []*sink.Item) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gate = gate
}

func (r *rig) pass(ctx context.Context, batch []*sink.Item) error {
	r.mu.Lock()
	gate := r.gate
	r.mu.Unlock()
	if gate == nil {
		return nil
	}
	return gate(ctx, batch)
}

func failWith(err error) func(context.Context, []*sink.Item) error {
	return func(context.Context, []*sink.Item) error { return err }
}

// silent gives up after the default timeout, as a sink would.
func silent(ctx context.Context, batch []*sink.Item) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return sinktest.Silent(ctx, batch)
}

var origin = &event.Origin{Tag: "tag", Stream: "stderr", Node: "node", Server: "server"}

func eventOf(message string) *event.Event {
	parsed := &parser.Event{Time: testlog.ReadAt, Kind: "log", Level: "info", Message: message}
	return &event.Event{Event: parsed, ID: event.Hash(message, nil), Origin: origin}
}

func itemsOf(messages ...string) []*sink.Item { return itemsAt(parser.LevelInfo, messages...) }

func itemsAt(level string, messages ...string) []*sink.Item {
	var batch Batch
	for _, message := range messages {
		ev := eventOf(message)
		ev.Level = level
		batch.Add(ev, time.Now())
	}
	return AppendPending(nil, batch.Items)
}

// numbered returns distinct messages of about 500 bytes.
func numbered(prefix string, n int) (messages []string) {
	for i := range n {
		messages = append(messages, fmt.Sprint(prefix, i, strings.Repeat(".", 500)))
	}
	return messages
}

func (r *rig) put(messages ...string) {
	r.t.Helper()
	testlog.Must(r.t, r.Put(r.t.Context(), itemsOf(messages...), false))
}

func (r *rig) stored() string { return testlog.Column(testlog.Events(r.t, r.store.Lines()), "message") }

// expectMessages compares a long column of messages, and shows where it first differs.
func expectMessages(t *testing.T, column string, messages []string) {
	t.Helper()
	want := strings.Join(messages, " ")
	same := 0
	for same < min(len(column), len(want)) && column[same] == want[same] {
		same++
	}
	if column != want {
		t.Errorf("of %d messages, from byte %d on: got %.40q, want %.40q", len(messages), same, column[same:], want[same:])
	}
}

func (r *rig) count() int { return strings.Count(r.store.Lines(), "\n") }
