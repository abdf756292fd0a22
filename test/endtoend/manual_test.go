package endtoend

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

var iniBlocks = regexp.MustCompile("(?s)```ini\n(.*?)```")

// fromTheManual returns the first piece of classic config in docs/install.md that holds a text.
func fromTheManual(t *testing.T, text string) string {
	for _, block := range iniBlocks.FindAllStringSubmatch(testlog.ReadRoot("docs/install.md"), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("docs/install.md has no config with %s", text)
	return ""
}

func TestTheManualsSectionsJoinAPlainConfig(t *testing.T) {
	theirs := "[SERVICE]\n    storage.path /var/log/fluent-bit\n[INPUT]\n    Name tail\n    Path containers/*.log\n    Tag kube.*\n    Skip_Long_Lines On\n" +
		fromTheManual(t, "fluent-bit/tail.db") + "[OUTPUT]\n    Name stdout\n"
	ours := fromTheManual(t, "[OUTPUT]") + fromTheManual(t, "Match klog.") + fromTheManual(t, "[INPUT]")
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		dir := t.TempDir()
		loki, url := startLoki(t)
		here := strings.NewReplacer("/var/lib", dir, "/var/log", dir, "http://loki:3100", url)
		config := testlog.WriteFile(t, "fluent-bit.conf", here.Replace(theirs+fromTheManual(t, "^(?!")+ours))
		testlog.AppendFile(t, dir+"/containers/kube-apiserver-cp1_kube-system_kube-apiserver-ab12.log", testlog.Join(clusterB))
		testlog.AppendFile(t, dir+"/containers/shop_default_shop-ab12.log", "another pod\n")
		testlog.AppendFile(t, dir+"/kubernetes/audit/audit.log", testlog.AuditWithBodies(100_000)+"\n")

		findings := process.Output(t, exec.Command(host.Command, "check", config))
		testlog.ExpectContains(t, findings, "no faults, no warnings")
		agent := stock(t, binary, []string{"--workdir", dir, "-e", host.Plugin, "-c", config})
		agent.Await("their line", func() bool { return strings.Contains(agent.Log(), "another pod") })
		agent.Await("193 entries", func() bool { return strings.Count(loki.Lines(), `"caller":`) >= 193 })
		agent.Await("the audit record", func() bool { return strings.Contains(loki.Lines(), `"kind":"audit"`) })
		testlog.Expect(t, "exit code", agent.Stop(), 0)
		testlog.Expect(t, "our entries", len(testlog.Entries(testlog.Events(t, loki.Lines()))), 194)
		testlog.ExpectLacks(t, agent.Log(), "Trace[", "auditID") // their output has none of our lines
	})
}
