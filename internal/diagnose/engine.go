// Package diagnose says what is wrong with the control plane of one cluster.
// The report, --follow and the plugin all use its [Engine].
package diagnose

import (
	"errors"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// Options are the settings of an Engine.
type Options struct {
	Cluster string
	// LeaseDeadline is how long a leader tries to renew before it gives up. 0 is 10 s.
	LeaseDeadline time.Duration
	// Live is for an agent. Memory is then small and no file is written, incidents are forgotten
	// an hour after their end, and what one machine cannot show stays a notice for a while.
	Live bool
	// Asked narrows the incidents, and is nil for all. What it refuses is still evidence. The request is nil for a line.
	Asked func(span Span, server string, request *parser.Request) bool
	// OnRequest and OnLine are called once for each that is asked about, when it has been judged.
	OnRequest func(*Request)
	OnLine    func(*Line)
}

// An Engine diagnoses one cluster. It is not safe for concurrent use.
type Engine struct{ options Options }

// New returns an Engine that has seen nothing.
func New(options Options) *Engine { return &Engine{options} }

// Observe takes an event, and copies what it needs of it.
func (e *Engine) Observe(*event.Event) {}

// Advance says that every event up to a time has been observed, and returns what has become of the incidents.
func (e *Engine) Advance(time.Time) []Update { return nil }

// Open returns copies of the incidents that are going on.
func (e *Engine) Open() []*Incident { return nil }

// Skipped counts the events that came too late or too early to be used.
func (e *Engine) Skipped() int { return 0 }

// Finish judges all that is left. The Engine takes no more events afterwards.
func (e *Engine) Finish() (*Result, error) { return nil, errors.ErrUnsupported }

// ServerOf returns the server that wrote a log. An audit log is often saved under another name.
func (e *Engine) ServerOf(log string) string { return log }

// Save returns the incidents that are open or may recur, as JSON.
func (e *Engine) Save() ([]byte, error) { return nil, errors.ErrUnsupported }

// Restore gives a new Engine what Save returned.
func (e *Engine) Restore([]byte) error { return errors.ErrUnsupported }
