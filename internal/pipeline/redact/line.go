package redact

import (
	"slices"
	"strconv"
	"strings"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
	"github.com/klogtrace/klogtrace/parser"
)

// The parser takes a request's values out of the events that it makes. This file
// takes them out of what it passes on unparsed: raw lines, and the other keys of a record.

// Line returns raw text without bodies, and without the values that the parser would drop from its event.
// Lines keep their form, so JSON stays valid.
func Line(raw string) string {
	var kept strings.Builder
	inValue := false
	for line := range strings.Lines(raw) {
		text := strings.TrimRight(line, "\r\n")
		// What is quoted may go on in the indented lines of the same entry.
		if inValue && (strings.HasPrefix(text, "\t") || strings.HasPrefix(text, "  ")) {
			continue
		}
		cleaned := withoutValues(auditjson.WithoutBodies(text))
		inValue = cleaned != text && strings.HasSuffix(cleaned, auditjson.Gap)
		kept.WriteString(cleaned + line[len(text):])
	}
	return kept.String()
}

// Records takes the same values out of the keys that came with an event's line, which repeat it if Fluent Bit has parsed it.
// It remembers its latest result, since the events of one record or chunk share their keys. The zero value is ready.
type Records struct {
	from, to *event.Origin
	wasAudit bool
}

// Clean gives an event an origin without those values.
func (r *Records) Clean(ev *event.Event) {
	if ev.Origin.Keys == "" || !mayHaveLostValues(ev) {
		return
	}
	if isAudit := ev.Audit != nil; ev.Origin != r.from || isAudit != r.wasAudit {
		*r = Records{ev.Origin, withoutValuesInRecord(ev.Origin, isAudit), isAudit}
	}
	ev.Origin = r.to
}

func withoutValuesInRecord(origin *event.Origin, isAudit bool) *event.Origin {
	front, record, _ := strings.Cut(origin.Keys, `,"record":`)
	cleaned := withoutValuesInStrings(record, isAudit || isOfAuditRecord(record))
	if cleaned == record {
		return origin
	}
	own := *origin
	own.Keys = front + `,"record":` + cleaned
	return &own
}

// mayHaveLostValues is false for an event from which the parser has dropped nothing.
func mayHaveLostValues(ev *event.Event) bool {
	if ev.Audit != nil || ev.Trace != nil || ev.Problem != "" || strings.Contains(ev.Message, auditjson.Gap) {
		return true
	}
	return slices.ContainsFunc(ev.Fields, func(f parser.Field) bool { return strings.Contains(f.Value, auditjson.Gap) })
}

func isOfAuditRecord(text string) bool {
	return strings.Contains(text, `"responseStatus"`) || strings.Contains(text, `"stageTimestamp"`)
}

func withoutValues(line string) string {
	if front, status, clock, isStep := cutFailedStep(line); isStep {
		return front + parser.OwnWords(status) + clock
	}
	return withoutValuesInStrings(line, isOfAuditRecord(line))
}

// cutFailedStep splits `Trace[7]: ---"Write to database call failed" len:9,err:STATUS 12ms (07:00:01.000)`.
func cutFailedStep(line string) (front, status, clock string, isStep bool) {
	at := strings.Index(line, "err:")
	if at < 0 || !strings.Contains(line[:at], `---"`) || !strings.Contains(line[:at], "Trace[") {
		return "", "", "", false
	}
	front, status = line[:at+len("err:")], line[at+len("err:"):]
	if millis := strings.LastIndex(status, "ms ("); millis >= 0 {
		end := max(strings.LastIndexByte(status[:millis], ' '), 0)
		return front, status[:end], status[end:], true
	}
	return front, status, "", true
}

// withoutValuesInStrings cleans each quoted value of JSON or of klog's pairs by itself, so that those after it stay.
func withoutValuesInStrings(text string, isAudit bool) string {
	var kept strings.Builder
	for {
		key, open := nextQuotedValue(text)
		// Text outside the quotes may introduce a value too.
		if open < 0 || parser.WithoutValues(text[:open+1]) != text[:open+1] {
			return kept.String() + parser.WithoutValues(text)
		}
		kept.WriteString(text[:open])
		length := rawjson.QuotedLen(text[open:])
		if length == 0 { // the line was cut here
			return kept.String() + `"` + cleanValue(key, strings.ReplaceAll(text[open+1:], `\u0026`, "&"), isAudit)
		}
		quoted := text[open : open+length]
		value := unquote(quoted)
		if cleaned := cleanValue(key, value, isAudit); cleaned != value {
			quoted = string(rawjson.AppendString(nil, cleaned))
		}
		kept.WriteString(quoted)
		text = text[open+length:]
	}
}

// nextQuotedValue finds the next key="…" or "key":"…", and returns where its quote is, or -1.
func nextQuotedValue(text string) (key string, open int) {
	for open = 0; ; open++ {
		next := strings.IndexByte(text[open:], '"')
		if next < 0 {
			return "", -1
		}
		open += next
		if before, isPair := strings.CutSuffix(text[:open], "="); isPair {
			return before[strings.LastIndexByte(before, ' ')+1:], open
		}
		if before, isMember := strings.CutSuffix(strings.TrimSuffix(text[:open], " "), `":`); isMember {
			return before[strings.LastIndexByte(before, '"')+1:], open
		}
	}
}

// unquote reads a string of Go or of JSON. One that is neither is taken as it stands.
func unquote(quoted string) string {
	if text, err := strconv.Unquote(quoted); err == nil {
		return text
	}
	if text := rawjson.Text(quoted); text != quoted {
		return text
	}
	return quoted[1 : len(quoted)-1]
}

func cleanValue(key, value string, isAudit bool) string {
	switch {
	case value == "":
		return value
	case key == "body", isAudit && quotesObject(key):
		return auditjson.Gap
	case isAudit && key == "message":
		return parser.OwnWords(value)
	case key == "log", key == "msg", key == "MESSAGE": // a whole line, or a whole trace
		return Line(value)
	}
	return parser.WithoutValues(value)
}

// quotesObject recognises the annotations of an audit record that hold a patch, or a policy's words about the object.
func quotesObject(annotation string) bool {
	return strings.HasPrefix(annotation, "patch.webhook.admission.k8s.io/") ||
		annotation == "validation.policy.admission.k8s.io/validation_failure" || annotation == "pod-security.kubernetes.io/audit-violations"
}
