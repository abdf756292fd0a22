// Package assemble joins the lines that one call of a logger wrote into an [Entry]. Package
// parser shows its users a small part of it. The rest is for logs that come in pieces, as
// Fluent Bit's chunks do, which cut entries in two and may come in any order.
//
// The unwrap files take off the runtime's envelope, prefixes, colours and the bodies of audit records.
package assemble

// Options configure an [Assembler]. They are described in parser.Options.
type Options struct {
	Split      Split
	KeepBodies bool
}

// Split is parser.Split.
type Split int

// The values of Split.
const (
	SplitAuto Split = iota
	SplitOn
	SplitOff
)

// The limits of one entry, and of all that are held.
const (
	MaxEntryBytes   = 1 << 20
	maxEntryLines   = 10_000
	MaxSpanDepth    = 32
	maxPendingBytes = 16 << 20
	maxPending      = 10_000
)
