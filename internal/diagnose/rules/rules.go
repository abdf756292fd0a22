// Package rules holds what a user teaches the diagnosis: signatures, silences and runbooks.
//
//	signatures:
//	  - cause: vault_sidecar
//	    match: ACME-4711
//	    role: apiserver
//	    severity: degraded
//	    next: Restart the sidecar.
//	silences:
//	  - match: known and harmless
//	  - cause: admission_webhook
//	    subject: policy.example.com
//	runbooks:
//	  etcd_disk: https://wiki.example.com/etcd-disk
package rules

import (
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/cause"
	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// Rules are the contents of one file. They never change, so engines may share them. A nil *Rules has none.
type Rules struct {
	signatures     []Signature
	signatureLines []linePattern
	silencedLines  []linePattern
	silencedCauses []silencedCause
	runbooks       map[cause.Name]string
}

// A Signature is a cause of the user's own. It never has the name of a built-in one.
type Signature struct {
	Cause    cause.Name
	Severity cause.Severity
	// Next says what to check or do. It may be empty.
	Next string
}

// A silencedCause without a subject stands for every subject.
type silencedCause struct {
	cause   cause.Name
	subject string
}

// Signatures returns each cause of the user's own once, in the order of the file.
func (r *Rules) Signatures() []Signature {
	if r == nil {
		return nil
	}
	return slices.Clone(r.signatures)
}

// MatchesLines reports whether Match can ever find anything.
func (r *Rules) MatchesLines() bool {
	return r != nil && len(r.signatureLines)+len(r.silencedLines) > 0
}

// Match returns the cause of the first signature that a line matches, or "", and whether a silence matches it.
// It reads the first 16 KiB of the text, and keeps none of it.
func (r *Rules) Match(text string, role observe.Role) (signature string, silenced bool) {
	if r == nil {
		return "", false
	}
	text = text[:min(len(text), maxMatchedBytes)]
	if found := firstMatch(r.signatureLines, text, role); found != nil {
		signature = string(found.cause)
	}
	return signature, firstMatch(r.silencedLines, text, role) != nil
}

// Silences reports whether the user hides the incidents of a cause with this subject.
func (r *Rules) Silences(name cause.Name, subject string) bool {
	return r != nil && slices.ContainsFunc(r.silencedCauses, func(s silencedCause) bool {
		return s.cause == name && (s.subject == "" || s.subject == subject)
	})
}

// Runbook returns the user's link for a cause, or "". It starts with http:// or https://.
func (r *Rules) Runbook(name cause.Name) string {
	if r == nil {
		return ""
	}
	return r.runbooks[name]
}
