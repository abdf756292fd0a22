//go:build integration

package integration

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

func TestLiveAPIServer(t *testing.T) {
	kubernetesTool(t, "etcd") // while there is a network to install from
	withOnlyLoopback(t, func() {
		c := startCluster(t)
		c.createWhileEtcdIsPaused("paused-1", "paused-2", "paused-3")
		c.addSlowWebhook()
		c.apiServer.Await("the trace", func() bool { return strings.Contains(c.apiServer.Log(), "Call mutating webhook") })

		events := host.Send(t, strings.Split(c.apiServer.Log(), "\n"), 7)
		ours := testlog.Where(testlog.Where(events, "request.component", "kubectl"), "request.verb", "POST")
		ours = testlog.Where(ours, "request.resource", "configmaps")
		t.Log(testlog.Column(ours, "message"))
		// On a busy machine, other requests may be slow too.
		testlog.ExpectContains(t, testlog.Column(ours, "cause.class"), "etcd etcd etcd")
		last := ours[len(ours)-1]
		testlog.Expect(t, "the last cause", last.Get("cause.class")+" "+last.Get("webhook.name"), "webhook slow.example.com")
		testlog.Expect(t, "events with a problem", len(testlog.Where(events, "problem", "")), len(events))
		testlog.ExpectContains(t, testlog.Column(events, "stall.components"), "kubectl")
	})
}

var createConfigMap = []string{"create", "--raw", "/api/v1/namespaces/default/configmaps", "-f", "-"}

func configMap(name string) string { return fmt.Sprintf(`{"metadata":{"name":%q}}`, name) }

func (c *cluster) createWhileEtcdIsPaused(names ...string) {
	// The first write fills the caches of admission, which would otherwise wait for etcd.
	c.kubectl(configMap("first"), createConfigMap...)
	var commands []*exec.Cmd
	for _, name := range names {
		commands = append(commands, c.command(configMap(name), createConfigMap...))
	}
	c.whileEtcdIsPaused(commands...)
}

func (c *cluster) whileEtcdIsPaused(commands ...*exec.Cmd) {
	c.etcd.Signal(syscall.SIGSTOP)
	var clients []*process.Process
	for _, command := range commands {
		clients = append(clients, process.Start(c.t, command))
	}
	time.Sleep(4 * time.Second)
	c.etcd.Signal(syscall.SIGCONT)
	for _, client := range clients {
		testlog.Expect(c.t, "kubectl's exit code", client.ExitCode(), 0)
	}
}

// addSlowWebhook returns after the first request that the webhook has seen.
func (c *cluster) addSlowWebhook() {
	var called atomic.Bool
	webhook := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		_ = json.NewDecoder(r.Body).Decode(&review) // without the uid, the request fails
		called.Store(true)
		time.Sleep(2 * time.Second)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":true}}`, review.Request.UID)
	}))
	webhook.TLS = c.certificate.Server()
	webhook.StartTLS()
	c.t.Cleanup(webhook.Close)
	c.kubectl(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: slow}
webhooks:
  - name: slow.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: %q, caBundle: %s}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
`, webhook.URL, base64.StdEncoding.EncodeToString([]byte(testlog.ReadFile(c.t, c.certificate.CertFile)))), "create", "-f", "-")
	c.apiServer.Await("the webhook to take effect", func() bool {
		c.kubectl(`{"metadata":{"generateName":"probe-"}}`, createConfigMap...)
		return called.Load()
	})
}
