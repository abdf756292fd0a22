package sink

import (
	"errors"
	"fmt"
	"time"
)

// The error of a Send wraps one of these where it applies.
var (
	// ErrTooLarge says that the batch might pass in smaller parts.
	ErrTooLarge = errors.New("request too large")
	// ErrBusy says that the target asks every sender to slow down, as with a 429.
	ErrBusy = errors.New("the target is busy")
	// ErrUnreachable says that the target gave no answer, so that no event can be at fault.
	ErrUnreachable = errors.New("the target does not answer")
	// ErrEventsAtFault says that the target works, and cannot take the events that are still pending until later.
	ErrEventsAtFault = errors.New("the target takes other events, but fails on these")
	// ErrClosed says that nothing can be sent ever again, as after a broken pipe.
	ErrClosed = errors.New("the target is closed")
)

// Mark returns an error with the text of err that also wraps kind, such as ErrBusy.
func Mark(err, kind error) error { return marked{err, kind} }

type marked struct {
	error
	kind error
}

func (m marked) Unwrap() []error { return []error{m.error, m.kind} }

// A BusyError says that the target asked for a pause, and how much of it is left. It wraps ErrBusy.
type BusyError struct {
	Target string
	Wait   time.Duration
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("%s asked with Retry-After for a pause, of which %v is left", e.Target, e.Wait.Round(time.Second))
}

func (e *BusyError) Unwrap() error { return ErrBusy }
