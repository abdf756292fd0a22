package assemble

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
)

// Offer is Add for an Assembler that holds only entries left waiting by one
// piece of a log, while another assembles the next piece. It takes l and
// returns true if l continues one of them. Otherwise it only notes that the
// line has come: the entry before it waits no more.
func (a *Assembler) Offer(l *Line) bool {
	taken := a.awaits(l)
	if taken {
		a.Add(l)
	}
	return taken
}

func (a *Assembler) awaits(l *Line) bool {
	if a.partialOf(l) != nil {
		return true
	}
	text, _, _ := strings.Cut(l.Text, "\n")
	text = trimLine(text)
	if inner, ok := unwrapRuntime(l, text); ok {
		return a.awaits(&inner)
	}
	var s scannedLine
	a.scan(&s, l, text)
	if s.owner != nil && s.owner.takesNextLine() {
		return true
	}
	if s.isBlank() {
		return false
	}
	log := a.logOf(l, &s.prefix)
	block := log.oldBlock
	// Too little of a partial line may have come to tell whose it is.
	if block != nil && (l.Partial || s.number == block.number && s.shape != syntax.TraceHead) {
		block.resumed = true
		return true
	}
	a.endLast(log)
	block = log.oldBlock
	if block != nil && (s.header.Severity != 0 || s.shape == syntax.TraceHead) {
		// Pieces can come out of order, so the rest of the block may yet follow this line.
		log.oldBlock = nil
		if block.resumed || block.accountedFor() {
			a.close(block)
		}
	}
	return false
}
