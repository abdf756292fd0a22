package observe

import (
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// maxInstalls bounds the APIs, and the Services, in one step of one log.
const maxInstalls = 2000

// Installs has the first time at which a log named each of some things as new. They are no trouble, and are never quoted.
type Installs map[string]time.Time

// noteInstall reports whether a line tells of a new API group or Service, and notes that.
func (o *Observer) noteInstall(a *Activity, ev *event.Event, at time.Time) bool {
	switch ev.Kind {
	case parser.KindAPIAdded:
		// A server adds every group again at each change of a CRD.
		if group := ev.Field("group"); !o.apis.hasBy(group, at) {
			o.apis.note(group, at, o.names)
			a.APIs.note(group, at, o.names)
		}
	case parser.KindClusterIPAllocated:
		a.Services.note(ev.Field("service"), at, o.names)
	default:
		return false
	}
	return true
}

func (in *Installs) hasBy(name string, at time.Time) bool {
	first, known := (*in)[name]
	return known && !at.Before(first)
}

// note copies a name, unless there are no names to keep it in.
func (in *Installs) note(name string, at time.Time, kept names) {
	if in.hasBy(name, at) || len(*in) >= maxInstalls {
		return
	}
	if *in == nil {
		*in = make(Installs)
	}
	if kept != nil {
		name = kept.keep(name)
	}
	(*in)[name] = at
}

// add takes over another's entries.
func (in *Installs) add(other Installs) {
	if *in == nil {
		*in = other
		return
	}
	for name, at := range other {
		in.note(name, at, nil)
	}
}
