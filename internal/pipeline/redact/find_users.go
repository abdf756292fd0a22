package redact

import (
	"strings"
)

const serviceAccountPrefix = "system:serviceaccount:"

// isUserKey reports whether the value of a field or a record's key is a user, as for user, username and impersonatedUser.
func isUserKey(key string) bool {
	key = strings.ToLower(key)
	return strings.HasSuffix(key, "user") || strings.HasSuffix(key, "username") || strings.HasSuffix(key, "user_name")
}

// findUsers finds the users that show as such by their form or by the words before them.
func (s *search) findUsers() {
	for start, end := range s.each("ser") {
		if start > 0 && (s.text[start-1] == 'U' || s.text[start-1] == 'u' && !letters.at(s.text, start-2)) {
			s.findUserAfterWord(end)
		}
	}
	for start, end := range s.each("system:") {
		s.findSystemUser(start, end)
	}
	for _, end := range s.each(`ServiceAccount "`) {
		s.findBoundAccount(end)
	}
	for at := range s.each("@") {
		s.findMailAddress(at)
	}
}

// findUserAfterWord reads what follows the word "user":
//
//	User "ann" cannot    user="ann"    "username":"ann"    user=ann    user:ann,    user=&{ann 7 [dev]}    /users/ann
func (s *search) findUserAfterWord(at int) {
	const wordEnds = " \t\r\n\",;&?/()[]{}<>"
	if start, ok := s.skip(at, `":{`); ok {
		s.findInUserObject(start)
		return
	}
	if start, ok := s.skip(at, `s "`, `.DefaultInfo{Name:"`); ok {
		s.add(user, start, s.endAt(start, `"`))
		return
	}
	if start, ok := s.skip(at, "s/"); ok && strings.HasSuffix(s.text[:start], "/users/") {
		s.add(user, start, s.endAt(start, wordEnds))
		return
	}
	at, _ = s.skip(at, "name", "Name", "_name")
	if start, ok := s.skip(at, ` "`, `="`, `:"`, `: "`, `":"`, `": "`); ok {
		if inner, isStruct := s.skip(start, "&{"); isStruct {
			s.add(user, inner, s.endAt(inner, wordEnds))
		} else {
			s.add(user, start, s.endAt(start, `"`))
		}
	} else if start, ok := s.skip(at, "=&{", " &{", ": &{", "=", ":"); ok {
		s.add(user, start, s.endAt(start, wordEnds))
	}
}

// findInUserObject finds what else tells who the user of an audit record is: its uid, and
// each value of extra, where clouds put a session's name. Groups are nobody in particular.
//
//	"user":{"username":"ann","uid":"7","groups":["dev"],"extra":{"sessionName":["ann.lee"]}}
func (s *search) findInUserObject(at int) {
	var key string
	for limit := at + 4*longestValue; at < limit; {
		quote := s.endAt(at, `"{}`)
		if strings.HasPrefix(s.text[quote:], "{") && key == "extra" {
			at = quote + 1
			continue
		}
		start, isString := s.skip(quote, `"`)
		if !isString {
			return
		}
		end := s.endAt(start, `"`)
		var isKey bool
		if at, isKey = s.skip(end, `":`); isKey {
			key = s.text[start:end]
			continue
		}
		if key != "groups" && key != "username" {
			s.addOnlyHere(user, start, end)
		}
		at, _ = s.skip(end, `"`)
	}
}

// findSystemUser finds system:serviceaccount:NAMESPACE:NAME, system:node:NAME and system:bootstrap:ID.
func (s *search) findSystemUser(start, at int) {
	if namespace, ok := s.skip(start, serviceAccountPrefix); ok {
		name, _ := s.skip(s.nameEnd(namespace), ":")
		s.add(user, start, s.nameEnd(name))
	} else if name, ok := s.skip(at, "node:", "bootstrap:"); ok && s.nameEnd(name) > name {
		s.add(user, start, s.nameEnd(name))
	}
}

// findBoundAccount reads RBAC's reason, which puts the name first: to ServiceAccount "NAME/NAMESPACE".
func (s *search) findBoundAccount(start int) {
	end := s.endAt(start, `"`)
	if name, namespace, ok := strings.Cut(s.text[start:end], "/"); ok {
		s.addAs(value{user, serviceAccountPrefix + namespace + ":" + name}, start, end)
	}
}

var mailboxChars = charsetOf(letterChars + digitChars + "-._+")

// findMailAddress looks around an @. The domain ends in letters, unlike the version in client-go@v0.28.1.
func (s *search) findMailAddress(at int) {
	start := at - mailboxChars.spanBack(s.text[:at])
	domain := strings.TrimRight(s.text[at+1:at+1+hostChars.span(s.text[at+1:])], ".")
	ending := letters.spanBack(domain)
	if start < at && ending >= 2 && strings.HasSuffix(domain[:len(domain)-ending], ".") {
		s.add(user, start, at+1+len(domain))
	}
}
