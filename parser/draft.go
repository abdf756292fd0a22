package parser

// A Draft is an entry that is parsed apart from its log, so that many can be
// parsed at once. Only dating it needs the entries before it, and that is left
// to [Parser.Finish]. The zero value is ready, and a Draft may be used again.
type Draft struct {
	entry    Entry
	parser   Parser
	prepared bool
}

// Set makes the draft a copy of an entry, and returns the size of its text. The
// copy shares that text, so the Text of the lines must stay valid.
func (d *Draft) Set(e *Entry) (size int) {
	d.prepared = false
	return d.entry.inner().Share(e.inner())
}

// Entry returns the copy.
func (d *Draft) Entry() *Entry { return &d.entry }

// Prepare does most of the parsing. It may run on any goroutine, beside any other use of p.
func (p *Parser) Prepare(d *Draft) {
	d.parser.leaseDeadline = p.leaseDeadline
	d.parser.read(d.entry.inner())
	d.prepared = true
}

// Finish returns what Parse would return for the draft's entry, and prepares it
// if that has not been done. The event is valid until the draft is set again.
func (p *Parser) Finish(d *Draft) *Event {
	if !d.prepared {
		p.Prepare(d)
	}
	ev := &d.parser.event
	ev.Time = p.calendar.place(&d.parser.stamp, ev.Trace)
	return ev
}
