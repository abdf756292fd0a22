//go:build integration

package integration

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

func overlay(name string) string { return testlog.Root("conf", "kubernetes", name) }

func TestAPIServerAdmitsTheManifests(t *testing.T) {
	kubernetesTool(t, "etcd") // while there is a network to install from
	withOnlyLoopback(t, func() {
		c := startCluster(t)
		// A dry run makes no namespace, and no controller runs to make its service account.
		c.kubectl("", "apply", "-f", overlay("base/namespace.yaml"))
		c.kubectl("", "create", "serviceaccount", "default", "-n", "klogtrace")
		for _, name := range []string{"loki", "elasticsearch"} {
			applied := c.kubectl("", "apply", "-k", overlay(name), "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-o", "json")
			var list struct {
				Items []struct {
					Spec struct {
						Template struct{ Spec json.RawMessage }
					}
				}
			}
			testlog.Must(t, json.Unmarshal([]byte(applied), &list))
			pod := `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":` + string(list.Items[len(list.Items)-1].Spec.Template.Spec) + "}"
			const seLinuxType = "jsonpath={.spec.containers[0].securityContext.seLinuxOptions.type}"
			admitted := c.kubectl(pod, "create", "-n", "klogtrace", "--dry-run=server", "-f", "-", "-o", seLinuxType)
			testlog.Expect(t, "the admitted pod's SELinux type", admitted, "spc_t")
		}
	})
}

const daemonSetConfig = "/etc/klogtrace/fluent-bit.yaml"

func render(t *testing.T, name string) string {
	return process.Output(t, exec.Command(kubernetesTool(t, "kubectl"), "kustomize", overlay(name)))
}

// startOverlay runs an overlay's pod on free ports of loopback.
func startOverlay(t *testing.T, binary fluentbit.Binary, name string, env ...string) *pod {
	return startManifests(t, binary, render(t, name), env...)
}

func startManifests(t *testing.T, binary fluentbit.Binary, manifests string, env ...string) *pod {
	_, port, _ := net.SplitHostPort(testlog.FreeAddress(t))
	onFreePorts := strings.NewReplacer(`":2021"`, "127.0.0.1:0", "http_port: 2020", "http_port: "+port)
	p := newPod(t, imageWithPlugin(t, binary), onFreePorts.Replace(manifests), env...)
	p.start()
	return p
}

const etcdLine = `{"level":"warn","ts":"2026-03-30T17:58:06.900Z","caller":"wal/wal.go:805","msg":"slow fdatasync","took":"1.2s","expected-duration":"1s"}`

// auditRecord has a body of some size, as with the level Request.
func auditRecord(id string, size int) string {
	return `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request","auditID":"` + id + `","stage":"ResponseComplete",` +
		`"requestURI":"/api/v1/namespaces/a/secrets","verb":"create","responseStatus":{"code":201},"requestObject":{"data":{"k":"` + strings.Repeat("body", size/4) +
		`"}},"requestReceivedTimestamp":"2026-03-30T17:58:06.100000Z","stageTimestamp":"2026-03-30T17:58:06.200000Z"}`
}

func TestLokiOverlayShipsTheControlPlanesLogs(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		store := &testloki.Loki{MultiTenant: true}
		target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			testlog.Expect(t, "credentials", user+" "+password, "me p#ss: word")
			store.ServeHTTP(w, r)
		}))
		defer target.Close()
		p := startOverlay(t, binary, "loki", "KLOGTRACE_URL="+target.URL, "HTTP_USER=me", "HTTP_PASSWD=p#ss: word")
		p.addLog("kube-proxy", []string{header + "not ours"})
		p.addLog("kube-scheduler", []string{header + "ours"})
		p.addLog("kube-controller-manager", []string{header + "ours"})
		p.addLog("kube-apiserver", clusterB)
		p.addLog("etcd", []string{etcdLine})
		audit := []string{auditRecord("short", 4), auditRecord("long", 5_000_000), auditRecord("past-the-buffer", 9_000_000), auditRecord("last", 4)}
		testlog.AppendFile(t, p.node+"/var/log/kubernetes/audit/audit.log", testlog.Join(audit))
		p.Await("193 entries, 3 lines of the others and 3 audit records", func() bool { return len(testlog.Entries(testlog.Events(t, store.Lines()))) >= 199 })
		events := testlog.Entries(testlog.Events(t, store.Lines()))
		testlog.ExpectContains(t, p.check(daemonSetConfig), "no faults, no warnings")
		p.stop()

		testlog.Expect(t, "whole entries of the API server", len(testlog.Where(testlog.Where(events, "server", "kube-apiserver-cp1"), "problem", "")), 196)
		for server, want := range map[string]int{"etcd-cp1": 1, "kube-scheduler-cp1": 1, "kube-controller-manager-cp1": 1, "kube-proxy-cp1": 0} {
			testlog.Expect(t, "entries of "+server, len(testlog.Where(events, "server", server)), want)
		}
		ids := strings.Fields(testlog.Column(testlog.Where(events, "kind", "audit"), "request.audit_id"))
		testlog.Expect(t, "audit records", strings.Join(slices.Sorted(slices.Values(ids)), " "), "last long short")
		testlog.ExpectLacks(t, store.Lines(), "bodybody")
		testlog.Expect(t, "node", store.Entries()[0].Labels["node"], "cp1")
		testlog.ExpectLacks(t, p.Log(), "[error]")
	})
}

func TestNodesThatShareARedactKeyAgreeOnStandIns(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		messageWith := func(key string) string {
			store := &testloki.Loki{MultiTenant: true}
			target := httptest.NewServer(store)
			defer target.Close()
			p := startOverlay(t, binary, "loki", "KLOGTRACE_URL="+target.URL, "REDACT=ips", "REDACT_KEY="+key)
			p.addLog("kube-apiserver", []string{header + "from 10.1.2.3"})
			p.Await("the line", func() bool { return len(store.Entries()) > 0 })
			p.stop()
			return testlog.Column(testlog.Events(t, store.Lines()), "message")
		}
		first := messageWith("ours")
		testlog.Expect(t, "on another node", messageWith("ours"), first)
		if without := messageWith(""); without == first {
			t.Errorf("%q is the same without the key", first)
		}
	})
}

func TestTheDaemonSetNotifiesByItsRulesWhileTheStoreIsDown(t *testing.T) {
	manifests := strings.Replace(render(t, "loki"), "# signatures:", "signatures: [{cause: vault_sidecar, match: ACME-4711}]", 1)
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		told := new(recorder)
		receiver := httptest.NewServer(told)
		defer receiver.Close()
		p := startManifests(t, binary, manifests, "KLOGTRACE_URL=http://"+testlog.FreeAddress(t), "ATTRIBUTES=cluster=prod", "AUDIT_KEEP=slow,failed",
			"ALERTMANAGER_URL="+receiver.URL, "NOTIFY_URL="+receiver.URL)
		line := time.Now().UTC().Format("E0102 15:04:05.000000") + "       1 vault.go:1] ACME-4711\n"
		testlog.AppendFile(t, p.node+"/var/log/containers/kube-scheduler-cp1_kube-system_kube-scheduler-ab.log", line)
		p.Await("an alert and a post", func() bool { return told.count("KlogtraceIncident") > 0 && told.count(`"text":`) > 0 })
		testlog.ExpectContains(t, told.text(), `"cause":"vault_sidecar","cluster":"prod","node":"cp1"`, "DEGRADED in prod: vault_sidecar, on kube-scheduler-cp1.")
	})
}

func TestLokiOverlayNamesATenant(t *testing.T) {
	store := loki.Start(t, "-auth.enabled=true")
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		before := store.Metric("loki_distributor_lines_received_total")
		p := startOverlay(t, binary, "loki", "KLOGTRACE_URL="+store.URL)
		line := time.Now().UTC().Format("I0102 15:04:05.000000") + "       1 a.go:1] now\n"
		testlog.AppendFile(t, p.node+"/var/log/containers/kube-apiserver-cp1_kube-system_kube-apiserver-ab.log", line)
		p.Await("the line", func() bool { return store.Metric("loki_distributor_lines_received_total") > before })
		p.check(daemonSetConfig)
		p.env = append(p.env, "TENANT_ID=")
		refusal, err := p.command("/klogtrace/bin/klogtrace", "check", "--send", daemonSetConfig).Output()
		testlog.ExpectError(t, "check without a tenant", err, "exit status 1")
		testlog.ExpectContains(t, string(refusal), "401", "tenant_id")
	})
}

func TestProbesPassOverIPv4AndIPv6(t *testing.T) {
	manifests := render(t, "loki")
	bubblewrap(t) // while there is a network to install from
	withOnlyLoopback(t, func() {
		fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
			for _, podIP := range []string{"127.0.0.1", "::1"} {
				p := newPod(t, imageWithPlugin(t, binary), manifests, "POD_IP="+podIP, "KLOGTRACE_URL=http://127.0.0.1:1")
				p.start()
				p.at(podIP, "2020").awaitAnswer(p.Liveness.Get.Path)
				p.at(podIP, "2021").awaitAnswer(p.Readiness.Get.Path)
				p.stop()
			}
		})
	})
}

func testElasticsearchOverlay(t *testing.T, s openSearch) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		s := s.in(t)
		s.call("DELETE", "/klogtrace?ignore_unavailable=true", "")
		p := startOverlay(t, binary, "elasticsearch", "KLOGTRACE_URL="+s.url)
		p.addLog("kube-apiserver", clusterB)
		p.Await("193 entries", func() bool { return s.count("klogtrace") >= 193 })
		p.stop()
		testlog.Expect(t, "whole events of cp1", len(testlog.Where(testlog.Where(s.events("klogtrace"), "kubernetes.host", "cp1"), "problem", "")), 197)
		testlog.ExpectContains(t, p.check(daemonSetConfig), "no faults, no warnings")
	})
}
