// Package agent takes the chunks that Fluent Bit flushes, under the promises of docs/guarantees.md.
//
// A flush has two phases. Splitting a chunk changes nothing, and gives a plan.
// Committing the plan happens under the lock, and changes state only at the
// chunk's first sight. The events then go to the outlet, outside the lock.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/agent/live"
	"github.com/klogtrace/klogtrace/internal/agent/zone"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/deliver"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/notify"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// A Result is the answer to a flush.
type Result int

// The results.
const (
	// Done means that every line is delivered, queued, held, or refused for good and reported.
	Done Result = iota
	// Retry asks for the chunk again.
	Retry
	// Damaged is Done for the part of a chunk that could be read.
	Damaged
)

// Config is the options of a Flusher.
type Config struct {
	Pipeline  *config.Pipeline
	Delivery  *config.Delivery
	Incidents *config.Incidents
}

// Env is what a Flusher needs from outside.
type Env struct {
	Log     *slog.Logger
	Now     func() time.Time
	Zone    *time.Location // the agent's own
	Node    string         // the Kubernetes node that it runs on; "" for the host's name
	Metrics *metrics.Set   // may be nil
	Sink    sink.Sink      // nil for the configured one
}

// A Flusher takes the chunks of one output instance. It is safe for concurrent use.
type Flusher struct {
	cfg     *config.Pipeline
	now     func() time.Time
	log     *slog.Logger
	metrics *metrics.Set
	outlet  *deliver.Outlet
	state   *state
	zones   *zone.Zones
	// These are nil with diagnose off, and the notifier also without anybody to tell.
	diagnosis *live.Diagnosis
	notifier  *notify.Notifier
	// backoff is the timer's, for the outbox. Chunks have Fluent Bit's own.
	backoff deliver.Backoff

	mu     sync.Mutex
	carry  *carry.Carry
	closer *closer
	idle   []*splitter
}

// New opens state_dir and the sink.
func New(cfg Config, env Env) (*Flusher, error) {
	f := &Flusher{cfg: cfg.Pipeline, now: env.Now, log: env.Log, metrics: env.Metrics, backoff: deliver.NewBackoff()}
	f.carry = carry.New(f.cfg.Assembly(), f.now())
	dir, err := openDir(cfg.Delivery, f.log)
	if err == nil {
		f.state, err = openState(dir, f.carry, f.log, f.now())
	}
	if err != nil {
		return nil, &config.Error{Option: "state_dir", Err: err}
	}
	f.openZones(env.Zone)
	f.state.keepRedactKey(&f.cfg.Events)
	cfg.Delivery.HostName = redact.HostName(&f.cfg.Events)
	f.outlet, err = deliver.Open(cfg.Delivery, deliver.Env{Log: f.log, Now: f.now, Metrics: f.metrics, Dir: f.state.dir, Sink: env.Sink})
	if err != nil {
		f.state.close()
		return nil, err
	}
	f.state.guardsQueue = f.outlet.Queuing()
	f.closer = newCloser(f.cfg, f.state.agent, f.carry, f.metrics, f.log, f.now)
	if err := f.openDiagnosis(cfg, env.Node); err != nil {
		f.outlet.Close()
		f.state.close()
		return nil, err
	}
	return f, nil
}

// Start starts sending from the queue, and the diagnosis.
func (f *Flusher) Start() {
	f.outlet.Start()
	f.diagnosis.Start()
}

func (f *Flusher) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// survivePanic is for a panic that the stages have not pinned on one entry.
func (f *Flusher) survivePanic() {
	if cause := recover(); cause != nil {
		f.metrics.Add(metrics.Panics, 1)
		logging.Panic(f.log, cause)
	}
}

// Flush takes a chunk. It does not use data after it returns.
func (f *Flusher) Flush(ctx context.Context, tag string, data []byte) (result Result) {
	id := event.Hash(tag, data)
	result = Retry // also after a panic
	defer f.survivePanic()
	f.locked(func() { f.carry.Stopwatch.FlushBegins(f.now()) })
	defer f.locked(func() { f.carry.Stopwatch.FlushEnds(f.now(), id, result == Retry) })

	sp := f.takeSplitter()
	sp.load(id, tag, data)
	damage, err := f.flushPortions(ctx, sp)
	f.returnSplitter(sp)

	if damage != nil {
		f.log.Error("only the records before the damage in a chunk are delivered", "tag", tag, "error", damage)
	}
	switch {
	case err != nil:
		f.metrics.Add(metrics.Retries, 1)
		f.log.Warn("Fluent Bit will have to retry", "error", err)
		return Retry
	case damage != nil:
		return Damaged
	}
	return Done
}

// flushPortions splits, commits and ships a chunk. One whose events are too many to keep in memory takes several rounds.
func (f *Flusher) flushPortions(ctx context.Context, sp *splitter) (damage, err error) {
	var atFault error
	for from := 0; ; {
		p := sp.split(f.sight(sp.id), from)
		s, err := f.commit(p)
		if errors.Is(err, errOutdated) {
			continue
		}
		if err == nil {
			err = f.shipChunk(ctx, s, p)
		}
		switch {
		case errors.Is(err, deliver.ErrEventsAtFault):
			atFault = err // the later portions need not wait for these events
		case err != nil:
			return p.damage, err
		}
		if p.leftOutFrom > 0 {
			from = p.leftOutFrom
			continue
		}
		if atFault == nil {
			f.locked(s.acknowledge)
		}
		return p.damage, atFault
	}
}

func (f *Flusher) sight(id event.ID) *carry.View {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.carry.View(id, f.now())
}

func (f *Flusher) takeSplitter() *splitter {
	f.mu.Lock()
	defer f.mu.Unlock()
	last := len(f.idle) - 1
	if last < 0 {
		return newSplitter(f.cfg, f.state.agent, f.zones, f.diagnosis.NewEvidence(), f.metrics, f.log)
	}
	sp := f.idle[last]
	f.idle = f.idle[:last]
	return sp
}

func (f *Flusher) returnSplitter(sp *splitter) {
	sp.unload()
	f.locked(func() { f.idle = append(f.idle, sp) })
}
