package endtoend

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

func TestLeanConfigsSendLess(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for _, config := range []string{"conf/lean.conf", "conf/lean.yaml"} {
			store, url := startLoki(t)
			agent := binary.Start(t, fluentbit.NewInstall(t), config, "KLOGTRACE_URL="+url, "KLOGTRACE_LOG="+testlog.WriteFile(t, "log", testlog.Join(clusterB)))
			agent.Await("23 traces", func() bool { return strings.Count(store.Lines(), `"kind":"trace"`) == 23 })
			testlog.Expect(t, "exit code", agent.Stop(), 0)
			for _, dropped := range []string{`"user_agent":`, `"accept":`, `"kind":"cache_synced"`} {
				testlog.Expect(t, dropped, strings.Count(store.Lines(), dropped), 0)
			}
		}
	})
}

func TestLokiFindsShapedEventsByAnAttribute(t *testing.T) {
	store := loki.Start(t)
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		record := fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","verb":"get",`+
			`"requestURI":"/api/v1/namespaces/shop/secrets/db","user":{"username":"ann"},"sourceIPs":["10.1.2.3"],"stageTimestamp":%q}`+"\n",
			time.Now().UTC().Format(time.RFC3339Nano))
		output := fluentbit.Output("klogtrace", "sink", "loki", "url", store.URL, "labels", "cluster=$attributes['cluster'],$level",
			"attributes", "cluster="+binary.Version(), "drop_keys", "level,$request['verb']", "redact", "users,ips,secret_names", "redact_key", "pepper")
		args := slices.Concat([]string{"-q", "-e", host.Plugin}, fluentbit.Tail(testlog.WriteFile(t, "log", record)), output)
		process.Output(t, exec.Command(string(binary), args...))

		events := store.Events(fmt.Sprintf(`{cluster=%q, level=""}`, binary.Version()))
		testlog.Expect(t, "attributes", testlog.Column(events, "attributes.cluster"), binary.Version())
		testlog.Expect(t, "user", testlog.Column(events, "request.user"), "user-dcba92bbf216")
		testlog.Expect(t, "verb", testlog.Column(events, "request.verb"), "")
		testlog.ExpectContains(t, testlog.Column(events, "request.url"), "/secrets/secret-")
	})
}
