package cause

import "slices"

// A Severity says how bad an incident is.
type Severity string

// The severities.
const (
	Notice   Severity = "notice"   // true, but nobody need act now
	Degraded Severity = "degraded" // somebody would have noticed, or a server or member was lost by accident
	Outage   Severity = "outage"   // most clients could not read or could not write
)

// Severities returns them from the mildest to the worst.
func Severities() []Severity { return []Severity{Notice, Degraded, Outage} }

// Rank is 1 for a notice, 2 for degraded and 3 for an outage. It is 0 for anything else.
func (s Severity) Rank() int { return slices.Index(Severities(), s) + 1 }

// Worst returns the worse of two.
func Worst(a, b Severity) Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
