package summary

import (
	"encoding/json"
	"slices"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A stretch is the part of a log that some summaries have counted.
type stretch struct {
	Log         log
	First, Last int64 // in Unix microseconds
}

// latest bounds a list of stretches. It leaves an hour of one quiet log.
func latest(stretches []stretch) []stretch {
	const most = 60
	return stretches[max(len(stretches)-most, 0):]
}

// wasCounted recognises a record that Fluent Bit reads again after a restart. That comes in a new chunk, so nothing else would.
func (c *Counter) wasCounted(r *Record) bool {
	at := r.at.UnixMicro()
	for i := range c.earlier {
		if s := &c.earlier[i]; at <= s.Last && at >= s.First && s.Log == r.log {
			return true
		}
	}
	return false
}

// saved is a Counter in state_dir. Later releases must be able to read it.
type saved struct {
	Open    []json.RawMessage // the summaries of the open minutes, as they would be now
	Counted []stretch
}

// Changed reports whether Save would give another result than it last did.
func (c *Counter) Changed() bool { return c.hasChanged }

// Save returns what Restore needs.
func (c *Counter) Save() ([]byte, error) {
	var encoder event.Encoder
	state := saved{Counted: slices.Concat(c.earlier, c.closed)}
	for _, m := range c.open {
		for _, ev := range m.summaries() {
			state.Open = append(state.Open, encoder.Append(nil, ev))
		}
		state.Counted = append(state.Counted, m.stretch)
	}
	state.Counted = latest(state.Counted)
	c.hasChanged = false
	return json.Marshal(state)
}

// Restore gives a new Counter what an earlier run saved, and returns the summaries that were open then.
func (c *Counter) Restore(data []byte) (ended []*event.Event, err error) {
	var state saved
	if err := json.Unmarshal(data, &state); err != nil {
		return nil, err
	}
	c.earlier = state.Counted
	c.hasChanged = len(state.Open) > 0
	for _, line := range state.Open {
		ev, err := event.Decode(string(line))
		if err != nil {
			return ended, err
		}
		ended = append(ended, ev)
	}
	return ended, nil
}
