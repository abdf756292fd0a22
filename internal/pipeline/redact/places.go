package redact

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/parser"
)

// secretRequestKey is the key of the name in a request for a Secret.
const secretRequestKey = "request.name"

// listPlaces lists each string of an event that can hold text from the log.
func (r *redactor) listPlaces(ev *event.Event) {
	r.addFreeText(&ev.Message, &ev.Raw)
	r.addNames(&ev.Caller, &ev.Prefix, &ev.Server, &ev.Stream)
	r.addFields(ev.Fields)
	if t := ev.Trace; t != nil {
		r.addNames(&t.Name)
		r.addFields(t.Fields)
		for i := range t.Steps {
			r.addNames(&t.Steps[i].Name)
			r.addFields(t.Steps[i].Fields)
		}
	}
	if ev.Request != nil {
		r.addRequest(ev.Request)
	}
	if ev.Cause != nil {
		r.addNames(&ev.Cause.Step)
	}
	if w := ev.Webhook; w != nil {
		r.addNames(&w.Name, &w.URL)
	}
	if ev.Audit != nil {
		r.addFreeText(&ev.Audit.Message)
	}
	if ev.Trouble != nil {
		r.addNames(&ev.Trouble.Subject)
	}
	if ev.Stall != nil {
		for i := range ev.Stall.Components {
			r.addNames(&ev.Stall.Components[i])
		}
	}
}

func (r *redactor) addRequest(request *parser.Request) {
	r.addPlace(&request.User, "user", false)
	if request.Resource == "secrets" {
		r.addPlace(&request.Name, secretRequestKey, false)
	} else {
		r.addFreeText(&request.Name)
	}
	r.addFreeText(&request.URL)
	r.addNames(&request.Resource, &request.Subresource, &request.APIGroup, &request.Namespace)
	r.addNames(&request.ClientIP, &request.UserAgent, &request.Component)
}

func (r *redactor) addFields(fields []parser.Field) {
	for i := range fields {
		r.addNames(&fields[i].Key)
		r.addPlace(&fields[i].Value, fields[i].Key, true)
	}
}

func (r *redactor) addFreeText(targets ...*string) {
	for _, target := range targets {
		r.addPlace(target, "", true)
	}
}

func (r *redactor) addNames(targets ...*string) {
	for _, target := range targets {
		r.addPlace(target, "", false)
	}
}

func (r *redactor) addPlace(target *string, key string, isFreeText bool) {
	if *target == "" {
		return
	}
	last := len(r.places)
	r.places = slices.Grow(r.places, 1)[:last+1]
	p := &r.places[last] // it keeps the memory of its matches
	p.text = unescape(*target)
	p.target = target
	p.key = key
	p.isFreeText = isFreeText
}
