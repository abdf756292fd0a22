// Package auditjson knows what an audit record looks like, and takes the request
// and response bodies out of one, however it is wrapped, cut or damaged.
// The parser uses it on lines, and the chunk reader on the other keys of a record.
package auditjson

import (
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// usualStart is how the API server begins every record.
const usualStart = `{"kind":"Event","apiVersion":"audit.k8s.io/`

// klogStart is how a line of klog's JSON begins. A client may write any word in one.
const klogStart = `{"ts":`

// IsRecord reports whether a text starts with an audit record, whole or not.
// Its keys may have been put in another order.
func IsRecord(text string) bool {
	if strings.HasPrefix(text, usualStart) {
		return true
	}
	if !strings.HasPrefix(text, "{") || strings.HasPrefix(text, klogStart) || !strings.Contains(text, `"audit`) {
		return false
	}
	var hasID, hasStage, hasVersion bool
	for key, value := range rawjson.Members(text) {
		switch key {
		case "auditID":
			hasID = true
		case "stage":
			hasStage = true
		case "apiVersion":
			hasVersion = strings.HasPrefix(value, `"audit.k8s.io/`)
		}
	}
	return hasID && (hasStage || hasVersion)
}

// CutPrefix splits a line before its JSON object, which may follow a prefix
// such as stern's. After a quote, an object would be somebody's quoted text.
func CutPrefix(line string) (prefix, object string, ok bool) {
	const longestPrefix = 256
	at := strings.IndexAny(line[:min(len(line), longestPrefix)], `{"`)
	if at < 0 || line[at] != '{' {
		return "", line, false
	}
	return line[:at], line[at:], true
}

// IsKey reports whether some release writes a key at the top of a record.
func IsKey(key string) bool {
	switch key {
	case "kind", "apiVersion", "metadata", "level", "timestamp", "verb", "user", "annotations":
		return true
	}
	return isOwnKey(key)
}

// ownKeys are the keys of a record that the objects in its bodies do not have.
var ownKeys = []string{
	"auditID", "stage", "requestURI", "impersonatedUser", "authenticationMetadata", "sourceIPs", "userAgent", "objectRef",
	"responseStatus", "requestObject", "responseObject", "requestReceivedTimestamp", "stageTimestamp",
}

func isOwnKey(key string) bool { return slices.Contains(ownKeys, key) }

// IsBodyKey reports whether a key holds a request's or a response's body.
func IsBodyKey(key string) bool { return key == "requestObject" || key == "responseObject" }

// CutSecondRecord splits a line in which a newline was lost before a record, as
// after a torn write. second is "" if there is none. In JSON, an object only ever
// follows a colon, comma or bracket, so no body can pass for a second record.
func CutSecondRecord(line string) (first, second string) {
	if !IsRecord(line) {
		return line, ""
	}
	for from := 1; from < len(line); from++ {
		next := strings.Index(line[from:], usualStart)
		if next < 0 {
			break
		}
		from += next
		if !strings.ContainsAny(line[from-1:from], ":,[ \t") {
			return line[:from], line[from:]
		}
	}
	return line, ""
}

// IsAsWritten reports whether a line starts and ends as the API server writes a record, and holds no second one.
func IsAsWritten(line string) bool {
	return strings.HasPrefix(line, usualStart) && line[len(line)-1] == '}' && !strings.Contains(line[1:], usualStart)
}
