//go:build integration

package integration

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// A cluster is a real etcd and kube-apiserver, on their usual ports of a namespace with only loopback.
type cluster struct {
	t               *testing.T
	etcd, apiServer *process.Process
	certificate     *testlog.Certificate
}

// startCluster gives the API server more flags, which override its usual ones.
func startCluster(t *testing.T, flags ...string) *cluster {
	return startClusterOf(t, kubernetesTool(t, "kube-apiserver"), flags...)
}

func startClusterOf(t *testing.T, apiServer string, flags ...string) *cluster {
	c := &cluster{t: t, certificate: testlog.NewCertificate(t)}
	c.etcd = process.Start(t, exec.Command(kubernetesTool(t, "etcd"), "--data-dir", t.TempDir()))
	c.apiServer = process.Start(t, exec.Command(apiServer, append([]string{"-v=2",
		"--etcd-servers=http://127.0.0.1:2379", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--tls-cert-file", c.certificate.CertFile, "--tls-private-key-file", c.certificate.KeyFile,
		"--service-account-key-file", c.certificate.KeyFile, "--service-account-signing-key-file", c.certificate.KeyFile,
		"--service-account-issuer=https://localhost", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file", testlog.WriteFile(t, "tokens.csv", "test,admin,1,system:masters\n"), "--authorization-mode=RBAC"}, flags...)...))
	c.apiServer.Await("readiness", func() bool { return c.command("", "get", "--raw", "/readyz").Run() == nil })
	return c
}

func (c *cluster) command(stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command(kubernetesTool(c.t, "kubectl"), append([]string{
		"--kubeconfig=/dev/null", "--cache-dir=", "--server=https://127.0.0.1:6443", "--token=test", "--certificate-authority", c.certificate.CertFile,
	}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

func (c *cluster) kubectl(stdin string, args ...string) string {
	c.t.Helper()
	return process.Output(c.t, c.command(stdin, args...))
}
