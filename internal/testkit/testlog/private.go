package testlog

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// PrivateValues are users, addresses and names of Secrets.
type PrivateValues map[string]bool

var (
	privateForms = regexp.MustCompile(`"username": ?"([^"]+)"|(system:serviceaccount:[\w:-]+)|\b(\d{1,3}(?:\.\d{1,3}){3})\b|` +
		`namespaces/[\w-]+/secrets/([\w.-]+)|(?:key:|registry)/secrets/[\w-]+/([\w.-]+)`)
	wholeAddress = regexp.MustCompile(`^[\d.]+$`)
)

// PrivateValuesOf finds those of some samples. It shares no code with redaction, which it is there to check.
func PrivateValuesOf(t testing.TB, names ...string) PrivateValues {
	t.Helper()
	values := PrivateValues{}
	for _, name := range names {
		for _, found := range privateForms.FindAllStringSubmatch(Read(name), -1) {
			values[strings.Join(found[1:], "")] = true
		}
	}
	delete(values, "0.0.0.0")
	if len(values) == 0 {
		t.Errorf("%v have no private values", names)
	}
	return values
}

// In returns the values that a text has. An address counts anywhere, and a name as a whole word.
// The user "client" is also a word of Kubernetes' own, so it counts only as a quoted value.
func (values PrivateValues) In(text string) (found []string) {
	text = strings.ReplaceAll(text, `\"`, `"`)
	for _, value := range slices.Sorted(maps.Keys(values)) {
		switch {
		case value == "client":
			if strings.Contains(text, `:"client"`) || strings.Contains(text, `: "client"`) || strings.Contains(text, `User "client"`) {
				found = append(found, value)
			}
		case wholeAddress.MatchString(value) && strings.Contains(text, value), hasWord(text, value):
			found = append(found, value)
		}
	}
	return found
}

func hasWord(text, word string) bool {
	const wordChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	pieces := strings.Split(" "+text+" ", word)
	for i, after := range pieces[1:] {
		before := pieces[i]
		if before != "" && after != "" && !strings.ContainsAny(before[len(before)-1:]+after[:1], wordChars) {
			return true
		}
	}
	return false
}
