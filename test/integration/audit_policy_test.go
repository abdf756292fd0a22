//go:build integration

package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
)

func TestAuditPolicyGivesOneRecordARequestAndNoBody(t *testing.T) {
	kubernetesTool(t, "etcd") // while there is a network to install from
	withOnlyLoopback(t, func() {
		log := filepath.Join(t.TempDir(), "audit.log")
		c := startCluster(t, "-v=0", "--audit-policy-file", testlog.Root("conf", "audit-policy.yaml"), "--audit-log-path", log)
		const secrets = "/api/v1/namespaces/default/secrets"
		c.kubectl(`{"metadata":{"name":"s"},"type":"example.com/in-the-body"}`, "create", "--raw", secrets, "-f", "-")
		c.kubectl("", "get", "--raw", secrets+"/s")
		c.kubectl("", "get", "--raw", secrets+"?watch=1&timeoutSeconds=1")
		testlog.ExpectError(t, "a wrong token", c.command("", "--token=wrong", "get", "--raw", secrets).Run(), "exit status 1")
		c.createWhileEtcdIsPaused("paused")
		c.apiServer.Await("the last record", func() bool { return strings.Contains(testlog.ReadFile(t, log), `"name":"paused"`) })
		c.apiServer.Kill()

		text := testlog.ReadFile(t, log)
		for _, unwanted := range []string{"in-the-body", "requestObject", "responseObject", "/readyz", "RequestReceived"} {
			testlog.ExpectLacks(t, text, unwanted)
		}
		records := testlog.Where(testlog.Where(host.Parse(t, log), "kind", "audit"), "request.component", "kubectl")
		onSecrets := testlog.Where(records, "request.resource", "secrets")
		testlog.Expect(t, "statuses", testlog.Column(onSecrets, "request.status"), "201 200 200 401")
		paused := testlog.Where(records, "request.name", "paused")
		testlog.Expect(t, "who was slow", testlog.Column(paused, "request.user"), "admin")
		testlog.Expect(t, "paused requests without a cause", fmt.Sprint(testlog.Where(paused, "cause.class", "")), "[]")
	})
}
