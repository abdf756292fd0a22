//go:build integration

package integration

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// nodeAddress is given to loopback inside the test's own network namespace, as the API server proxies to no node at 127.0.0.1.
const nodeAddress = "192.0.2.10"

func addNodeAddress(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	testlog.Must(t, err)
	request, err := unix.NewIfreq("lo:1")
	testlog.Must(t, err)
	testlog.Must(t, request.SetInet4Addr(net.ParseIP(nodeAddress).To4()))
	testlog.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request))
	testlog.Must(t, unix.Close(socket))
}

// recordedFiles returns a recording by the names that its logs get when they are gathered.
func recordedFiles() map[string]string {
	read := func(name string) string { return testlog.Read("logs/incidents/v1.33-v2/" + name + ".log.gz") }
	halves := func(log, startOfEntry string) (older, newer string) {
		at := len(log)/2 + strings.Index(log[len(log)/2:], "\n"+startOfEntry) + 1
		return log[:at], log[at:]
	}
	files := map[string]string{"cp-1/etcd.log": read("etcd1"), "cp-2/etcd.log": read("etcd2"), "cp-3/etcd.log": read("etcd3")}
	files["cp-1/kube-apiserver.log.1"], files["cp-1/kube-apiserver.log"] = halves(read("apiserver"), "I")
	files[rotatedAudit], files["cp-1/audit.log"] = halves(read("audit"), "{")
	return files
}

const rotatedAudit = "cp-1/audit-2099-01-01T00-00-00.000.log"

var ownTime = regexp.MustCompile(`^[IWEF](\d\d)(\d\d) ([\d:.]+)|2026-(\d\d)-(\d\d)[T ]([\d:.]+)`)

// withTimestamps gives each line the time that a container runtime would have.
func withTimestamps(log string) string {
	var stamped strings.Builder
	stamp := "2026-12-26T10:39:00Z "
	for line := range strings.Lines(log) {
		if found := ownTime.FindStringSubmatch(line); found != nil && !strings.HasPrefix(line, "Trace[") {
			stamp = fmt.Sprintf("2026-%s-%sT%sZ ", found[1]+found[4], found[2]+found[5], found[3]+found[6])
		}
		stamped.WriteString(stamp + line)
	}
	return stamped.String()
}

// addNode starts a stand-in for a kubelet, which serves containers' logs and /var/log as a real one does.
func (c *cluster) addNode(name string, files map[string]string) *httptest.Server {
	varLog := make(fstest.MapFS)
	for file, content := range files {
		if rest, ok := strings.CutPrefix(file, name+"/audit"); ok {
			varLog["kubernetes/audit"+rest] = &fstest.MapFile{Data: []byte(content)}
		}
	}
	mux := http.NewServeMux()
	mux.Handle("GET /logs/", http.StripPrefix("/logs/", http.FileServerFS(varLog)))
	mux.HandleFunc("GET /containerLogs/kube-system/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		file := name + "/" + r.PathValue("container") + ".log"
		if r.FormValue("previous") == "true" {
			file += ".1"
		}
		if r.FormValue("timestamps") != "true" || files[file] == "" {
			http.Error(w, "no such log", http.StatusBadRequest)
			return
		}
		_, _ = fmt.Fprint(w, withTimestamps(files[file]))
	})
	kubelet := httptest.NewUnstartedServer(mux)
	listener, err := net.Listen("tcp", nodeAddress+":0")
	testlog.Must(c.t, err)
	kubelet.Listener = listener
	kubelet.StartTLS()
	c.t.Cleanup(kubelet.Close)
	c.kubectl(fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":%q},"status":{"addresses":[{"type":"InternalIP","address":%q}],
		"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`, name, nodeAddress, listener.Addr().(*net.TCPAddr).Port), "create", "-f", "-")
	return kubelet
}

func (c *cluster) addPod(program, node string) {
	c.kubectl(fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"%[1]s-%[2]s","namespace":"kube-system","labels":{"component":%[1]q}},
		"spec":{"nodeName":%[2]q,"volumes":[{"name":"audit","hostPath":{"path":"/var/log/kubernetes"}}],"containers":[{"name":"sidecar","image":"a"},
		{"name":%[1]q,"image":"a","command":[%[1]q,"--audit-log-path=/audit/audit.log"],"volumeMounts":[{"name":"audit","mountPath":"/audit"}]}]}}`,
		program, node), "create", "-f", "-")
}

// kubeconfig has a context for each user, and "proxied", whose server's URL has a path as Rancher's do.
func (c *cluster) kubeconfig() string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: "127.0.0.1:6443"})
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.certificate.Pool}}
	front := httptest.NewUnstartedServer(http.StripPrefix("/k8s/clusters/c-1", proxy))
	front.TLS = c.certificate.Server()
	front.StartTLS()
	c.t.Cleanup(front.Close)
	return testlog.WriteFile(c.t, "kubeconfig", fmt.Sprintf(`
current-context: prod
clusters:
- {name: direct, cluster: {server: "https://127.0.0.1:6443", certificate-authority: %[1]q}}
- {name: proxied, cluster: {server: "%[2]s/k8s/clusters/c-1", certificate-authority: %[1]q}}
users:
- {name: admin, user: {token: test}}
- {name: reader, user: {token: reader}}
- {name: tenant, user: {token: tenant}}
- {name: expired, user: {token: expired}}
contexts:
- {name: prod, context: {cluster: direct, user: admin}}
- {name: proxied, context: {cluster: proxied, user: admin}}
- {name: reader, context: {cluster: direct, user: reader}}
- {name: tenant, context: {cluster: direct, user: tenant}}
- {name: expired, context: {cluster: direct, user: expired}}
`, c.certificate.CertFile, front.URL))
}

func TestReportFromCluster(t *testing.T) {
	kubectl := kubernetesTool(t, "kubectl") // it may have to be installed, for which the namespace has no network
	withOnlyLoopback(t, func() {
		addNodeAddress(t)
		policy, ownAudit := testlog.WriteFile(t, "policy", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]"), filepath.Join(t.TempDir(), "audit.log")
		c := startCluster(t, "--disable-admission-plugins=ServiceAccount", "--audit-policy-file", policy, "--audit-log-path", ownAudit,
			"--token-auth-file", testlog.WriteFile(t, "tokens.csv", "test,admin,1,system:masters\nreader,reader,2\ntenant,tenant,3\n"))
		env, kubeconfig := []string{"PATH=" + filepath.Dir(kubectl), "HOME=" + t.TempDir()}, c.kubeconfig()
		run := func(command string, wantCode int, args ...string) (stdout, stderr string) {
			t.Helper()
			stdout, stderr, code := runCommand(t, env, append([]string{command, "--from", "cluster", "--kubeconfig", kubeconfig}, args...)...)
			t.Logf("%s %s said:\n%s", command, args, stderr)
			testlog.Expect(t, fmt.Sprint("exit code of ", args), code, wantCode)
			return stdout, stderr
		}
		fails := func(want string, args ...string) {
			t.Helper()
			_, stderr := run("report", 1, args...)
			testlog.ExpectContains(t, stderr, want)
		}
		fails("prod: no pod runs the API server")

		files, dir := recordedFiles(), t.TempDir()
		for name, content := range files {
			testlog.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			testlog.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		var lastKubelet *httptest.Server
		for _, node := range []string{"cp-1", "cp-2", "cp-3"} {
			lastKubelet = c.addNode(node, files)
			c.addPod("etcd", node)
		}
		c.addPod("kube-apiserver", "cp-1")
		c.kubectl("", "patch", "pod", "-n", "kube-system", "kube-apiserver-cp-1", "--subresource=status", "--type=merge", "-p",
			`{"status":{"containerStatuses":[{"name":"kube-apiserver","restartCount":1,"lastState":{"terminated":{"exitCode":1,"finishedAt":"2026-12-26T10:41:00Z"}}}]}}`)
		c.kubectl("", "create", "role", "-n", "kube-system", "reader", "--verb=get,list", "--resource=pods,pods/log")
		c.kubectl("", "create", "rolebinding", "-n", "kube-system", "reader", "--role=reader", "--user=reader")

		saved, want := filepath.Join(t.TempDir(), "saved.tar.gz"), reportOnFiles(t, "prod="+dir)
		stdout, _ := run("report", 0, "--json", "--fail-on", "unreadable", "--save", saved)
		findingsOf(t, []byte(stdout)).expect(t, want)
		reportOnFiles(t, saved).expect(t, want)

		stdout, _ = run("parse", 0, "--context", "prod,proxied")
		for _, name := range []string{"prod", "proxied"} {
			testlog.Expect(t, "entries of "+name, len(testlog.Where(testlog.Entries(testlog.Events(t, stdout)), "attributes.cluster", name)), want.entries)
		}

		stdout, _ = run("report", 3, "--context", "reader", "--fail-on", "unreadable")
		testlog.ExpectContains(t, stdout, "nodes/proxy")
		for line := range strings.Lines(testlog.ReadFile(t, ownAudit)) {
			if record := testlog.Events(t, line)[0]; record.Get("user.username") == "reader" && record.Get("verb") != "get" && record.Get("verb") != "list" {
				t.Errorf("it did more than read: %s", line)
			}
		}
		fails("this user needs get and list on pods", "--context", "tenant")
		fails("sign in again", "--context", "expired")
		fails("kubectl config get-contexts", "--context", "typo")

		lastKubelet.Close()
		_, stderr := run("report", 0)
		testlog.ExpectContains(t, stderr, "prod/cp-3/etcd.log could not be fetched", "cannot reach that kubelet")

		c.apiServer.Signal(unix.SIGSTOP)
		fails("the API server does not answer", "--timeout", "3s")
		c.apiServer.Kill()
		fails("--from node")
	})
}
