// Package cause has what an incident can be put down to, each in a file of its own.
package cause

import (
	"cmp"
	"slices"
)

// A Name is the word for a cause in reports, events and alerts.
type Name string

// A Cause is one kind of trouble.
type Cause struct {
	Name Name
	// Meaning says in plain words what happened. It has no full stop.
	Meaning string
}

var all []*Cause

// All returns every cause, in the order of the alphabet.
func All() []*Cause {
	return slices.SortedFunc(slices.Values(all), func(a, b *Cause) int { return cmp.Compare(a.Name, b.Name) })
}

// Meaning says in plain words what happened. For a cause of the user's own, it is the name.
func (n Name) Meaning() string {
	if i := slices.IndexFunc(all, func(c *Cause) bool { return c.Name == n }); i >= 0 {
		return all[i].Meaning
	}
	return string(n)
}
