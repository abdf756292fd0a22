package cause

import (
	"cmp"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// OfSignature returns a cause of the user's own, which the lines that match its signature show.
func OfSignature(name Name, severity Severity, next string) *Cause {
	return &Cause{
		Name: name,
		Next: cmp.Or(next, "Read the lines around the evidence."),

		Recognises: func(s observe.Signal) bool { return s.Kind == observe.KindSignature && s.Subject == string(name) },
		PassedOn:   true,
		Finds: func(_ *Scene, lines []*Finding) []*Finding {
			for _, f := range lines {
				f.Claim = claim(Named, "", "A line matched a signature in your rules.")
				f.Severity = severity
				f.Harmless = true // the rule alone says how bad it is
				f.Servers = []string{f.Sign.Server}
			}
			return lines
		},
	}
}
