package pipeline

import (
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/parser"
)

// Prepare does the part of the stages that needs no other entry. It may run on any goroutine.
func (c *Chain) Prepare(d *parser.Draft) {
	defer func() { _ = recover() }() // Draft meets the fault again, and reports it
	c.parser.Prepare(d)
}

// Draft is Entry for one that may have been prepared.
func (c *Chain) Draft(d *parser.Draft) {
	c.entry((*assemble.Entry)(d.Entry()), func(*assemble.Entry) *parser.Event { return c.parser.Finish(d) })
}
