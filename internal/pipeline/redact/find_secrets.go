package redact

import (
	"slices"
	"strings"
)

// isSecretKey reports whether the value of a field or a record's key is the name of a Secret, with or without its namespace.
func isSecretKey(key string) bool {
	return slices.ContainsFunc([]string{"secret", "secretName", "secret_name"}, func(known string) bool { return strings.EqualFold(key, known) })
}

// speaksOfSecrets reports whether a text names Secrets as its resource or type.
func speaksOfSecrets(text string) bool {
	if !strings.Contains(text, "ecret") {
		return false
	}
	s := search{text: text}
	for _, form := range []string{"/secrets", `resource":"secrets`, "resource:secrets", "v1.Secret", "core.Secret"} {
		for _, end := range s.each(form) {
			if !wordChars.at(text, end) {
				return true
			}
		}
	}
	return text == "secrets"
}

// findSecretNames finds the names that follow the word "secret".
func (s *search) findSecretNames() {
	for start, end := range s.each("ecret") {
		if start == 0 || s.text[start-1] != 's' && s.text[start-1] != 'S' {
			continue
		}
		before := s.text[:start-1]
		if name, ok := s.skip(end, "s/"); ok && strings.HasSuffix(before, "/") {
			s.findSecretInPath(before, name)
		} else if !wordChars.at(before, len(before)-1) || s.text[start-1] == 'S' {
			s.findSecretAfterWord(end)
		}
	}
}

// findSecretInPath reads a URL or a key of etcd:
//
//	/api/v1/namespaces/NAMESPACE/secrets/NAME    /registry/secrets/NAMESPACE/NAME
func (s *search) findSecretInPath(before string, at int) {
	if strings.HasSuffix(before, "/namespaces/") {
		return // a namespace of that name
	}
	before = strings.TrimSuffix(before, "/")
	before = before[:len(before)-objectNameChars.spanBack(before)]
	if strings.HasSuffix(before, "namespaces/") || strings.HasSuffix(before, "namespaces/*") {
		s.add(secretName, at, s.endAt(at, " \t\r\n\"',:;&?/()[]{}<>\\"))
	} else if name, ok := s.skipNamespace(at); ok {
		s.add(secretName, name, s.nameEnd(name))
	}
}

// findSecretAfterWord reads what follows the word "secret":
//
//	secrets "db" not found    secret="shop/db"    "secretName":"db"    Get secrets shop/db    secret/db    "shop"/"db"
func (s *search) findSecretAfterWord(at int) {
	at, _ = s.skip(at, "Name", "_name", "s")
	if start, ok := s.skip(at, ` "`, ` '`, `="`, `:"`, `: "`, `":"`, `": "`, "=", "/"); ok {
		s.findSecretAt(start)
	} else if start, ok := s.skip(at, " ", ": "); ok {
		if name, ok := s.skipNamespace(start); ok {
			s.add(secretName, name, s.nameEnd(name))
		}
	}
}

// findSecretAt reads NAME or NAMESPACE/NAME.
func (s *search) findSecretAt(at int) {
	name, _ := s.skipNamespace(at)
	s.add(secretName, name, s.nameEnd(name))
}

// skipNamespace returns the offset after NAMESPACE/. A namespace has no dot, unlike the folder in /run/secrets/kubernetes.io/.
func (s *search) skipNamespace(at int) (end int, found bool) {
	length := wordChars.span(s.ahead(at))
	if end, found = s.skip(at+length, "/", `"/"`); found && length > 0 {
		return end, true
	}
	return at, false
}

// findObjectNames finds the names of objects, in an event whose objects are Secrets:
//
//	fieldSelector=metadata.name=db    "name":"db"    object-"shop"/"db"
func (s *search) findObjectNames() {
	for _, end := range s.each("metadata.name") {
		if start, ok := s.skip(end, "==", "!=", "="); ok {
			s.add(secretName, start, s.nameEnd(start))
		}
	}
	for _, form := range []string{`"name":"`, `object-"`} {
		for _, start := range s.each(form) {
			s.findSecretAt(start)
		}
	}
	// The token for the next page of a list is the name of its first object, in base64.
	for _, end := range s.each("continue") {
		if start, ok := s.skip(end, `="`, `":"`, "=", ":"); ok {
			s.add(secretName, start, start+wordChars.span(s.ahead(start)))
		}
	}
}
