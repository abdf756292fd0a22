package input

import (
	"sync"

	"github.com/klogtrace/klogtrace/internal/pipeline"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/parser"
)

// A group is large enough to be worth a goroutine, and small enough to stay in a core's cache.
const (
	groupEntries = 128
	groupBytes   = 256 << 10
	// A draft that is used again still points into the text of its earlier entries,
	// and so keeps that in memory. A group is let go once it has seen this much.
	retireAfterBytes = 2 << 20
)

// A parallel parses entries on several cores, and passes them on in the order in which they came.
type parallel struct {
	chain *pipeline.Chain
	cores int

	filling *group
	queue   []*group // being prepared, the oldest first
}

type group struct {
	drafts   []*parser.Draft // those past used wait to be used again
	used     int
	bytes    int
	seen     int // bytes, over all its uses
	prepared sync.WaitGroup
}

var groups = sync.Pool{New: func() any { return new(group) }}

// add takes the next entry. Its text must never be overwritten.
func (p *parallel) add(e *assemble.Entry) {
	if p.cores == 1 {
		p.chain.Entry(e)
		return
	}
	if p.filling == nil {
		p.filling = groups.Get().(*group)
	}
	g := p.filling
	if g.used == len(g.drafts) {
		g.drafts = append(g.drafts, new(parser.Draft))
	}
	g.bytes += g.drafts[g.used].Set((*parser.Entry)(e))
	g.used++
	if g.used == groupEntries || g.bytes >= groupBytes {
		p.start(g)
	}
}

func (p *parallel) start(g *group) {
	p.filling = nil
	g.prepared.Go(func() {
		for _, draft := range g.drafts[:g.used] {
			p.chain.Prepare(draft)
		}
	})
	p.queue = append(p.queue, g)
	if len(p.queue) > 2*p.cores {
		p.finishOldest()
	}
}

func (p *parallel) finishOldest() {
	g := p.queue[0]
	p.queue = p.queue[1:]
	g.prepared.Wait()
	p.finish(g)
}

func (p *parallel) finish(g *group) {
	for _, draft := range g.drafts[:g.used] {
		p.chain.Draft(draft)
	}
	g.seen += g.bytes
	g.used = 0
	g.bytes = 0
	if g.seen < retireAfterBytes {
		groups.Put(g)
	}
}

// drain passes on every entry so far. It comes before any other use of the chain.
func (p *parallel) drain() {
	for len(p.queue) > 0 {
		p.finishOldest()
	}
	if g := p.filling; g != nil {
		p.filling = nil
		p.finish(g)
	}
}
