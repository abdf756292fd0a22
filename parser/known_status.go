package parser

import (
	"strings"

	"github.com/klogtrace/klogtrace/internal/pipeline/syntax"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/auditjson"
)

// This file reads the error with which the API server answers a request. It may quote any part of
// the request, with or without quotes, so only what is known to be the server's own is kept.
// In the forms below, %q is a quoted string and %s is text without a space.

// statusWrappers are what the server puts before another error.
var statusWrappers = []string{
	"Internal error occurred: ", "Timeout: ", "storage is (re)initializing: ", "failed: ",
	"%s is forbidden: ", "%s %q is forbidden: ", "forbidden: ", "Operation cannot be fulfilled on %s %q: ",
	"failed to allocate a %s ", "error looking up service account %s ", "failed to list %s Kind=%s ", "failed to list %s ",
	"failed to prepare current and previous objects: ", "conversion webhook for %s Kind=%s ",
	"failed to convert %s object (%s %s %s to proper version: ", "failed to convert %s object (%s %s %s to proper version %s ",
}

// ownErrors start the errors that hold nothing of a request's body.
var ownErrors = []string{
	"<nil>", "etcdserver: ", "mvcc: ", "rpc error: ", "grpc: ", "connection error: ", "transport: ",
	"http: ", "http2: ", "net/http: ", "stream error: ", "dial tcp", "dial unix", "read tcp", "write tcp", "tls: ", "x509: ",
	"Get %q: ", "Post %q: ", "Get https://", "Post https://", "failed calling webhook %q", "failed calling admission webhook %q",
	"error dialing backend", "error trying to reach service", "error sending request", "no endpoints available for service %q",
	"Too large resource version: ", "too old resource version: ", "The provided continue parameter is too old",
	"User %q cannot ", "Authorization error (", "exceeded quota: ", "failed quota: ", "unable to create new content in namespace ",
	"unable to transform key %q", "failed to decrypt DEK", "failed to encrypt DEK", "encryptedDEKSource with keyID", "EDEK with keyID",
	"failed get version from remote KMS provider",
}

// ownOpenings are the server's own words before those of a webhook, a policy or the request.
var ownOpenings = []string{
	"%s %q not found", "%s %q already exists", "%s %q is invalid", "storage is (re)initializing", "violates PodSecurity %q",
	"admission webhook %q denied the request", "ValidatingAdmissionPolicy %s with binding %s denied request", "ValidatingAdmissionPolicy %s denied request",
}

// OwnWords returns the API server's error for a request, with "…" in place of all that could quote the request.
// Of an error that it does not know, the first plain words stay:
//
//	failed to create typed patch object (a/b; /v1, Kind=Secret): .stringData.pin: expected string, got 9081
//	failed to create typed patch object…
func OwnWords(status string) string {
	cause := unwrapStatus(status)
	if _, isOwn := cutAnyForm(cause, ownErrors); isOwn {
		return WithoutValues(status)
	}
	rest, isKnown := cutAnyForm(cause, ownOpenings)
	if !isKnown {
		rest = cause[plainWordsLen(cause):]
	}
	if rest == "" || rest == auditjson.Gap {
		return status
	}
	return strings.TrimSuffix(status, rest) + auditjson.Gap
}

// unwrapStatus returns the error inside the server's wrappers.
func unwrapStatus(status string) string {
	const deepest = 8
	for range deepest {
		inner, isWrapped := cutAnyForm(status, statusWrappers)
		if !isWrapped {
			break
		}
		status = inner
	}
	return status
}

// plainWordsLen measures the words that a text starts with, up to the first digit, quote, colon, bracket or path.
func plainWordsLen(text string) int {
	const prose = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ ,;-"
	rest := strings.TrimLeft(text, prose)
	if rest == "" || rest == "." {
		return len(text)
	}
	return len(strings.TrimRight(text[:len(text)-len(rest)], " "))
}

func cutAnyForm(text string, forms []string) (rest string, found bool) {
	for _, form := range forms {
		if text == "" || form[0] != text[0] && form[0] != '%' {
			continue
		}
		if rest, found := cutForm(text, form); found {
			return rest, true
		}
	}
	return text, false
}

// cutForm returns what follows a form at the start of a text.
func cutForm(text, form string) (rest string, found bool) {
	for {
		literal, verb, hasVerb := strings.Cut(form, "%")
		if text, found = strings.CutPrefix(text, literal); !found || !hasVerb {
			return text, found
		}
		length := strings.IndexByte(text, ' ')
		if verb[0] == 'q' {
			length = rawjson.QuotedLen(text)
		}
		if length <= 0 {
			return "", false
		}
		text, form = text[length:], verb[1:]
	}
}

// statusLogged is what the server logs before an error that it answers with 500.
const statusLogged = "apiserver received an error that is not an metav1.Status: "

// loggedStatus returns the error's text from what follows statusLogged. Old releases print only the Go value.
//
//	rpctypes.EtcdError{code:0xe, desc:"etcdserver: no leader"}: etcdserver: no leader
func loggedStatus(printed string) string {
	goType, _, isValue := strings.Cut(printed, "{")
	if !isValue || strings.Contains(goType, " ") {
		return printed
	}
	end := len(goType) + bracesLen(printed[len(goType):])
	if text, ok := strings.CutPrefix(printed[end:], ": "); ok {
		return text
	}
	front, quoted, hasQuote := strings.Cut(printed, `"`)
	switch {
	case !hasQuote && end == len(printed):
		return ""
	case !introducesError(front):
		return printed
	}
	if text, _, whole := syntax.CutQuoted(printed[len(front):]); whole {
		return text
	}
	return quoted
}

// bracesLen measures the braces that a text starts with, and all that is inside them.
func bracesLen(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			quoted := rawjson.QuotedLen(text[i:])
			if quoted == 0 {
				return len(text)
			}
			i += quoted - 1
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(text)
}

// denialAt reads an error that starts with the refusal of an admission plugin. It takes the name, and never the text.
func denialAt(text string) (denial Trouble, found bool) {
	for _, d := range [...]struct{ form, opening, closers, reason string }{
		{"admission webhook %q denied the request", `"`, `"`, ReasonWebhook},
		{"ValidatingAdmissionPolicy '", "'", "'", ReasonPolicy},
		{"exceeded quota: ", ": ", ",", ReasonQuota},
		{"failed quota: ", ": ", ":", ReasonQuota},
		{"violates PodSecurity %q", `"`, `"`, ReasonPodSecurity},
	} {
		if _, found := cutForm(text, d.form); found {
			return Trouble{Subject: between(text, d.opening, d.closers), Reason: d.reason}, true
		}
	}
	return Trouble{}, false
}

// TroubleIn returns the kind and [Trouble] that the API server's error for a request names, or "" if it
// names no known failure. It is meant for an [Audit.Message], and for the field "err" of a [Step].
// Nothing that a client has sent can give a kind.
func TroubleIn(status string) (kind string, trouble Trouble) {
	var p Parser
	p.event = Event{Kind: KindLog, Level: LevelError}
	p.recogniseText(OwnWords(status))
	switch ev := &p.event; {
	case ev.Kind == KindAPICallFailure, ev.Kind == KindLeaseFailure: // only a client's own log tells of these
	case ev.Trouble != nil:
		return ev.Kind, *ev.Trouble
	case ev.Kind == KindWebhookError:
		return ev.Kind, Trouble{Subject: ev.Webhook.Name, Reason: ev.Webhook.Reason}
	}
	return "", Trouble{}
}
