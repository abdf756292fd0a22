// Package terminal prepares untrusted text for people to read.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Safe spells out the characters that could move the cursor, start a line or
// turn text around, and replaces invalid UTF-8.
func Safe(text string) string {
	return spell(text, 0, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// SafeJSON escapes those of them that encoding/json leaves in its strings.
func SafeJSON(text string) string {
	return spell(text, ' ', func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func spell(text string, from rune, escape func(rune) string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text // a page has a million such texts, which need no copy
	}
	var safe strings.Builder
	for _, r := range text {
		if r >= from && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			safe.WriteString(escape(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
