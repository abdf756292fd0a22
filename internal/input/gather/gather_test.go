package gather

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// These tests have scripts in place of kubectl and journalctl. test/integration has the real kubectl.

var options = Options{Timeout: time.Minute, Say: func(string) {}, Progress: func(int, int) {}}

// onlyProgram makes a script the only program on PATH.
func onlyProgram(t *testing.T, name, script string) {
	dir := t.TempDir()
	testlog.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700))
	t.Setenv("PATH", dir)
}

// contents returns "name=text" for each log.
func contents(t *testing.T, logs *Logs) string {
	var all []string
	for _, f := range logs.Files {
		content, err := f.Preview(t.Context())
		testlog.Must(t, err)
		text, err := io.ReadAll(content)
		testlog.Must(t, err)
		content.Close()
		all = append(all, f.Name+"="+strings.TrimSpace(string(text)))
	}
	return strings.Join(all, " ")
}

func rootOf(files ...string) fstest.MapFS {
	root := make(fstest.MapFS)
	for i := 0; i < len(files); i += 2 {
		root[files[i]] = &fstest.MapFile{Data: []byte(files[i+1]), ModTime: time.Now()}
	}
	return root
}

const manifest = `
spec:
  containers:
  - name: kube-apiserver
    command: [kube-apiserver, --audit-log-path=/audit/api.log]
    volumeMounts: [{name: certs, mountPath: /a}, {name: audit, mountPath: /audit/}]
  volumes: [{name: certs, hostPath: {path: /etc/ssl}}, {name: audit, hostPath: {path: /srv/audit}}]
`

func TestANodesLogsAreFound(t *testing.T) {
	onlyProgram(t, "journalctl", `echo "$1"`)
	recently := time.Now().UTC().Add(-time.Minute).Format("2006-01-02T15-04-05.000")
	const pod = "var/log/pods/kube-system_kube-apiserver-cp-1_0f/kube-apiserver/"
	for want, root := range map[string]fstest.MapFS{
		"cp-1/audit-" + recently + ".log=rotated cp-1/audit.log=audit cp-1/etcd.log=etcd cp-1/kube-apiserver.log=d cp-1/kube-apiserver.log.1=c " +
			"cp-1/kube-apiserver.log.2=b cp-1/kube-apiserver.log.3=a cp-1/kubelet.log=--unit=kubelet": rootOf(
			"etc/kubernetes/manifests/kube-apiserver.yaml", manifest,
			pod+"9.log", "a", pod+"10.log.20261225-211400.gz", "b", pod+"10.log.20261225-212000", "c", pod+"10.log", "d", pod+"10.log.20261225-212000.tmp", "no",
			"var/log/pods/kube-system_etcd-cp-1_1f/etcd/0.log", "etcd", "var/log/pods/shop_etcd-0_2f/etcd/0.log", "no",
			"srv/audit/api.log", "audit", "srv/audit/api-"+recently+".log", "rotated", "srv/audit/api-2020-01-01T00-00-00.000.log", "no"),
		"cp-1/audit.log=audit cp-1/kube-apiserver.log=a cp-1/kubelet.log=kubelet cp-1/rke2-server.log=--unit=rke2-server": rootOf(
			"var/lib/rancher/rke2/agent/pod-manifests/kube-apiserver.yaml", manifest, pod+"0.log", "a",
			"var/lib/rancher/rke2/agent/logs/kubelet.log", "kubelet", "srv/audit/api.log", "audit"),
		"host/audit.log=audit host/k3s.log=--unit=k3s": rootOf("var/lib/rancher/k3s/server/logs/audit.log", "audit",
			"etc/rancher/k3s/config.yaml", "kube-apiserver-arg:\n# - audit-log-path=/old\n- 'audit-log-path=/var/lib/rancher/k3s/server/logs/audit.log'"),
		"host/k3s.log=k3s": rootOf("var/lib/rancher/k3s/server/token", "", "var/log/k3s.log", "k3s"),
	} {
		logs := FromNode(t.Context(), options, root, "host")
		testlog.Expect(t, "logs", contents(t, logs), want)
		testlog.Expect(t, "missing", fmt.Sprint(logs.Missing), "[]")
	}
}

// withoutRights refuses what is below a folder.
type withoutRights struct {
	root   fs.FS
	folder string
}

func (w withoutRights) Open(name string) (fs.File, error) {
	if strings.HasPrefix(name, w.folder) {
		return nil, fs.ErrPermission
	}
	return w.root.Open(name)
}

func TestANodeSaysWhatItLacks(t *testing.T) {
	onlyProgram(t, "journalctl", `echo "$1"`)
	worker := FromNode(t.Context(), options, rootOf("etc/kubernetes/manifests/.keep", "", "var/log/pods/shop_db_0f/db/0.log", "x"), "host")
	testlog.Expect(t, "failed", worker.Failed, 1)
	testlog.ExpectContains(t, fmt.Sprint(worker.Missing), "host has no log of a control plane")

	refused := FromNode(t.Context(), options, withoutRights{rootOf("etc/kubernetes/manifests/kube-apiserver.yaml", manifest), "var/log/pods"}, "host")
	testlog.ExpectContains(t, fmt.Sprint(refused.Missing), "/var/log/pods cannot be read by this user; run this with sudo", "audit log is not at /srv/audit/api.log")
}

func TestAManagedClusterGetsItsCloudsCommand(t *testing.T) {
	for _, c := range []struct{ name, server, version, want string }{
		{"arn:aws:eks:eu-west-1:111122223333:cluster/prod", "", "", "aws logs tail /aws/eks/prod/cluster --region eu-west-1"},
		{"prod.eu-west-1.eksctl.io", "", "", "aws logs tail /aws/eks/prod/cluster --region eu-west-1"},
		{"a", "", "v1.33.1-eks-0f", "aws logs tail /aws/eks/NAME/cluster"},
		{"gke_shop-1_europe-west3_prod", "", "", "cluster_name=prod AND resource.type=(k8s_control_plane_component OR k8s_cluster)\" --project shop-1"},
		{"prod", "https://a.hcp.westeurope.azmk8s.io:443", "", "endswith '/prod'"},
		{"default", "", "v1.33.1+k3s1", "k3s runs it all in one process"},
		{"a", "", "v1.33.1", "If a provider runs the control plane"},
	} {
		onlyProgram(t, "kubectl", fmt.Sprintf(`echo '{"current-context":"c","clusters":[{"name":%q,"cluster":{"server":%q}}],"serverVersion":{"gitVersion":%q}}'`, c.name, c.server, c.version))
		logs, err := FromClusters(t.Context(), options, os.DevNull, nil)
		testlog.Must(t, err)
		testlog.Expect(t, "failed", logs.Failed, 1)
		testlog.ExpectContains(t, fmt.Sprint(logs.Missing), "c: no pod runs the API server", c.want)
	}
}

func TestWithoutKubectl(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := FromClusters(t.Context(), options, os.DevNull, nil)
	testlog.ExpectContains(t, fmt.Sprint(err), "needs kubectl")
}

type printer struct {
	encoder event.Encoder
	lines   []byte
}

func (p *printer) Consume(ev *event.Event) { p.lines = p.encoder.Append(p.lines, ev) }
func (p *printer) Sync(bool) error         { return nil }

func read(t *testing.T, request input.Request, options ...string) (events string, gaps []string) {
	cfg, err := config.Load(testlog.Lookup(options...))
	testlog.Must(t, err)
	var p printer
	request.Say = func(string) {}
	result, err := input.Read(t.Context(), &cfg.Pipeline, request, &p)
	testlog.Must(t, err)
	return string(p.lines), result.Gaps
}

func TestASavedArchiveGivesTheSameEventsAndNoBodies(t *testing.T) {
	withBodies := testlog.AuditWithBodies(40_000)
	logs := &Logs{opts: options}
	for name, text := range map[string]string{
		"cp-1/kube-apiserver.log": testlog.Join(testlog.Wrap(testlog.Lines(testlog.ClusterB), testlog.Forms["cri"])),
		"cp-1/audit.log":          withBodies + "\n",
		"cp-2/kube-apiserver.log": "2026-12-25T07:00:01Z stdout P " + withBodies[:16384] + "\n2026-12-25T07:00:01Z stdout F " + withBodies[16384:] + "\n",
	} {
		logs.fetch("arn:aws:eks/prod", name, func(out io.Writer) error {
			_, err := io.WriteString(out, text)
			return err
		})
	}
	logs.miss("cp-3 is down")
	logs.sort()
	want, _ := read(t, input.Request{Gathered: logs.Files})
	testlog.ExpectContains(t, want, `"cluster":"arn:aws:eks/prod"`)
	for _, name := range []string{"a.tar.gz", "a.zip"} {
		path := filepath.Join(t.TempDir(), name)
		testlog.Must(t, logs.Save(t.Context(), path, strings.Clone))
		got, gaps := read(t, input.Request{Files: []string{path}})
		testlog.ExpectSame(t, testlog.Events(t, got), testlog.Events(t, want), "id", "tag", "stream", "prefix")
		testlog.ExpectContains(t, fmt.Sprint(gaps), "cp-3 is down")
		if raw, _ := read(t, input.Request{Files: []string{path}}, "keep_raw", "on"); strings.Contains(raw, testlog.Secret) {
			t.Errorf("%s holds %s, which is from a body", name, testlog.Secret)
		}
	}
}
