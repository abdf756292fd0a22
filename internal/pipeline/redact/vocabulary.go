package redact

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

// vocabularyText has the words of which Kubernetes and etcd make their own names, in lower case and in the singular.
//
//go:embed vocabulary.txt
var vocabularyText string

var vocabulary = sync.OnceValue(func() map[string]bool {
	words := make(map[string]bool)
	for word := range strings.FieldsSeq(vocabularyText) {
		words[word] = true
	}
	return words
})

// ownWordsLen measures the words of Kubernetes' own that a name starts with, and the dashes after them.
func ownWordsLen(label string) int {
	const uuidLen = 36
	if len(label) == uuidLen && strings.Trim(label, "0123456789abcdef-") == "" {
		return len(label)
	}
	rest := label
	for rest != "" {
		word, after, _ := strings.Cut(rest, "-")
		if !isOwnWord(word) {
			break
		}
		rest = after
	}
	return len(label) - len(rest)
}

var (
	// A number, a duration, a size, a time, a version of an API, or an id in hex.
	figure    = regexp.MustCompile(`^(?:(?:\d+(?:[hms]|[mun]s|[KMG]i?B?)?)*|\d+T\d+|\d+Z|v\d+(?:(?:alpha|beta)\d+)?|0x[0-9a-f]+|[0-9a-f]{12,})$`)
	camelPart = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)
)

func isOwnWord(word string) bool {
	if len(word) <= 1 || isInVocabulary(word) || figure.MatchString(word) {
		return true
	}
	if strings.ToLower(word) == word {
		return false
	}
	for _, part := range camelPart.FindAllString(word, -1) {
		if !isInVocabulary(part) {
			return false
		}
	}
	return true
}

func isInVocabulary(word string) bool {
	words := vocabulary()
	word = strings.ToLower(word)
	if stem, isPlural := strings.CutSuffix(word, "ies"); isPlural {
		return words[stem+"y"]
	}
	return words[word] || words[strings.TrimSuffix(word, "s")] || words[strings.TrimSuffix(word, "es")]
}
