//go:build integration

package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/process"
)

// These tests follow "Add it to a running agent" in docs/install.md. Helm installs a
// release in a real API server and upgrades it, and then the pod that results is run.

// checkout returns a repository that the user has to supply, or skips the test.
func checkout(t *testing.T, variable, what string) string {
	if os.Getenv(variable) == "" {
		t.Skipf("set %s to %s", variable, what)
	}
	return os.Getenv(variable)
}

func helm(t *testing.T) string {
	return filepath.Join(installed(t, "helm-4", "bin/helm", fromCondaForge(t, "kubernetes-helm=4")), "bin", "helm")
}

// A release is one of a chart, with the values in testdata/releases.
type release struct {
	*cluster
	name, chart, kubeconfig string
	flags                   []string // for each install and upgrade
}

func withRelease(t *testing.T, name string, test func(r release), flags ...string) {
	charts := checkout(t, "FLUENT_CHARTS", "a clone of github.com/fluent/helm-charts")
	if fluentbit.All() == nil {
		t.Skip(fluentbit.Missing)
	}
	kubernetesTool(t, "etcd") // these three while there is a network to install from
	bubblewrap(t)
	helm(t)
	withOnlyLoopback(t, func() {
		r := release{cluster: startCluster(t), name: name, chart: filepath.Join(charts, "charts", name), flags: flags}
		r.kubeconfig = testlog.WriteFile(t, "kubeconfig", fmt.Sprintf(`
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:6443", certificate-authority: %q}}]
users: [{name: a, user: {token: test}}]
`, r.certificate.CertFile))
		r.helm("install", name, r.chart, "-f", r.ownValues())
		test(r)
	})
}

func (r release) ownValues() string { return filepath.Join("testdata", "releases", r.name+".yaml") }

func (r release) helm(args ...string) {
	cmd := exec.Command(helm(r.t), append(args, r.flags...)...)
	cmd.Env = []string{"HOME=" + r.t.TempDir(), "KUBECONFIG=" + r.kubeconfig}
	process.Output(r.t, cmd)
}

// ours returns a file of conf/helm with its url set.
func (r release) ours(name string) string {
	text := strings.ReplaceAll(testlog.ReadRoot("conf/helm/"+name), "loki-gateway.loki.svc", "127.0.0.1:3100")
	return testlog.WriteFile(r.t, name, text)
}

// upgrade adds our values to the release's own, which it first edits: each old text is followed by its new one.
func (r release) upgrade(edits ...string) {
	own := testlog.ReadFile(r.t, r.ownValues())
	for i := 0; i < len(edits); i += 2 {
		testlog.ExpectContains(r.t, own, edits[i])
	}
	edited := testlog.WriteFile(r.t, "values.yaml", strings.NewReplacer(edits...).Replace(own))
	r.helm("upgrade", r.name, r.chart, "-f", edited, "-f", r.ours(r.name+".yaml"))
}

// fromTheManual returns the end of the first line of docs/install.md that holds a text, from that text on.
func fromTheManual(t *testing.T, start string) string {
	found := regexp.MustCompile(regexp.QuoteMeta(start) + ".*").FindString(testlog.ReadRoot("docs/install.md"))
	testlog.ExpectContains(t, found, start)
	return found
}

func (r release) podTemplate() string {
	return r.kubectl("", "get", "daemonsets", "-o", "jsonpath={.items[*].spec.template.spec}")
}

func (r release) manifests() string {
	return r.kubectl("", "get", "daemonsets,configmaps,secrets", "-o", "yaml")
}

var theirImage = regexp.MustCompile(`"[^"]*/fluent-bit:3.2.10"`)

func withOurImage(podTemplate string) string {
	return theirImage.ReplaceAllString(podTemplate, `"registry.example.com/fluent-bit-klogtrace:1"`)
}

// expectOnlyOurImageAndToleration compares the pod with that of a chart that has no tolerations of its own.
func (r release) expectOnlyOurImageAndToleration(before string) {
	const toleration = `"tolerations":[{"operator":"Exists"}],`
	testlog.ExpectContains(r.t, r.podTemplate(), toleration)
	testlog.Expect(r.t, "the pod", strings.Replace(r.podTemplate(), toleration, "", 1), withOurImage(before))
}

func TestFluentBitChart(t *testing.T) {
	withRelease(t, "fluent-bit", func(r release) {
		before := r.podTemplate()
		r.upgrade("Skip_Long_Lines  On", "Skip_Long_Lines On\n        Refresh_Interval 5\n        Buffer_Max_Size 8M", "Match kube.*\n        Port  ${THEIR_PORT}",
			fromTheManual(t, "Match_Regex ^(?!")+"\n        Port ${THEIR_PORT}\n    "+fromTheManual(t, "@INCLUDE /fluent-bit/etc/conf/"))
		r.expectOnlyOurImageAndToleration(before)
		testlog.ExpectContains(t, r.manifests(), "-- theirs", "storage.path /buffer/chunks")
		fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
			expectEachLineOnce(newPod(t, imageWithPlugin(t, binary), r.manifests()), "/fluent-bit/etc/conf/fluent-bit.conf")
		})
	})
}

func TestCollectorChart(t *testing.T) {
	withRelease(t, "fluent-bit-collector", func(r release) {
		run := func() {
			fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
				expectEachLineOnce(newPod(t, imageWithPlugin(t, binary), r.manifests()), "/fluent-bit/etc/conf/fluent-bit.yaml")
			})
		}
		edits := []string{
			"[theirs.yaml]", "[theirs.yaml, klogtrace.yaml]", "match: \"*\"\n", fromTheManual(t, "match_regex: ^(?!") + "\n",
			"skip_long_lines: true", "skip_long_lines: true\n        refresh_interval: 5\n        buffer_max_size: 8M",
		}
		before := r.podTemplate()
		r.upgrade(edits...)
		r.expectOnlyOurImageAndToleration(before)
		testlog.ExpectContains(t, r.manifests(), "team platform")
		run()

		r.upgrade(append(edits, "storage: {enabled: true, hostPath: /var/lib/theirs}", "")...)
		run()
	})
}

func TestFluentOperator(t *testing.T) {
	testOperator(t, "classic", "fluent-bit.conf", func(output string) string { return output })
}

func TestFluentOperatorInYAML(t *testing.T) {
	testOperator(t, "yaml", "fluent-bit.yaml", func(output string) string {
		withColons := regexp.MustCompile(`(?m)^      \w+`).ReplaceAllString(output, "$0:")
		return strings.Replace(withColons, "config: |", "yamlConfig:", 1)
	})
}

// testOperator takes a configFileFormat, the file that it gives, and the manual's edit of our ClusterOutput for it.
func testOperator(t *testing.T, format, file string, edit func(output string) string) {
	operator := checkout(t, "FLUENT_OPERATOR", "a clone of github.com/fluent/fluent-operator, with fluent-manager and fluent-bit-watcher in its bin")
	withRelease(t, "fluent-operator", func(r release) {
		cmd := exec.Command(filepath.Join(operator, "bin", "fluent-manager"), "--disable-component-controllers=fluentd", "--health-probe-bind-address=0")
		cmd.Env = []string{"KUBECONFIG=" + r.kubeconfig, "NAMESPACE=default", "CONTAINER_LOG_PATH=/var/log/containers"}
		manager := process.Start(t, cmd)
		manager.Await("the DaemonSet", func() bool { return r.podTemplate() != "" })
		before := r.podTemplate()

		r.upgrade()
		manager.Await("our image", func() bool { return r.podTemplate() != before })
		r.kubectl(edit(testlog.ReadFile(t, r.ours("fluent-operator-output.yaml"))), "apply", "--validate=strict", "-f", "-")
		r.kubectl("", "patch", "clusteroutput", "loki", "--type=merge", "-p", "spec:\n  "+fromTheManual(t, "matchRegex: ^(?!"))
		manager.Await("our sections", func() bool {
			_, data := readManifests(t, r.manifests())
			config := data["fluent-bit-config/Secret"][file]
			return strings.Contains(config, "(?!") && strings.Contains(config, "state_dir")
		})
		const args = `"args":["-e","/klogtrace/bin/out_klogtrace.so"],`
		testlog.Expect(t, "the pod", strings.Replace(r.podTemplate(), args, "", 1), withOurImage(before))

		fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
			img := imageWithPlugin(t, binary)
			img.entrypoint = "/fluent-bit/bin/fluent-bit-watcher"
			img.files[img.entrypoint] = filepath.Join(operator, "bin", "fluent-bit-watcher")
			for _, name := range []string{file, "parsers.conf"} {
				img.files["/fluent-bit/etc/"+name] = filepath.Join(operator, "conf", name)
			}
			expectEachLineOnce(newPod(t, img, r.manifests()), "/fluent-bit/etc/"+file)
		})
	}, "--set=fluentbit.configFileFormat="+format)
}

// A recorder stands for the store that the user has already.
type recorder struct {
	mu     sync.Mutex
	bodies strings.Builder
}

func (r *recorder) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = io.Copy(&r.bodies, request.Body) // what is missing fails the test
}

func (r *recorder) text() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies.String()
}

func (r *recorder) count(text string) int { return strings.Count(r.text(), text) }

func serve(t *testing.T, address string, handler http.Handler) {
	listener, err := net.Listen("tcp", address)
	testlog.Must(t, err)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }() // it fails when it is closed
	t.Cleanup(func() { _ = server.Close() })
}

// expectEachLineOnce runs a pod through three reloads. The control plane's lines
// must reach only our store, and another pod's only theirs.
func expectEachLineOnce(p *pod, config string) {
	t, ours, theirs := p.t, &testloki.Loki{MultiTenant: true}, new(recorder)
	serve(t, "127.0.0.1:3100", ours)
	serve(t, "127.0.0.1:9880", theirs)
	p.addLog("kube-apiserver", clusterB)
	p.addLog("etcd", []string{etcdLine})
	p.addLog("kube-controller-manager", []string{header + "a controller's line"})
	p.addLog("kube-scheduler", []string{header + "a scheduler's line"})
	p.addLog("etcd-backup", []string{header + "another pod"})
	p.start()
	p.Await("the other pod's line", func() bool { return theirs.count("another pod") > 0 })
	p.Await("193 entries and 3 lines of the others", func() bool { return len(testlog.Entries(testlog.Events(t, ours.Lines()))) >= 196 })
	for range 3 {
		p.reload()
	}
	p.addLog("kube-apiserver", []string{header + "after the reloads"})
	p.Await("the last line", func() bool { return strings.Contains(ours.Lines(), "after the reloads") })
	p.stop()
	testlog.ExpectLacks(t, p.Log(), "could not retrieve chunk") // our files are not taken for chunks

	events := testlog.Where(testlog.Entries(testlog.Events(t, ours.Lines())), "problem", "")
	testlog.Expect(t, "whole entries", len(events), 197)
	testlog.Expect(t, "traces", len(testlog.Where(events, "kind", "trace")), 23)
	testlog.Expect(t, "entries of etcd", testlog.Column(testlog.Where(events, "server", "etcd-cp1"), "level"), "warning")
	testlog.Expect(t, "entries of the API server", len(testlog.Where(events, "server", "kube-apiserver-cp1")), 194)
	testlog.Expect(t, "our lines in their store", theirs.count("Trace[")+theirs.count("fdatasync")+theirs.count("after the reloads"), 0)
	findings := p.check(config)
	t.Log(findings)
	testlog.ExpectLacks(t, findings, "also ships", "no input")
}
