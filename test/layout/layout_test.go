// Package layout holds the imports of the product to the direction in docs/architecture.md.
package layout

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

const module = "github.com/klogtrace/klogtrace/"

// layers lists the packages from the lowest up. One may import those of lower layers, and its own subpackages.
var layers = [][]string{
	{"rawjson", "logging", "terminal", "timerange"},
	{"pipeline/syntax"},
	{"pipeline/assemble"},
	{"parser"},
	{"event"},
	{"config"},
	{"httpclient", "diagnose"},
	{"metrics"},
	{"pipeline"},
	{"sink"},
	{"deliver"},
	{"notify"},
	{"agent"},
	{"input", "report", "check"},
	{"plugin", "cmd"},
}

var (
	onlyForTheCommand = []string{"input", "report", "check", "timerange"}
	onlyForTests      = []string{"testlog", "testloki", "sinktest"}
)

func list(t *testing.T, args ...string) []string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = testlog.Root()
	return strings.Split(strings.TrimSpace(process.Output(t, cmd)), "\n")
}

// topOf returns "sink" for internal/sink/loki, and "" for a package of another module.
func topOf(path string) string {
	rest, isOurs := strings.CutPrefix(path, module)
	if !isOurs {
		return ""
	}
	rest = strings.TrimPrefix(rest, "internal/")
	if layerOf(rest) >= 0 {
		return rest // an inner package may have a layer of its own
	}
	top, _, _ := strings.Cut(rest, "/")
	return top
}

func layerOf(top string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, top) })
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range list(t, "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./plugin", "./cmd/...") {
		paths := strings.Fields(line)
		importer := topOf(paths[0])
		if importer == "" {
			continue
		}
		if layerOf(importer) < 0 || slices.Contains(onlyForTests, paths[0][strings.LastIndex(paths[0], "/")+1:]) {
			t.Errorf("%s is in the product, and in no layer", paths[0])
		}
		for _, path := range paths[1:] {
			if imported := topOf(path); imported != "" && imported != importer && layerOf(imported) >= layerOf(importer) {
				t.Errorf("%s imports %s, which is not in a lower layer", paths[0], path)
			}
		}
	}
}

func TestInternalStaysSmall(t *testing.T) {
	const mostEntries = 18
	entries, err := os.ReadDir(testlog.Root("internal"))
	testlog.Must(t, err)
	if len(entries) > mostEntries {
		t.Errorf("internal has %d entries, want at most %d: %v", len(entries), mostEntries, entries)
	}
}

func TestThePluginHoldsNothingThatOnlyTheCommandNeeds(t *testing.T) {
	for _, path := range list(t, "-deps", "./plugin") {
		if slices.Contains(onlyForTheCommand, topOf(path)) || strings.HasPrefix(path, "github.com/spf13/") {
			t.Errorf("the plugin links %s", path)
		}
	}
}

func TestTheParserNeedsNoOtherModule(t *testing.T) {
	for _, path := range list(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./parser") {
		if path != "" && topOf(path) == "" {
			t.Errorf("the parser links %s", path)
		}
	}
}
