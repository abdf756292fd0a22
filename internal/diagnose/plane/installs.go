package plane

import (
	"cmp"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/diagnose/request"
)

// installs is the APIs that a server has added, and when Services were lately created.
type installs struct {
	knownAPIs map[string]bool
	// newServices has the times of each "namespace/name", oldest first.
	newServices map[string][]observe.Moment
}

func newInstalls() installs {
	return installs{knownAPIs: map[string]bool{}, newServices: map[string][]observe.Moment{}}
}

func (p *Plane) noteInstalls(activities []*observe.Activity) {
	var added []addedAPI
	for _, a := range activities {
		for group, at := range a.APIs {
			if !p.knownAPIs[group] {
				added = append(added, addedAPI{a.Witness, group, at})
			}
		}
		for name, at := range a.Services {
			p.noteService(name, at)
		}
	}
	slices.SortStableFunc(added, func(a, b addedAPI) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.group, b.group)) })
	for _, api := range added {
		p.noteAPI(api)
	}
}

type addedAPI struct {
	observe.Witness
	group string
	at    observe.Moment
}

func (in *installs) noteService(name string, at observe.Moment) {
	const mostServices = 5000
	if times := in.newServices[name]; times != nil || len(in.newServices) < mostServices {
		place, _ := slices.BinarySearchFunc(times, at, observe.Moment.Compare)
		in.newServices[name] = slices.Insert(times, place, at)
	}
}

// noteAPI tells a new API group from those that a server adds at its start, and again at each change of a CRD.
func (p *Plane) noteAPI(api addedAPI) {
	const mostAPIs = 2000
	if p.knownAPIs[api.group] || len(p.knownAPIs) >= mostAPIs {
		return
	}
	p.knownAPIs[api.group] = true
	// Only a log that has the server's start shows which groups there were already.
	started := p.processOf(api.Witness).Started
	if request.IsExtensionGroup(api.group) && !started.IsZero() && started.Before(api.at) && !p.IsSettling(api.Machine, observe.At(api.at)) {
		p.addOnce(&Change{Time: api.at, Kind: observe.ChangeAPI, Subject: api.group, Text: "The API " + api.group + " was installed", Deed: observe.Created})
	}
}

// ServiceCreated returns the first time in a span at which a Service got its address.
func (in *installs) ServiceCreated(name string, within observe.Span) (observe.Moment, bool) {
	times := observe.Between(in.newServices[name], within, func(at observe.Moment) observe.Moment { return at })
	if len(times) == 0 {
		return 0, false
	}
	return times[0], true
}

func (in *installs) forgetServices(old observe.Moment) {
	for name, times := range in.newServices {
		switch kept, _ := slices.BinarySearchFunc(times, old, observe.Moment.Compare); kept {
		case 0:
		case len(times):
			delete(in.newServices, name)
		default:
			in.newServices[name] = slices.Delete(times, 0, kept)
		}
	}
}
