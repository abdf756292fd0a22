package redact

import (
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/parser"
)

// A redactor takes an event in two passes. The first finds the values that show
// as such by their key, their form or the words before them. The second replaces
// them, and also their repeats in the rest of the event's free text.
type redactor struct {
	config.Redaction
	standIns standIns
	origin   redactedOrigin
	strings  event.Strings

	// Of the event at hand.
	places       []place
	aboutSecrets bool
	values       []value // those whose repeats are replaced
}

func newRedactor(what config.Redaction, key string) *redactor {
	return &redactor{Redaction: what, standIns: newStandIns(key)}
}

func (r *redactor) redact(ev *event.Event) {
	// No search could find what a body holds, as Secrets are in base64 there.
	ev.Raw = Line(auditjson.SoundPart(ev.Raw))
	record := r.redactOrigin(ev)

	r.listPlaces(ev)
	record.listPlaces(r)
	incident := stringsOf(ev.Incident)
	incident.listPlaces(r)
	r.findValues()
	r.chooseRepeated(ev)
	r.replaceValues()
	r.restoreRecord(ev, record)
	ev.Incident = incident.join()
}

func (r *redactor) findValues() {
	r.aboutSecrets = r.SecretNames && slices.ContainsFunc(r.places, func(p place) bool { return speaksOfSecrets(p.text) })
	for i := range r.places {
		p := &r.places[i]
		r.findByKey(p)
		if r.Users {
			p.findUsers()
		}
		if r.SecretNames {
			p.findSecretNames()
		}
		if r.aboutSecrets && p.isFreeText() {
			p.findObjectNames()
		}
		if r.IPs {
			p.findAddresses()
		}
		if r.Names {
			p.matches = slices.DeleteFunc(p.matches, func(m match) bool { return m.sort == user && isKubernetesUser(m.text) })
			p.findNames()
		}
	}
}

func (r *redactor) findByKey(p *place) {
	switch {
	case p.Field == "":
	case r.Users && isUserKey(p.Field):
		r.findUserField(p)
	case r.SecretNames && isSecretKey(p.Field):
		p.findSecretAt(0)
	case r.SecretNames && p.Field == secretRequestKey, r.aboutSecrets && (p.Field == "name" || p.Field == "continue"):
		p.add(secretName, 0, len(p.text))
	}
}

// findUserField takes a whole value for the user, or the name in one that prints more: &{ann 7 [dev] map[]}.
func (r *redactor) findUserField(p *place) {
	if start, ok := p.skip(0, "&{"); ok {
		p.add(user, start, p.endAt(start, " }"))
	} else if !strings.HasPrefix(p.text, `{"`) {
		p.add(user, 0, len(p.text))
	}
}

// chooseRepeated lists the values whose repeats are to be replaced.
func (r *redactor) chooseRepeated(ev *event.Event) {
	const most = 64 // each costs a pass over the event
	for i := range r.places {
		for _, m := range r.places[i].matches {
			if !m.onlyHere && len(r.values) < most && !slices.Contains(r.values, m.value) {
				r.values = append(r.values, m.value)
			}
		}
	}
	r.values = slices.DeleteFunc(r.values, func(v value) bool { return isAlsoSomethingElse(ev, v) })
}

// isAlsoSomethingElse reports whether the event also has a word as something else, as with a Secret
// that is named after its namespace. Replacing that would give the name away, and could hide a cause.
func isAlsoSomethingElse(ev *event.Event, v value) bool {
	word := v.text
	if ev.Cause != nil && word == ev.Cause.Class || ev.Audit != nil && showsTrouble(ev.Audit.Message, word) {
		return true
	}
	request := ev.Request
	return v.sort != name && request != nil && slices.Contains([]string{request.Namespace, request.Resource, request.Subresource, request.APIGroup, request.APIVersion}, word)
}

// showsTrouble reports whether a message needs a word to show what went wrong.
func showsTrouble(message, word string) bool {
	if !strings.Contains(message, word) {
		return false
	}
	s := search{text: message}
	s.findRepeats(value{user, word})
	kind, trouble := parser.TroubleIn(message)
	kindWithout, troubleWithout := parser.TroubleIn(s.replace(message, func(value) string { return "x" }))
	return kind != kindWithout || trouble.Reason != troubleWithout.Reason
}

// redactServiceAccount gives it the stand-in of its user, so that traces and audit records agree.
func (r *redactor) redactServiceAccount(account *string) {
	userName := serviceAccountPrefix + *account
	isKept := !r.Users || isStandIn(*account) || r.Names && isKubernetesUser(userName)
	if !isKept {
		*account = r.standIns.of(value{user, userName})
	}
}

// replaceValues also lets go of the event.
func (r *redactor) replaceValues() {
	for i := range r.places {
		p := &r.places[i]
		if p.isFreeText() {
			for _, v := range r.values {
				p.findRepeats(v)
			}
		}
		*p.Text = p.replace(*p.Text, r.standIns.of)
		clear(p.matches)
		*p = place{search: search{matches: p.matches[:0]}}
	}
	r.places = r.places[:0]
	clear(r.values)
	r.values = r.values[:0]
}
