//go:build integration

package integration

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/process"
)

// An object is as much of a DaemonSet, ConfigMap, Secret or List as it takes to run a pod.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Items    []object
	Spec     struct {
		Template struct{ Spec podSpec }
	}
}

type podSpec struct {
	Containers []container
	Volumes    []struct {
		Name      string
		HostPath  struct{ Path string } `yaml:"hostPath"`
		ConfigMap struct{ Name string } `yaml:"configMap"`
		Secret    struct {
			Name string `yaml:"secretName"`
		}
	}
}

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	EnvFrom []struct {
		ConfigMap struct{ Name string } `yaml:"configMapRef"`
	} `yaml:"envFrom"`
	Mounts []struct {
		Name     string
		Path     string `yaml:"mountPath"`
		ReadOnly bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

// readManifests returns the pod of the DaemonSet, and the data of each ConfigMap and Secret.
func readManifests(t *testing.T, manifests string) (spec podSpec, data map[string]map[string]string) {
	data = make(map[string]map[string]string)
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		var document object
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return spec, data
		}
		testlog.Must(t, err)
		for _, o := range append(document.Items, document) {
			switch data[o.Metadata.Name+"/"+o.Kind] = o.Data; o.Kind {
			case "DaemonSet":
				spec = o.Spec.Template.Spec
			case "Secret":
				for key, encoded := range o.Data {
					value, err := base64.StdEncoding.DecodeString(encoded)
					testlog.Must(t, err)
					o.Data[key] = string(value)
				}
			}
		}
	}
}

// An image is an entrypoint and files, by their path in the container. It also has this machine's libraries.
type image struct {
	entrypoint string
	files      map[string]string
}

// imageWithPlugin stands for the target "plugin" of the Dockerfile.
func imageWithPlugin(t *testing.T, binary fluentbit.Binary) image {
	return image{"/fluent-bit/bin/fluent-bit", map[string]string{
		"/fluent-bit/bin/fluent-bit":   string(binary),
		"/fluent-bit/etc/parsers.conf": testlog.WriteFile(t, "parsers.conf", "[PARSER]\n    Name json\n    Format json\n"),
		"/klogtrace/bin":               testlog.Root("bin"),
	}}
}

// A pod runs the first container of a DaemonSet as a kubelet would, but in
// bubblewrap and on the test's network. It can write only to its volumes.
type pod struct {
	fluentbit.Agent
	container
	t       *testing.T
	node    string   // the directory that stands for the node's root
	sandbox []string // bubblewrap with its arguments
	env     []string
	pidFile string
}

func bubblewrap(t *testing.T) string {
	return filepath.Join(installed(t, "bubblewrap", "bin/bwrap", fromCondaForge(t, "bubblewrap")), "bin", "bwrap")
}

// newSandbox returns a pod that has only the files that some arguments of bubblewrap give it.
func newSandbox(t *testing.T, files ...string) *pod {
	sandbox := slices.Concat([]string{bubblewrap(t), "--unshare-user", "--unshare-pid", "--as-pid-1", "--die-with-parent"}, files, []string{"--dev", "/dev", "--proc", "/proc"})
	return &pod{t: t, node: t.TempDir(), sandbox: sandbox, pidFile: filepath.Join(t.TempDir(), "pid")}
}

// newPod prepares a pod on a node called cp1. Variables given here override those of the manifests.
func newPod(t *testing.T, img image, manifests string, env ...string) *pod {
	spec, data := readManifests(t, manifests)
	p := newSandbox(t)
	p.container = spec.Containers[0]
	if p.Command == nil {
		p.Command = []string{img.entrypoint}
	}
	for _, path := range []string{"/usr", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/hosts"} {
		p.sandbox = append(p.sandbox, "--ro-bind-try", path, path)
	}
	for path, source := range img.files {
		p.sandbox = append(p.sandbox, "--ro-bind", source, path)
	}
	p.mountVolumes(spec, data)
	p.sandbox = append(p.sandbox, "--remount-ro", "/")

	for _, source := range p.EnvFrom {
		for name, value := range data[source.ConfigMap.Name+"/ConfigMap"] {
			p.env = append(p.env, name+"="+value)
		}
	}
	fields := map[string]string{"spec.nodeName": "cp1", "status.podIP": "127.0.0.1", "status.hostIP": "127.0.0.1"}
	for _, variable := range p.Env {
		p.env = append(p.env, variable.Name+"="+variable.Value+fields[variable.From.Field.Path])
	}
	p.env = append(p.env, env...)
	return p
}

func (p *pod) mountVolumes(spec podSpec, data map[string]map[string]string) {
	sources := make(map[string]string)
	for _, volume := range spec.Volumes {
		dir := filepath.Join(p.node, volume.HostPath.Path)
		if volume.HostPath.Path == "" {
			dir = p.t.TempDir()
		}
		testlog.Must(p.t, os.MkdirAll(dir, 0o755))
		for _, object := range []string{volume.ConfigMap.Name + "/ConfigMap", volume.Secret.Name + "/Secret"} {
			for name, content := range data[object] {
				testlog.AppendFile(p.t, filepath.Join(dir, name), content)
			}
		}
		sources[volume.Name] = dir
	}
	for _, mount := range p.Mounts {
		bind := "--bind"
		if mount.ReadOnly {
			bind = "--ro-bind"
		}
		p.sandbox = append(p.sandbox, bind, sources[mount.Name], mount.Path)
	}
}

// command runs a program in the pod, as kubectl exec does.
func (p *pod) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.sandbox[0], slices.Concat(p.sandbox[1:], args)...)
	cmd.Env = append([]string{}, p.env...) // nil would pass on the test's own
	return cmd
}

func (p *pod) start() {
	info, err := os.Create(p.pidFile)
	testlog.Must(p.t, err)
	cmd := p.command(slices.Concat([]string{"--info-fd", "3"}, p.Command, p.Args)...)
	cmd.ExtraFiles = []*os.File{info}
	p.Agent = fluentbit.Agent{Process: process.Start(p.t, cmd)}
	testlog.Must(p.t, info.Close())
	p.Await("the start", func() bool { return p.Starts() > 0 })
}

// firstProcess returns the id that the container's first process has outside.
func (p *pod) firstProcess() int {
	var info struct {
		PID int `json:"child-pid"`
	}
	testlog.Must(p.t, json.Unmarshal([]byte(testlog.ReadFile(p.t, p.pidFile)), &info))
	if info.PID <= 0 {
		p.t.Fatal("bubblewrap named no process")
	}
	return info.PID
}

// reload makes a hot reload. In the Operator's image, Fluent Bit is the child of the first process.
func (p *pod) reload() {
	pid, starts := p.firstProcess(), p.Starts()
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	testlog.Must(p.t, err)
	for _, list := range lists {
		if child, err := strconv.Atoi(strings.TrimSpace(testlog.ReadFile(p.t, list))); err == nil {
			pid = child
		}
	}
	testlog.Must(p.t, syscall.Kill(pid, syscall.SIGHUP))
	p.Await("the reload", func() bool { return p.Starts() > starts })
}

// stop ends the container, and expects it to succeed.
func (p *pod) stop() {
	testlog.Must(p.t, syscall.Kill(p.firstProcess(), syscall.SIGTERM))
	testlog.Expect(p.t, "exit code", p.ExitCode(), 0)
}

// at returns the pod's HTTP server at an address.
func (p *pod) at(host, port string) server {
	return server{p.Process, p.t, "http://" + net.JoinHostPort(host, port)}
}

// addLog adds to the log of a container in kube-system, laid out as the kubelet does it.
func (p *pod) addLog(container string, lines []string) {
	file := fmt.Sprintf("/var/log/pods/kube-system_%s-cp1_0b6f/%[1]s/0.log", container)
	link := fmt.Sprintf("%s/var/log/containers/%s-cp1_kube-system_%[2]s-%s.log", p.node, container, strings.Repeat("ab", 32))
	testlog.AppendFile(p.t, p.node+file, testlog.Join(testlog.Wrap(lines, testlog.Forms["cri"])))
	testlog.Must(p.t, os.MkdirAll(filepath.Dir(link), 0o755))
	if err := os.Symlink(file, link); !errors.Is(err, os.ErrExist) {
		testlog.Must(p.t, err)
	}
}

// check runs klogtrace check --send in the pod, which has to pass, and returns what it says.
func (p *pod) check(config string) string {
	findings := process.Output(p.t, p.command("/klogtrace/bin/klogtrace", "check", "--send", config))
	testlog.ExpectContains(p.t, findings, "accepted a test event")
	return findings
}
