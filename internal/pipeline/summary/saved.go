package summary

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/event"
)

// Saved is some of a Counter's logs, as state_dir holds them. A later value of a key replaces an earlier one, and an empty one removes it.
type Saved map[string][]byte

// savedLog is a value of [Saved], in msgpack. Later releases must be able to read it.
type savedLog struct {
	Name    logName
	Open    []savedSummary // as they would be if their minutes ended now
	Counted stretches
}

type savedSummary struct {
	Line           string
	Server, Stream string // of its origin, which the line does not have
}

func (n logName) key() string {
	return strings.Join([]string{n.Tag, n.Server, n.Node, n.Cluster}, "\x00")
}

// HasChanged reports whether anything has changed since MarkSaved.
func (c *Counter) HasChanged() bool {
	return len(c.forgotten) > 0 || slices.ContainsFunc(c.order, func(l *auditLog) bool { return !l.isSaved })
}

// MarkSaved notes that the latest result of Save is on disk, or need not be.
func (c *Counter) MarkSaved() {
	c.forgotten = nil
	for _, l := range c.order {
		l.isSaved = true
		l.wasSaved = true
	}
}

// Save returns the logs that have changed, or all.
func (c *Counter) Save(evenIfSaved bool) Saved {
	saved := make(Saved)
	for _, name := range c.forgotten {
		saved[name.key()] = nil
	}
	for _, l := range c.order {
		if evenIfSaved || !l.isSaved {
			saved[l.name.key()] = l.save()
		}
	}
	return saved
}

func (l *auditLog) save() []byte {
	state := savedLog{Name: l.name, Counted: l.counted}
	if l.latest != (stretch{}) {
		state.Counted = slices.Clone(l.counted).with(l.latest)
	}
	open := slices.Clone(l.restored)
	for _, m := range l.open {
		open = append(open, m.summaries()...)
	}
	var encoder event.Encoder
	for _, ev := range open {
		state.Open = append(state.Open, savedSummary{string(encoder.Append(nil, ev)), ev.Origin.Server, ev.Origin.Stream})
	}
	encoded, _ := msgpack.Marshal(state) // strings and numbers cannot fail
	return encoded
}

// Restore gives a new Counter all that can be read of what an earlier run saved.
// The next Expire or Flush returns the summaries that were open then.
func (c *Counter) Restore(saved Saved) (damage error) {
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		if len(saved[key]) > 0 {
			damage = errors.Join(damage, c.restoreLog(saved[key]))
		}
	}
	return damage
}

func (c *Counter) restoreLog(encoded []byte) error {
	var state savedLog
	if err := msgpack.Unmarshal(encoded, &state); err != nil {
		return err
	}
	l := c.newLog(state.Name)
	l.earlier = state.Counted
	l.counted = slices.Clone(state.Counted)
	for _, open := range state.Open {
		ev, err := event.Decode(open.Line)
		if err != nil {
			return err
		}
		ev.Origin.Server = open.Server
		ev.Origin.Stream = open.Stream
		l.restored = append(l.restored, ev)
	}
	return nil
}
