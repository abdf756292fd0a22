package parser

import (
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// This file takes out of log text what Kubernetes quotes of a request's body or query, which may be
// a Secret's value or a password. That is done first, so that no kind comes from such text either.

// A quotation is some words after which a log quotes a request.
type quotation struct {
	words string
	// drop returns what may stay of the text after the words. If it is nil, nothing may.
	drop func(rest string) string
}

func quotations() []quotation {
	return []quotation{
		{statusLogged, dropFromLoggedStatus},
		// Validation and server-side apply.
		{"Invalid value: ", nil}, {"Unsupported value: ", nil}, {"Duplicate value: ", nil}, {": Forbidden: ", nil},
		{"failed to create typed patch object", nil}, {"failed to create typed live object", nil}, {" to smd typed: ", nil}, {"failed to decode last applied obj", nil},
		{"valueUnstructured{", nil}, {"cannot be handled as a ", nil}, {"error decoding YAML: ", nil},
		{"the object provided is unrecognized", nil},
		// What a webhook or a policy says of an object.
		{"denied the request: ", nil}, {"denied request: ", nil}, {"an error on the server (", nil},
		{"rejected by webhook ", dropAfterName}, {"Failed to set admission audit annotation ", nil},
		// Whole objects and bodies.
		{"{TypeMeta:", nil}, {"{ObjectMeta:", nil}, {"Unstructured{Object:", nil}, {"&Container{", nil}, {"[]uint8{", nil}, {"[]byte{", nil},
		{"Request Body: ", nil}, {"Response Body: ", nil}, {"Request Body:\n", nil}, {"Response Body:\n", nil},
		{"logging error output: ", nil},
		// The objects that kine and old releases of etcd were asked to store.
		{`" value:`, dropStoredValue}, {"Slow SQL", dropSQLArguments},
	}
}

// queryMarks are in the URLs whose query must not be kept whole.
var queryMarks = []string{"command=", "/proxy/", "/proxy?", "?token=", "&token=", "_token="}

// knownQuotations and valueFinder are set by init, since dropping from a status leads back to them.
var (
	knownQuotations []quotation
	valueFinder     *wordFinder // of knownQuotations, then of queryMarks
)

func init() {
	knownQuotations = quotations()
	var words []string
	for _, q := range knownQuotations {
		words = append(words, q.words)
	}
	valueFinder = newWordFinder(append(words, queryMarks...))
}

// WithoutValues returns log text with "…" in place of what it quotes of a request's body, of the
// arguments of an exec, and of the query of a proxied request. A Parser does this to every event.
func WithoutValues(text string) string {
	hasQuery := false
	for row := range valueFinder.find(text).all() {
		if row >= len(knownQuotations) {
			hasQuery = true
		} else {
			text = knownQuotations[row].dropFrom(text)
		}
	}
	if hasQuery {
		return withoutPrivateQueries(text)
	}
	return text
}

func (q *quotation) dropFrom(text string) string {
	_, rest, _ := strings.Cut(text, q.words)
	if rest == "" {
		return text
	}
	kept := auditjson.Gap
	if q.drop != nil {
		kept = q.drop(rest)
	}
	if kept == rest {
		return text
	}
	return strings.TrimSuffix(text, rest) + kept
}

func dropFromLoggedStatus(printed string) string {
	status := loggedStatus(printed)
	if own := OwnWords(status); own != status {
		return own
	}
	return printed
}

// dropAfterName keeps the name in `"w.example": &errors.StatusError{…}`.
func dropAfterName(rest string) string {
	name := rawjson.QuotedLen(rest)
	if name == len(rest) {
		return rest
	}
	return rest[:name] + ": " + auditjson.Gap
}

// dropStoredValue keeps the error after `"k8s\000…" > > : context canceled`.
func dropStoredValue(rest string) string {
	if strings.HasPrefix(rest, auditjson.Gap) {
		return rest
	}
	length := rawjson.QuotedLen(rest)
	if length == 0 || strings.Contains(rest[length:], `" value:`) {
		return auditjson.Gap
	}
	return auditjson.Gap + rest[length:]
}

// dropSQLArguments keeps the statement of "INSERT INTO kine(…) values(?, ?) : [[/registry/a [107 56 115]]]".
func dropSQLArguments(rest string) string {
	if statement, _, hasArguments := strings.Cut(rest, " : ["); hasArguments {
		return statement + " : " + auditjson.Gap
	}
	return rest
}

// withoutPrivateQueries shortens the query of each URL in a text.
func withoutPrivateQueries(text string) string {
	var kept strings.Builder
	for {
		front, rest, hasQuery := strings.Cut(text, "?")
		kept.WriteString(front)
		if !hasQuery {
			return kept.String()
		}
		query := rest[:queryLen(rest)]
		kept.WriteByte('?')
		if path := front[strings.LastIndexByte(front, ' ')+1:]; query != "" && isProxyPath(path) {
			kept.WriteString(auditjson.Gap)
		} else {
			kept.WriteString(withoutPrivateParameters(query))
		}
		text = rest[len(query):]
	}
}

// queryLen measures a query up to a space, and leaves out the quote that closes its URL.
func queryLen(text string) int {
	if space := strings.IndexAny(text, " \t\n"); space >= 0 {
		text = text[:space]
	}
	if closed := strings.TrimRight(text, ":,"); strings.HasSuffix(closed, `"`) {
		return len(strings.TrimRight(closed, `"\`))
	}
	return len(strings.TrimSuffix(text, ":"))
}

// isProxyPath recognises …/pods/NAME/proxy/…, the same for services and nodes, and the old /api/v1/proxy/….
func isProxyPath(path string) bool {
	segments := strings.Split(path, "/")
	for i := 2; i < len(segments); i++ {
		if segments[i] == "proxy" && slices.Contains([]string{"pods", "services", "nodes", "api"}, segments[i-2]) {
			return true
		}
	}
	return false
}

// withoutPrivateParameters keeps the program of an exec, and drops its arguments and any token.
func withoutPrivateParameters(query string) string {
	parameters := strings.Split(query, "&")
	hasProgram := false
	for i, parameter := range parameters {
		switch name, value, _ := strings.Cut(parameter, "="); {
		case value == "":
		case name == "command" && !hasProgram:
			hasProgram = true
			parameters[i] = "command=" + programIn(value)
		case name == "command", name == "token", strings.HasSuffix(name, "_token"):
			parameters[i] = name + "=" + auditjson.Gap
		}
	}
	return strings.Join(parameters, "&")
}

// programIn returns the first word of a command, which a client may have sent whole, as "mysql+-pSECRET".
func programIn(command string) string {
	rest := command
	for rest != "" {
		switch {
		case strings.HasPrefix(rest, "%2F"), strings.HasPrefix(rest, "%2f"):
			rest = rest[len("%2F"):]
		case rest[0] < 0x80 && syntax.KeyByte[rest[0]]:
			rest = rest[1:]
		default:
			return strings.TrimSuffix(command, rest) + auditjson.Gap
		}
	}
	return command
}

// DropValues takes out of an event what [WithoutValues] and [OwnWords] take out of text.
// A Parser has done that already, so it is for events that were stored by an earlier release.
func (ev *Event) DropValues() {
	ev.dropValuesOfMessage()
	if ev.Request != nil {
		ev.Request.URL = WithoutValues(ev.Request.URL)
	}
	if ev.Audit != nil {
		ev.Audit.Message = OwnWords(ev.Audit.Message)
	}
	if ev.Trace != nil {
		ev.Trace.dropValues()
	}
}

func (ev *Event) dropValuesOfMessage() {
	ev.Message = WithoutValues(ev.Message)
	for i := range ev.Fields {
		if f := &ev.Fields[i]; holdsBody(f) {
			f.Value = auditjson.Gap
		} else {
			f.Value = WithoutValues(f.Value)
		}
	}
}

// holdsBody recognises the fields in which a structured line prints a body, an object or a command.
func holdsBody(f *Field) bool {
	switch f.Key {
	case "body":
		return f.Value != ""
	case "obj", "patch", "cmd", "execCommand":
		return f.Value != "" && strings.ContainsAny(f.Value[:1], "{[&")
	}
	return false
}

func (t *Trace) dropValues() {
	for i := range t.Steps {
		for j := range t.Steps[i].Fields {
			switch f := &t.Steps[i].Fields[j]; f.Key {
			case "err":
				f.Value = OwnWords(f.Value)
			case "error":
				f.Value = WithoutValues(f.Value)
			}
		}
	}
}
