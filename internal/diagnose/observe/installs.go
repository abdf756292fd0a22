package observe

import (
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// maxInstalls bounds the APIs, and the Services, in one step of one log.
const maxInstalls = 2000

// Installs has, by name, the time at which a log first told of each new API group or Service.
type Installs map[string]Moment

// noteInstall reports whether a line tells of a new API group or Service, and notes that.
func (o *Observer) noteInstall(a *Activity, ev *event.Event, at Moment) bool {
	switch ev.Kind {
	case parser.KindAPIAdded:
		// A server adds every group again at each change of a CRD.
		if group := ev.Field("group"); !o.apis.hasBy(group, at) {
			group = o.names.keep(group)
			o.apis.note(group, at)
			a.APIs.note(group, at)
		}
	case parser.KindClusterIPAllocated:
		a.Services.note(o.names.keep(ev.Field("service")), at)
	default:
		return false
	}
	return true
}

// hasBy reports whether a name was told of at some time or earlier.
func (in *Installs) hasBy(name string, at Moment) bool {
	first, known := (*in)[name]
	return known && !at.Before(first)
}

// note keeps the earliest time of a name, which must not be borrowed.
func (in *Installs) note(name string, at Moment) {
	if in.hasBy(name, at) || len(*in) >= maxInstalls {
		return
	}
	if *in == nil {
		*in = make(Installs)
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
		in.note(name, at)
	}
}
