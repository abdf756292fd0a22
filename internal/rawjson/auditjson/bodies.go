package auditjson

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// Gap stands where text was left out because it may have been part of a body.
const Gap = "…"

// TailStart is how a record that has lost its start begins after WithoutBodies.
const TailStart = Gap + lastKey

// lastKey comes after both bodies, in the server's order of keys and in that of the alphabet.
const lastKey = `"stageTimestamp":`

// WithoutBodies returns a line with null in place of each body. Where damage
// hides the start or end of a body, all that could be part of it becomes a Gap.
// Any other line is returned as it is.
//
// Of a body that has not ended yet, only the open brackets and quote stay:
//
//	…"requestObject":{"kind":"Secret","data":{"key":"c2Vj    becomes    …"requestObject":{{"
//
// So the next piece of the line can be appended and the result passed in again,
// and no piece of a body is ever held.
func WithoutBodies(line string) string {
	if strings.HasPrefix(line, klogStart) {
		return line
	}
	_, object, _ := CutPrefix(line)
	isRecord := IsRecord(object)
	if !isRecord {
		line = withoutOrphanedFront(line, object)
	}
	if !strings.Contains(line, "Object") || !isRecord && !mentionsRecord(line) {
		return line
	}
	return replaceBodies(line, object, isRecord)
}

func mentionsRecord(line string) bool {
	return strings.Contains(line, "auditID") || strings.Contains(line, "audit.k8s.io/") || strings.Contains(line, "stageTimestamp")
}

// withoutOrphanedFront drops the front of a line that starts inside a record.
func withoutOrphanedFront(line, object string) string {
	at := strings.Index(line, "stageTimestamp")
	if at < 0 || strings.Contains(line[:at], "auditID") || !strings.Contains(line[at:], `":`) || json.Valid([]byte(object)) {
		return line
	}
	if strings.TrimSpace(line[:at]) == `"` && line[0] != '"' {
		return line // one line of a record that is spread over many
	}
	return Gap + `"` + line[at:]
}

func replaceBodies(line, object string, isRecord bool) string {
	var kept strings.Builder
	var validated bool
	rest := line
	for {
		start, quoted := findBody(rest, isRecord)
		if start < 0 {
			break
		}
		kept.WriteString(rest[:start])
		length, open := measureBody(rest[start:])
		rest = rest[start+length:]
		if quoted || length == 0 && rest != "" {
			return kept.String() + Gap
		}
		if open != "" || length == 0 {
			return kept.String() + open
		}
		// Damage can make a body seem to end early. Then what follows is more of it.
		if !validated && !startsOwnKey(rest) {
			if !json.Valid([]byte(object)) {
				return kept.String() + Gap
			}
			validated = true
		}
		kept.WriteString("null")
	}
	if kept.Len() == 0 {
		return line
	}
	return kept.String() + rest
}

// findBody returns where the value of the first body's key starts, or -1. The key is
// quoted if the record stands in a string of JSON or CSV. In the strings of a
// record itself, such a key is only what a client wrote.
func findBody(s string, isRecord bool) (start int, quoted bool) {
	for from := 0; ; {
		next := strings.Index(s[from:], "Object")
		if next < 0 {
			return -1, false
		}
		from += next + len("Object")
		if !strings.HasSuffix(s[:from], "requestObject") && !strings.HasSuffix(s[:from], "responseObject") {
			continue
		}
		afterQuotes := strings.TrimLeft(s[from:], `\"`)
		quotes := s[from : len(s)-len(afterQuotes)]
		value, isKey := strings.CutPrefix(strings.TrimLeft(afterQuotes, " "), ":")
		if isKey && (quotes == `"` || quotes != "" && !isRecord) {
			return len(s) - len(strings.TrimLeft(value, " ")), quotes != `"`
		}
	}
}

// measureBody returns the length of the body that s starts with, or 0 if it starts
// with none. If s ends first, open is the brackets, quote and backslash still open.
func measureBody(s string) (length int, open string) {
	if strings.HasPrefix(s, "null") {
		return len("null"), ""
	}
	if s == "" || !strings.ContainsAny(s[:1], `{["`) {
		return 0, ""
	}
	var brackets []byte
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			n := rawjson.QuotedLen(s[i:])
			if n == 0 {
				backslashes := len(s) - len(strings.TrimRight(s, `\`))
				return len(s), string(brackets) + `"` + strings.Repeat(`\`, backslashes%2)
			}
			i += n - 1
		case '{', '[':
			brackets = append(brackets, s[i])
		case '}', ']':
			brackets = brackets[:len(brackets)-1]
		}
		if len(brackets) == 0 {
			return i + 1, ""
		}
	}
	return len(s), string(brackets)
}

// startsOwnKey reports whether the text after a body goes on with a key of the
// record, as far as it has come.
func startsOwnKey(s string) bool {
	const space = " \t\r\n"
	s, hasComma := strings.CutPrefix(strings.TrimLeft(s, space), ",")
	s, hasQuote := strings.CutPrefix(strings.TrimLeft(s, space), `"`)
	if !hasComma || !hasQuote {
		return s == ""
	}
	key, _, whole := strings.Cut(s, `"`)
	if whole {
		return isOwnKey(key)
	}
	return slices.ContainsFunc(ownKeys, func(own string) bool { return strings.HasPrefix(own, key) })
}

// SoundPart is WithoutBodies for a line that is known or feared to be damaged.
// It also ends a record at its first key that is unknown or cannot be read,
// since the damage may have hit the key of a body.
func SoundPart(line string) string {
	line = WithoutBodies(line)
	_, object, _ := CutPrefix(line)
	if !IsRecord(object) {
		return line
	}
	walker := rawjson.Walk(object)
	unread := object
	for key := range walker.Keys() {
		if !IsKey(key) {
			return strings.TrimSuffix(line, unread) + Gap
		}
		if value := walker.Value(); json.Valid([]byte(value)) {
			unread = walker.Rest()
		} else {
			return strings.TrimSuffix(line, unread) + Gap
		}
	}
	if walker.Broken() || walker.Rest() != "" {
		return strings.TrimSuffix(line, unread) + Gap
	}
	return line
}

// LooksLikeBody reports whether a piece from the middle of a line could be from
// a body: it has the punctuation of JSON, or is one run of base64.
func LooksLikeBody(piece string) bool {
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	if strings.Contains(piece, `":`) || strings.Contains(piece, `\n`) {
		return true
	}
	return strings.Trim(piece, base64) == "" && strings.ToLower(piece) != piece
}

// IsCutShort reports whether a line starts a record of a level that has bodies, and ends before that does.
func IsCutShort(line string) bool {
	return !strings.HasSuffix(strings.TrimRight(line, " \t,"), "}") && IsRecord(line) && strings.Contains(line, `"level":"Request`)
}
