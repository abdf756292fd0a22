package check

import (
	"errors"

	"github.com/klogtrace/klogtrace/internal/check/agentconf"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
)

// checkRules reports a mistake in the user's rules at its place in their own file.
func (c *checker) checkRules(out *output) {
	if out.options.Given("rules") && !out.options.Diagnose {
		c.report(Warning, out.option("rules").Place, "rules mean nothing while diagnose is off; remove one of them")
	}
	_, err := rules.Load(out.options.RulesFile)
	if mistake, ok := errors.AsType[*rules.Error](err); ok {
		c.report(Fault, agentconf.Place{File: mistake.File, Line: mistake.Line}, "%s", mistake.Reason)
	} else if err != nil {
		c.reportOption(out, err)
	}
}
