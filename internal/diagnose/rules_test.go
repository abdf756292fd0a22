package diagnose_test

import (
	"fmt"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose"
	"github.com/klogtrace/klogtrace/internal/diagnose/rules"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func parseRules(t *testing.T, text string) *rules.Rules {
	t.Helper()
	own, err := rules.Parse("rules.yaml", text)
	testlog.Must(t, err)
	return own
}

func TestRulesOfOnesOwn(t *testing.T) {
	deadWebhook := func(c *cluster) { c.errors("cp-1"+server, 1, 0, 10, webhookDown) }
	for _, test := range []struct {
		rules string
		// hidden is "incidents lines".
		hidden string
		scenario
	}{
		{"signatures: [{cause: vault, match: ACME-4711, severity: notice}]", "0 0", scenario{"a signature has its own severity", "vault notice [cp-1]", func(c *cluster) {
			c.errors("cp-1"+server, 1, 0, 90, "sidecar said ACME-4711")
		}}},
		{"signatures: [{cause: vault, match: ACME-4711}]", "0 0", scenario{"and matches a line in no known form", "vault degraded [cp-1]", func(c *cluster) {
			c.info("cp-1"+server, 0, "all is well")
			c.write("cp-1"+server, "ACME-4711")
		}}},
		{"signatures: [{cause: shop_hook, match: check.example.com}]", "0 0",
			scenario{"it hides no built-in cause", "admission_webhook degraded check.example.com [cp-1] 0/10; shop_hook degraded [cp-1]", deadWebhook}},
		{"silences: [{match: check.example.com}]", "0 10", scenario{"a silenced line is no evidence", "", deadWebhook}},
		{"silences: [{cause: admission_webhook, subject: check.example.com}]", "1 0", scenario{"a silenced cause", "", deadWebhook}},
		{"silences: [{cause: admission_webhook, subject: other.example.com}]", "0 0",
			scenario{"another subject", "admission_webhook degraded check.example.com [cp-1] 0/10", deadWebhook}},
		{"silences: [{cause: etcd}]", "1 0", scenario{"the symptom of a silenced root is a root", "lease_lost degraded kube-system/kube-controller-manager", func(c *cluster) {
			c.stall("cp-1", 0, 10)
			c.info("cp-1"+controllers, 10, leaseLost)
		}}},
		{"silences: [{match: Shutting down}]", "0 0", scenario{"a silence does not turn a restart into a kill", "", func(c *cluster) {
			c.boot("cp-1")
			c.stopServer("cp-1", 0)
			c.startServer("cp-1", 5)
		}}},
	} {
		var c cluster
		test.logs(&c)
		result := c.events().diagnose(t, diagnose.Options{Rules: parseRules(t, test.rules)})
		testlog.Expect(t, test.name, brief(result.Incidents...), test.want)
		testlog.Expect(t, test.name+": hidden", fmt.Sprint(result.Silenced, result.SilencedLines), test.hidden)
		testlog.Expect(t, test.name+": unrecognised", len(result.UnrecognisedErrors), 0)
	}
}

func TestAnAgentAppliesTheRulesToItsBatches(t *testing.T) {
	own := parseRules(t, `
signatures: [{cause: vault, match: ACME-4711, next: Restart the sidecar.}]
silences: [{cause: admission_webhook}]
runbooks: {vault: "https://wiki.example.com/vault"}`)
	var c cluster
	c.error("cp-1"+server, 0, "sidecar said ACME-4711")
	c.errors("cp-1"+server, 1, 0, 10, webhookDown)
	engine, batch := diagnose.New(diagnose.Options{Live: true, Rules: own}), diagnose.Batch{Rules: own}
	for _, ev := range c.events() {
		batch.Add(ev)
	}
	engine.ObserveBatch(&batch)
	testlog.Expect(t, "alarms", alarms(engine.Advance(at(30))), "5 vault ongoing")
	open := engine.Open()
	testlog.Expect(t, "open", brief(open...), "vault degraded [cp-1]")
	testlog.Expect(t, "advice", open[0].Next+" "+open[0].Runbook, "Restart the sidecar. https://wiki.example.com/vault")
}
