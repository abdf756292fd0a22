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

	// Of the event at hand.
	places       []place
	aboutSecrets bool
	values       []value // those whose repeats are replaced
}

// A place is one string of an event.
type place struct {
	search
	target *string
	key    string // what the event calls it, if that can tell what it holds
	// isFreeText is false for a string that requests are grouped or diagnosed by. A
	// Secret named database must not change the step "Object stored in database".
	isFreeText bool
}

func newRedactor(what config.Redaction, key string) *redactor {
	return &redactor{Redaction: what, standIns: newStandIns(key)}
}

func (r *redactor) redact(ev *event.Event) {
	// No search could find what a body holds, as Secrets are in base64 there.
	ev.Raw = auditjson.SoundPart(ev.Raw)
	record := r.redactOrigin(ev)

	r.listPlaces(ev)
	record.listPlaces(r)
	r.findValues()
	r.chooseRepeated(ev)
	if ev.Request != nil {
		r.redactServiceAccount(ev.Request)
	}
	r.replaceValues()
	r.restoreRecord(ev, record)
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
		if r.aboutSecrets && p.isFreeText {
			p.findObjectNames()
		}
		if r.IPs {
			p.findAddresses()
		}
	}
}

func (r *redactor) findByKey(p *place) {
	switch {
	case p.key == "":
	case r.Users && isUserKey(p.key):
		r.findUserField(p)
	case r.SecretNames && isSecretKey(p.key):
		p.findSecretAt(0)
	case r.SecretNames && p.key == secretRequestKey, r.aboutSecrets && (p.key == "name" || p.key == "continue"):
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
	r.values = slices.DeleteFunc(r.values, func(v value) bool { return isOwnWord(ev, v.text) })
}

// isOwnWord reports whether the event also has a word as something else, as with a Secret
// that is named after its namespace. Replacing that would give the name away, and could hide a cause.
func isOwnWord(ev *event.Event, word string) bool {
	if ev.Cause != nil && word == ev.Cause.Class || ev.Audit != nil && tellsTrouble(ev.Audit.Message, word) {
		return true
	}
	request := ev.Request
	return request != nil && slices.Contains([]string{request.Namespace, request.Resource, request.Subresource, request.APIGroup, request.APIVersion}, word)
}

// tellsTrouble reports whether a message needs a word to show what went wrong.
func tellsTrouble(message, word string) bool {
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
func (r *redactor) redactServiceAccount(request *parser.Request) {
	if r.Users && request.ServiceAccount != "" && !isStandIn(request.ServiceAccount) {
		request.ServiceAccount = r.standIns.of(value{user, serviceAccountPrefix + request.ServiceAccount})
	}
}

// replaceValues also lets go of the event.
func (r *redactor) replaceValues() {
	for i := range r.places {
		p := &r.places[i]
		if p.isFreeText {
			for _, v := range r.values {
				p.findRepeats(v)
			}
		}
		*p.target = p.replace(*p.target, r.standIns.of)
		clear(p.matches)
		*p = place{search: search{matches: p.matches[:0]}}
	}
	r.places = r.places[:0]
	clear(r.values)
	r.values = r.values[:0]
}
