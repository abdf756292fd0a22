package agent

import (
	"github.com/klogtrace/klogtrace/internal/agent/carry"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
)

// A healthy audit record is counted when its chunk is first seen. The open summaries are part of the carry-over, and
// reach the state file in one frame with the chunk's fingerprint. So no retry or kill loses a count or repeats one.

// planCount returns no summary, as only the commit can tell which have ended.
func (sp *splitter) planCount(r summary.Record) []*event.Event {
	if sp.plan.view.IsFirstSight() {
		sp.plan.healthy = append(sp.plan.healthy, r)
	}
	return nil
}

// countAll takes the healthy records of a chunk.
func (c *closer) countAll(records []summary.Record) []*carry.Closed {
	now := c.carry.Stopwatch.Quiet()
	for i := range records {
		c.chain.Emit(c.carry.Summaries.Add(&records[i], now)...)
	}
	return c.takeMade()
}

// count takes a record that chunks have cut.
func (c *closer) count(r summary.Record) []*event.Event {
	return c.carry.Summaries.Add(&r, c.carry.Stopwatch.Quiet())
}

func (c *closer) idleSummaries() []*carry.Closed {
	c.chain.Emit(c.carry.Summaries.Expire(c.carry.Stopwatch.Quiet())...)
	return c.takeMade()
}

func (c *closer) allSummaries() []*carry.Closed {
	c.chain.Emit(c.carry.Summaries.Flush()...)
	return c.takeMade()
}
