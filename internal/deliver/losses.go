package deliver

import "github.com/klogtrace/klogtrace/internal/metrics"

// A lossReason is why events that were in state_dir are gone.
type lossReason string

const (
	damaged lossReason = "damaged"
	noRoom  lossReason = "no_room"
)

// reportDamage counts and logs events that should be in a file or directory, and are not.
func (e *Env) reportDamage(events int, path string) {
	if events > 0 {
		e.Metrics.Add(metrics.Lost, events, string(damaged))
		e.Log.Error("queued events are lost, as their file was cut, damaged or removed", "events", events, "path", path)
	}
}

// reportDropped counts and logs events that have given way to others.
func (e *Env) reportDropped(events int) {
	if events > 0 {
		e.Metrics.Add(metrics.Lost, events, string(noRoom))
		e.Log.Error("the oldest refused or parked events are dropped, as queue_limit or the disk leaves no room for new ones", "events", events)
	}
}

// dropOldestRejected reports whether there was a file of refused events to drop.
func (e *Env) dropOldestRejected() bool {
	events, dropped := e.Dir.DropOldestRejected()
	if dropped {
		e.reportDropped(events)
	}
	return dropped
}
