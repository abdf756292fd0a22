package notify

import (
	"regexp"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestOurAlertmanagerConfigHoldsBackOnlyWhatTheCauseCanExplain(t *testing.T) {
	rule := regexp.MustCompile(`source_matchers: .*cause =~ "(.*)".*\n.*target_matchers: .*cause =~ "(.*)"`)
	rules := rule.FindAllStringSubmatch(testlog.ReadRoot("conf/monitoring/alertmanager.yaml"), -1)
	testlog.Expect(t, "rules that name causes", len(rules), 5)
	for _, causes := range rules {
		for root := range strings.SplitSeq(causes[1], "|") {
			for symptom := range strings.SplitSeq(causes[2], "|") {
				if !diagnose.Cause(root).CanExplain(diagnose.Cause(symptom)) {
					t.Errorf("%s holds back %s, which it cannot explain", root, symptom)
				}
			}
		}
	}
}
