package redact

import (
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
)

// This file finds namespaces, objects, hosts, domains and clients. They have no form of their own, so it takes
// every token that stands where a name can, or is spelt like one, unless it is made of Kubernetes' own words.

var (
	tokenChars = charsetOf(letterChars + digitChars + "-_.")
	labelChars = charsetOf(letterChars + digitChars + "-")
)

// keysOfFixedWords are the fields whose values are a program's own words, some of which the diagnosis reads.
var keysOfFixedWords = []string{
	"program", "call", "during", "flag", "logger", "controller", "scope", "protocol", "accept", "mediaType", "encoder",
	"verb", "method", "operation", "alarm", "reason", "steps", "stacktrace", "cause", "severity", "state",
}

func (p *place) findNames() {
	if slices.Contains(keysOfFixedWords, p.Field) && !strings.Contains(p.text, "://") {
		return
	}
	isName := slices.Contains([]event.Content{event.Name, event.ObjectName, event.SecretName, event.User}, p.Holds) || isNameKey(p.Field)
	for end := 0; end < len(p.text); {
		start := end
		end += tokenChars.span(p.text[start:])
		switch {
		case end == start:
			end++
		case isName || p.looksLikeName(start, end):
			p.addName(start, end)
		}
	}
}

func isNameKey(key string) bool {
	return slices.Contains([]string{"name", "namespace", "node", "host", "kind", "subject", "user-agent", "userAgent"}, key)
}

// looksLikeName judges a token by its spelling and its neighbours.
func (p *place) looksLikeName(start, end int) bool {
	token := strings.TrimRight(p.text[start:end], ".")
	before, after := p.text[:start], p.text[end:]
	isLower := strings.ToLower(token) == token
	switch {
	case strings.HasSuffix(token, ".go"):
		return false
	case isLower && strings.Contains(token, "."): // a domain
		return true
	case strings.HasSuffix(before, "/"), strings.HasPrefix(after, "/"):
		return !p.isInSourcePath(end)
	case p.Holds == event.Label:
		return false
	case !isLower:
		return strings.HasSuffix(before, "Kind=") || isQuotedAlone(before, after)
	case strings.Contains(token, "-"):
		return !strings.HasPrefix(token, "--") && !isJSONKey(before, after) // the first is a flag
	}
	return p.Holds == event.Value && token == p.text || isQuotedAlone(before, after) || followsNameWord(before) && !strings.HasPrefix(after, ":")
}

// isInSourcePath recognises the folders of "k8s.io/client-go/informers/factory.go:160".
func (s *search) isInSourcePath(at int) bool {
	return strings.Contains(s.text[at:s.endAt(at, " \t\n\",")], ".go:")
}

func isQuotedAlone(before, after string) bool {
	if before == "" || after == "" {
		return false
	}
	around := before[len(before)-1:] + after[:1]
	return slices.Contains([]string{`""`, "''", "[]", "[,", ",]", ",,"}, around) && !isJSONKey(before, after)
}

// isJSONKey tells {"name": from the object in `on resourcequotas "name": the object has been modified`.
func isJSONKey(before, after string) bool {
	opening := strings.TrimRight(strings.TrimSuffix(before, `"`), " \t\n")
	return strings.HasPrefix(after, `":`) && (strings.HasSuffix(opening, "{") || strings.HasSuffix(opening, ","))
}

func followsNameWord(before string) bool {
	for _, word := range [...]string{"=", ":", "namespace ", "namespace: ", "name: ", "node ", "pod ", "host ", "lookup "} {
		if strings.HasSuffix(before, word) {
			return true
		}
	}
	return false
}

// addName takes each part of a token between dots or underscores, from its first word that is not Kubernetes' own.
// So the pods kube-apiserver-elm and etcd-elm still show that they are on the machine elm.
func (s *search) addName(start, end int) {
	for start < end {
		label := s.text[start : start+labelChars.span(s.text[start:end])]
		s.add(name, start+ownWordsLen(label), start+len(label))
		start += len(label) + 1
	}
}

// isKubernetesUser reports whether a user's name tells nothing of the cluster's owner, once a node's name in it is replaced.
func isKubernetesUser(text string) bool {
	if strings.HasPrefix(text, "system:node:") {
		return true
	}
	for part := range strings.SplitSeq(text, ":") {
		if ownWordsLen(part) < len(part) {
			return false
		}
	}
	return strings.HasPrefix(text, "system:") || strings.HasPrefix(text, "kube")
}
