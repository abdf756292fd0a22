//go:build integration

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	return process.Output(t, cmd)
}

// expectCommandWorks runs an installed command away from the repository.
func expectCommandWorks(t *testing.T, command, version string) {
	testlog.ExpectContains(t, runIn(t, t.TempDir(), command, "--version"), "klogtrace "+version)
	log := testlog.WriteFile(t, "logs.txt", testlog.Read("exports/kubectl-logs.txt"))
	testlog.ExpectContains(t, runIn(t, t.TempDir(), command, "report", "--json", log), `"cause": "etcd"`)
}

// expectBothWork takes a directory with bin/ and conf/.
func expectBothWork(t *testing.T, dir string) {
	expectCommandWorks(t, filepath.Join(dir, "bin", "klogtrace"), "1.2.3")
	testlog.ExpectContains(t, runIn(t, dir, "bin/klogtrace", "check", "conf/fluent-bit.conf"), "no faults")

	var stdout, stderr strings.Builder
	h, err := host.Start(&stdout, &stderr, host.Binary, filepath.Join(dir, "bin", "out_klogtrace.so"))
	testlog.Must(t, err)
	testlog.Must(t, h.Run("klog", testlog.Chunks(testlog.Lines(testlog.ClusterB), 50)))
	testlog.Expect(t, "traces", len(testlog.Where(testlog.Events(t, stdout.String()), "kind", "trace")), 23)
	testlog.ExpectContains(t, stderr.String(), "version 1.2.3")
}

func TestPackages(t *testing.T) {
	goreleaser := installed(t, "goreleaser-2.11", "bin/goreleaser", fromCondaForge(t, "goreleaser=2.11"))
	t.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(goreleaser, "bin"))
	runIn(t, testlog.Root(), "make", "dist", "VERSION=1.2.3")
	dist := testlog.Root("dist")
	testlog.ExpectContains(t, runIn(t, dist, "sha256sum", "-c", "SHA256SUMS"), "klogtrace-1.2.3-linux-arm64.tar.gz: OK",
		"klogtrace-1.2.3-darwin-arm64.tar.gz: OK", "klogtrace-1.2.3-windows-amd64.zip: OK", "klogtrace_1.2.3_linux_amd64.rpm: OK")

	t.Run("archive", func(t *testing.T) {
		dir, name := t.TempDir(), "klogtrace-1.2.3-linux-"+runtime.GOARCH
		runIn(t, dir, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
		expectBothWork(t, filepath.Join(dir, name))
	})
	t.Run("deb", func(t *testing.T) {
		dir := t.TempDir()
		runIn(t, dir, "dpkg", "-x", filepath.Join(dist, "klogtrace_1.2.3_linux_"+runtime.GOARCH+".deb"), ".")
		expectBothWork(t, filepath.Join(dir, "opt", "klogtrace"))
	})
	t.Run("krew", func(t *testing.T) {
		var manifest struct {
			Spec struct{ Platforms []struct{ URI, Bin string } }
		}
		testlog.Must(t, yaml.Unmarshal([]byte(testlog.ReadFile(t, filepath.Join(dist, "krew", "klogtrace.yaml"))), &manifest))
		testlog.Expect(t, "platforms", len(manifest.Spec.Platforms), 6)
		for _, platform := range manifest.Spec.Platforms {
			dir := t.TempDir()
			runIn(t, dir, "tar", "-xzf", filepath.Join(dist, filepath.Base(platform.URI)), platform.Bin)
			if strings.Contains(platform.URI, "linux-"+runtime.GOARCH) {
				testlog.Must(t, os.Symlink(platform.Bin, filepath.Join(dir, "kubectl-klogtrace"))) // as krew does
				t.Setenv("PATH", os.Getenv("PATH")+":"+dir)
				testlog.ExpectContains(t, runIn(t, dir, kubernetesTool(t, "kubectl"), "klogtrace", "report", "--help"), "kubectl klogtrace report")
			}
		}
	})
}

// commitOfTheCheckout returns a new repository with the files as they are now, and its only commit.
func commitOfTheCheckout(t *testing.T) (repository, commit string) {
	repository = t.TempDir()
	runIn(t, repository, "git", "init")
	runIn(t, repository, "git", "--work-tree", testlog.Root(), "add", "--all")
	runIn(t, repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "All files")
	return repository, strings.TrimSpace(runIn(t, repository, "git", "rev-parse", "HEAD"))
}

// Git is told to take the module's address for a local repository.
func TestGoInstallNeedsNoCompiler(t *testing.T) {
	const module = "github.com/klogtrace/klogtrace"
	repository, commit := commitOfTheCheckout(t)
	bin := t.TempDir()
	for name, value := range map[string]string{
		"GOBIN": bin, "GOPRIVATE": module, "CGO_ENABLED": "0",
		"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(name, value)
	}
	runIn(t, bin, "go", "install", "-trimpath", module+"/cmd/klogtrace@"+commit)
	expectCommandWorks(t, filepath.Join(bin, "klogtrace"), "v")
}
