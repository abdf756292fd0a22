package endtoend

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

func TestPluginNeedsNoNewerGlibcThanDebian12(t *testing.T) {
	plugin, err := elf.Open(host.Plugin)
	testlog.Must(t, err)
	defer func() { _ = plugin.Close() }()
	symbols, err := plugin.ImportedSymbols()
	testlog.Must(t, err)
	newest := 0
	for _, symbol := range symbols {
		var minor int
		if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err == nil && minor > 36 {
			t.Errorf("%s needs %s, and the image of Fluent Bit 3.2 has 2.36", symbol.Name, symbol.Version)
		}
		newest = max(newest, minor)
	}
	testlog.Expect(t, "it is built against glibc", newest > 0, true)
}

func TestArchiveDoesTheJobElsewhere(t *testing.T) {
	dist, release := t.TempDir(), "klogtrace-1.2.3-linux-"+runtime.GOARCH
	process.Output(t, exec.Command("make", "-C", testlog.Root(), "dist", "VERSION=1.2.3", "DIST="+dist))
	unpack := exec.Command("sh", "-c", "sha256sum -c SHA256SUMS && tar -xzf "+release+".tar.gz")
	unpack.Dir = dist
	process.Output(t, unpack)
	for _, name := range []string{"LICENSE", "README.md", "conf/loki.conf", "conf/kubernetes/loki/kustomization.yaml"} {
		_, err := os.Stat(filepath.Join(dist, release, name))
		testlog.Must(t, err)
	}
	bin := filepath.Join(dist, release, "bin")
	testlog.Expect(t, "version", process.Output(t, exec.Command(filepath.Join(bin, "klogtrace"), "--version")), "klogtrace 1.2.3\n")

	var stdout, stderr strings.Builder
	h, err := host.Start(&stdout, &stderr, host.Binary, filepath.Join(bin, "out_klogtrace.so"))
	testlog.Must(t, err)
	testlog.Must(t, h.Run("klog", testlog.Chunks(clusterB, 50), "year", "2026"))
	expectClusterB(t, testlog.Events(t, stdout.String()))
	testlog.ExpectContains(t, stderr.String(), "version 1.2.3")
}

func TestDemo(t *testing.T) {
	for log, entries := range map[string]int{testlog.ClusterA: 327, testlog.ClusterB: 193} {
		output := process.Output(t, exec.Command("make", "--no-print-directory", "-C", testlog.Root(), "demo", "LOG="+testlog.Path(log)))
		testlog.Expect(t, log, len(testlog.Entries(testlog.Events(t, output))), entries)
	}
}

func TestClosedPipeEndsTheCommandQuietly(t *testing.T) {
	log := testlog.WriteFile(t, "log", testlog.Join(testlog.NewGenerator(1, false).Lines(20_000)))
	output, err := exec.Command("bash", "-o", "pipefail", "-c", `"$0" parse "$1" | head -n 1`, host.Command, log).CombinedOutput()
	testlog.Must(t, err)
	testlog.Expect(t, "events", len(testlog.Events(t, string(output))), 1)
}
