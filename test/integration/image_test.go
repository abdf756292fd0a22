//go:build integration

package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/process"
)

// A builder is buildah with a store of its own. It pulls nothing: the base images
// are stand-ins, made of this machine's files.
type builder struct {
	t     *testing.T
	store string
}

func (b builder) buildah(args ...string) string {
	b.t.Helper()
	cmd := exec.Command("buildah", append([]string{"--root", b.store + "/root", "--runroot", b.store + "/run", "--storage-driver", "vfs"}, args...)...)
	cmd.Env = append(os.Environ(), "BUILDAH_ISOLATION=chroot")
	return strings.TrimSpace(process.Output(b.t, cmd))
}

// standIn makes an image of what fill puts in its root, with the flags of buildah config.
func (b builder) standIn(name string, fill func(root string), config ...string) {
	container := b.buildah("from", "scratch")
	fill(b.buildah("mount", container))
	b.buildah(slices.Concat([]string{"config", "--env", "PATH=/goroot/bin:/usr/bin:/bin"}, config, []string{container})...)
	b.buildah("commit", "--rm", container, "localhost/"+name)
}

// copyProgram copies a program and the libraries that it needs.
func (b builder) copyProgram(root, source, path string) {
	libraries := process.Output(b.t, exec.Command("ldd", source))
	process.Output(b.t, exec.Command("install", "-D", source, root+path))
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(libraries, -1) {
		process.Output(b.t, exec.Command("install", "-D", library, root+library))
	}
}

// makeBases returns the arguments that build on them. The Go image gets its tools as volumes, as copies would be large.
func (b builder) makeBases(binary fluentbit.Binary) (args []string) {
	b.standIn("go", func(root string) {
		for _, dir := range []string{"bin", "lib", "lib64"} {
			testlog.Must(b.t, os.Symlink("usr/"+dir, filepath.Join(root, dir)))
		}
		testlog.Must(b.t, os.Mkdir(root+"/tmp", 0o777))
	}, "--env", "GOMODCACHE=/gomodcache", "--env", "GOCACHE=/gocache", "--env", "GOPROXY=off", "--env", "CC=gcc")
	b.standIn("busybox", func(root string) { b.copyProgram(root, need(b.t, "cp", "coreutils"), "/bin/cp") })
	b.standIn("fluent-bit", func(root string) {
		b.copyProgram(root, string(binary), "/fluent-bit/bin/fluent-bit")
		b.copyProgram(root, testlog.Root("bin", "out_klogtrace.so"), "/unused") // for those of glibc's libraries that only it needs
		testlog.Must(b.t, os.Remove(root+"/unused"))
	}, "--entrypoint", `["/fluent-bit/bin/fluent-bit"]`, "--cmd", "theirs")

	process.Output(b.t, exec.Command("go", "-C", testlog.Root(), "mod", "download"))
	dirs := strings.Split(process.Output(b.t, exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")), "\n")
	return []string{
		"--build-arg=GO_IMAGE=localhost/go", "--build-arg=BUSYBOX_IMAGE=localhost/busybox", "--build-arg=FLUENT_BIT_IMAGE=localhost/fluent-bit",
		"--volume=/usr:/usr:ro", "--volume=" + dirs[0] + ":/goroot:ro", "--volume=" + dirs[1] + ":/gomodcache", "--volume=" + dirs[2] + ":/gocache",
	}
}

// pod prepares a built image to run with its own entrypoint, command, directory and variables, and one volume.
func (b builder) pod(name, volume string) (p *pod, root string) {
	var inspected struct {
		OCIv1 struct {
			Config struct {
				Entrypoint, Cmd, Env []string
				WorkingDir           string
			}
		}
	}
	testlog.Must(b.t, json.Unmarshal([]byte(b.buildah("inspect", "--type", "image", name)), &inspected))
	config := inspected.OCIv1.Config
	root = b.buildah("mount", b.buildah("from", "--pull-never", name))
	p = newSandbox(b.t, "--bind", root, "/")
	p.Command = config.Entrypoint
	p.Args = config.Cmd
	p.env = config.Env
	testlog.Must(b.t, os.MkdirAll(p.node+volume, 0o755))
	p.sandbox = append(p.sandbox, "--bind", p.node+volume, volume, "--chdir", "/"+config.WorkingDir)
	return p, root
}

func TestImages(t *testing.T) {
	if _, err := exec.LookPath("buildah"); err != nil || os.Getuid() != 0 {
		t.Skip("building the images takes buildah, and root")
	}
	if fluentbit.All() == nil {
		t.Skip(fluentbit.Missing)
	}
	b := builder{t, t.TempDir()}
	build := append([]string{"build", "--pull-never"}, b.makeBases(fluentbit.All()[0])...)

	b.buildah(append(build, "--target", "init", "-t", "init", testlog.Root())...)
	copier, root := b.pod("init", "/plugins")
	process.Output(t, copier.command(copier.Args...))
	process.Output(t, exec.Command("cmp", copier.node+"/plugins/out_klogtrace.so", root+"/out_klogtrace.so"))

	b.buildah(append(build, "--target", "plugin", "-t", "plugin", testlog.Root())...)
	theirs, _ := b.pod("plugin", "/var/log")
	testlog.Expect(t, "how it starts", strings.Join(append(theirs.Command, theirs.Args...), " "), "/fluent-bit/bin/fluent-bit theirs")
	testlog.ExpectContains(t, process.Output(t, theirs.command(theirs.Command[0], "-e", "/klogtrace/bin/out_klogtrace.so", "--help")), "klogtrace")

	b.buildah(append(build, "-t", "klogtrace", testlog.Root())...)
	p, _ := b.pod("klogtrace", "/var/log")
	p.addLog("kube-apiserver", clusterB)
	p.addLog("etcd", []string{etcdLine})
	p.addLog("kube-controller-manager", []string{header + "a leader's line"})
	p.addLog("kube-scheduler", []string{header + "a leader's line"})
	testlog.AppendFile(t, p.node+"/var/log/kubernetes/audit.log", auditRecord("in-the-image", 4)+"\n")
	p.start()
	p.Await("the five logs", func() bool {
		log := p.Log()
		return strings.Count(log, `"kind":"trace"`) == 23 && strings.Contains(log, "fdatasync") && strings.Contains(log, "in-the-image") &&
			strings.Count(log, "a leader's line") == 2
	})
	p.stop()
	testlog.ExpectContains(t, process.Output(t, p.command("bin/klogtrace", "check", "conf/fluent-bit.conf")), "no faults, no warnings")
}
