package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type inhibitRule struct{ roots, symptoms []string }

func ourInhibitRules(t *testing.T) (rules []inhibitRule) {
	rule := regexp.MustCompile(`source_matchers: .*cause =~ "(.*)".*\n.*target_matchers: .*cause =~ "(.*)"`)
	for _, causes := range rule.FindAllStringSubmatch(testlog.ReadRoot("conf/monitoring/alertmanager.yaml"), -1) {
		rules = append(rules, inhibitRule{strings.Split(causes[1], "|"), strings.Split(causes[2], "|")})
	}
	testlog.Expect(t, "rules that name causes", len(rules), 5)
	return rules
}

func TestOurAlertmanagerConfigHoldsBackOnlyWhatTheCauseCanExplain(t *testing.T) {
	for _, rule := range ourInhibitRules(t) {
		for _, root := range rule.roots {
			for _, symptom := range rule.symptoms {
				if !diagnose.Cause(root).CanExplain(diagnose.Cause(symptom)) {
					t.Errorf("%s holds back %s, which it cannot explain", root, symptom)
				}
			}
		}
	}
}

func TestOnlyTheTopOfAChainLingers(t *testing.T) {
	var roots, symptoms []string
	for _, rule := range ourInhibitRules(t) {
		roots = append(roots, rule.roots...)
		symptoms = append(symptoms, rule.symptoms...)
	}
	roots = slices.DeleteFunc(roots, func(root string) bool { return slices.Contains(symptoms, root) })
	slices.Sort(roots)
	testlog.Expect(t, "lingeringCauses", fmt.Sprint(lingeringCauses), fmt.Sprint(slices.Compact(roots)))
}
