package redact

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A match is where a value stands in an unescaped text.
type match struct {
	value
	start, end int
	// onlyHere says that the same text elsewhere in the event need not be this value.
	onlyHere bool
}

// A search collects the matches in one unescaped text.
type search struct {
	text    string
	matches []match
}

// add takes the text between two offsets for a value.
func (s *search) add(of sort, start, end int) { s.addAs(value{of, s.text[start:end]}, start, end) }

// addAs takes the text between two offsets for another spelling of a value.
func (s *search) addAs(v value, start, end int) {
	if start < end && !isStandIn(s.text[start:end]) {
		s.matches = append(s.matches, match{value: v, start: start, end: end, onlyHere: v.sort == address})
	}
}

// addOnlyHere is add for text that is too general to look for elsewhere.
func (s *search) addOnlyHere(of sort, start, end int) {
	before := len(s.matches)
	s.add(of, start, end)
	if len(s.matches) > before {
		s.matches[before].onlyHere = true
	}
}

// each yields the start and end of every occurrence of a string.
func (s *search) each(wanted string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for from := 0; ; {
			at := strings.Index(s.text[from:], wanted)
			if at < 0 {
				return
			}
			from += at + len(wanted)
			if !yield(from-len(wanted), from) {
				return
			}
		}
	}
}

// skip returns the offset after the first of some strings that stands at an offset.
func (s *search) skip(at int, choices ...string) (end int, found bool) {
	for _, choice := range choices {
		if strings.HasPrefix(s.text[at:], choice) {
			return at + len(choice), true
		}
	}
	return at, false
}

// longestValue bounds the look for the end of a value, so that no text takes quadratic time.
const longestValue = 1024

// ahead returns as much of the text from an offset as a value can take.
func (s *search) ahead(at int) string { return s.text[at:min(at+longestValue, len(s.text))] }

// endAt returns the offset of the next of some characters. A value that was cut short ends with the text.
func (s *search) endAt(at int, stops string) int {
	ahead := s.ahead(at)
	if n := strings.IndexAny(ahead, stops); n >= 0 {
		return at + n
	}
	return at + len(ahead)
}

// nameEnd returns where the name of an object ends. A full stop after it is no part of it.
func (s *search) nameEnd(at int) int {
	ahead := s.ahead(at)
	return at + len(strings.TrimRight(ahead[:objectNameChars.span(ahead)], "."))
}

// objectNameChars are more than Kubernetes allows, since a request may ask for any name.
var objectNameChars = charsetOf(letterChars + digitChars + "-._")

// findRepeats finds a value wherever it is a whole word.
func (s *search) findRepeats(v value) {
	for start, end := range s.each(v.text) {
		if !s.goesOn(start-1, -1) && !s.goesOn(end, 1) {
			s.addAs(v, start, end)
		}
	}
}

// goesOn reports whether the byte at an offset makes a longer word of the one
// beside it. A dot does if the word goes on after it, in the direction of step.
func (s *search) goesOn(at, step int) bool {
	if at >= 0 && at < len(s.text) && s.text[at] == '.' {
		at += step
	}
	return wordChars.at(s.text, at)
}

// replace returns the text as it was before it was unescaped, with a stand-in for each match.
// Matches that overlap get the stand-in of the first and longest.
func (s *search) replace(escaped string, standIn func(value) string) string {
	if len(s.matches) == 0 {
		return escaped
	}
	slices.SortStableFunc(s.matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	if first := s.matches[0]; first.start == 0 && first.end == len(s.text) {
		return standIn(first.value)
	}
	var replaced strings.Builder
	replaced.Grow(len(escaped) + len(s.matches)*standInDigits)
	c := cursor{rest: escaped}
	for _, m := range s.matches {
		if m.start >= c.offset {
			replaced.WriteString(c.cutTo(m.start))
			replaced.WriteString(standIn(m.value))
		}
		c.cutTo(m.end)
	}
	replaced.WriteString(c.rest)
	return replaced.String()
}
