package endtoend

import (
	"debug/elf"
	"fmt"
	"os/exec"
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
	if newest == 0 {
		t.Errorf("none of its %d imported symbols is glibc's", len(symbols))
	}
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
