package agent

import (
	"log/slog"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/agent/live"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
)

// A closer makes the events that no chunk holds whole: those of closed entries,
// stalls, summaries and incidents. Each method puts them in the outbox and returns them, claimed.
// It is used under the Flusher's lock.
type closer struct {
	carry    *carry.Carry
	now      func() time.Time
	chain    *pipeline.Chain
	stalls   *stall.Detector
	evidence *live.Evidence // nil with diagnose off
	encoder  event.Encoder
	made     []*carry.Closed // by the method that is running
}

func newCloser(cfg *config.Pipeline, agent string, held *carry.Carry, set *metrics.Set, log *slog.Logger, now func() time.Time) *closer {
	c := &closer{carry: held, now: now, stalls: stall.NewDetector()}
	c.chain = pipeline.NewChain(cfg, agent, pipeline.Ends{Output: c.put, Stalls: c.observe, Summarise: c.count, Metrics: set, Panicked: reportTo(log)})
	return c
}

func (c *closer) entries(closed []*assemble.Entry) []*carry.Closed {
	for _, e := range closed {
		// An entry gets the id of the first of its kind in a chunk, so that the id does not depend on the cut.
		// The pieces of an entry past a limit may be alike, and must get different ids.
		if !e.First().Overflow && !e.Headless() {
			c.chain.ForgetEntries()
		}
		c.chain.Entry(e)
	}
	c.chain.FlushSamples()
	c.evidence.Commit()
	return c.takeMade()
}

// wait shows a trace to the stalls.
func (c *closer) wait(w *stall.Wait) []*carry.Closed { return c.finish(c.observe(*w)) }

// quietStalls ends the stalls that have had no trace for a time.
func (c *closer) quietStalls(timeout time.Duration) []*carry.Closed {
	return c.finish(c.stalls.Expire(c.carry.Stopwatch.Quiet() - timeout))
}

func (c *closer) allStalls() []*carry.Closed { return c.finish(c.stalls.Flush()) }

// finish takes stalls and incidents.
func (c *closer) finish(events []*event.Event) []*carry.Closed {
	c.chain.Finish(events...)
	return c.takeMade()
}

func (c *closer) observe(w stall.Wait) []*event.Event {
	return c.stalls.Observe(&w, c.carry.Stopwatch.Quiet())
}

func (c *closer) put(ev *event.Event) {
	var encoded event.Encoded
	encoded.Set(c.encoder.Append(make([]byte, 0, 512), ev), ev)
	c.made = append(c.made, c.carry.Put(encoded, c.now()))
}

func (c *closer) takeMade() []*carry.Closed {
	made := c.made
	c.made = nil
	return made
}
