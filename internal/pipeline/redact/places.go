package redact

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/event"
)

// A place is one string of an event.
type place struct {
	search
	event.String
}

// secretRequestKey stands for the key of the name in a request for a Secret.
const secretRequestKey = "request.name"

// isFreeText is false for a string that requests are grouped or diagnosed by. A
// Secret named database must not change the step "Object stored in database".
func (p *place) isFreeText() bool {
	return p.Holds == event.Prose || p.Holds == event.Value || p.Holds == event.ObjectName
}

// listPlaces lists each string of an event that can hold text from the log.
func (r *redactor) listPlaces(ev *event.Event) {
	for _, s := range r.strings.Of(ev) {
		switch s.Holds {
		case event.JSON:
			continue // its strings are listed one by one
		case event.ServiceAccount:
			r.redactServiceAccount(s.Text)
			continue
		case event.User:
			s.Field = "user"
		case event.SecretName:
			s.Field = secretRequestKey
		default:
		}
		r.addPlace(s)
	}
}

func (r *redactor) addNames(targets ...*string) {
	for _, target := range targets {
		r.addPlace(event.String{Text: target, Holds: event.Name})
	}
}

func (r *redactor) addPlace(s event.String) {
	if *s.Text == "" {
		return
	}
	last := len(r.places)
	r.places = slices.Grow(r.places, 1)[:last+1]
	p := &r.places[last] // it keeps the memory of its matches
	p.String = s
	p.text = unescape(*s.Text)
}
