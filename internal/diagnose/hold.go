package diagnose

import "time"

// Hold says that a log which could show the open incidents going on is not being read. Their time of quiet starts no earlier than this.
func (e *Engine) Hold(until time.Time) {
	for _, inc := range e.tracker.recent {
		if inc.IsOpen && until.After(inc.HeldUntil) {
			inc.HeldUntil = until
		}
	}
}
