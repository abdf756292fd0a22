package release

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

// pinned returns the words of each line of a file in testdata.
func pinned(t *testing.T, name string) (rows [][]string) {
	for line := range strings.Lines(testlog.ReadFile(t, "testdata/"+name)) {
		rows = append(rows, strings.Fields(line))
	}
	return rows
}

// Each row is a command, a flag, and its default if it has one.
func TestFlagsKeepTheirNamesAndDefaults(t *testing.T) {
	help := make(map[string]string)
	for _, row := range pinned(t, "flags.txt") {
		command, flag := row[0], row[1]
		if help[command] == "" {
			help[command] = process.Output(t, exec.Command(host.Command, command, "--help"))
		}
		found := regexp.MustCompile(`(?m)^  ` + flag + `( \w+)?\n.*?(?: \(default (.*)\))?$`).FindStringSubmatch(help[command])
		if found == nil {
			t.Errorf("%s has no %s", command, flag)
			continue
		}
		testlog.Expect(t, "the default of "+flag, found[2], strings.Join(row[2:], " "))
	}
}

func TestOptionsAreStillRead(t *testing.T) {
	var asked []string
	_, err := config.Load(func(name string) string {
		asked = append(asked, name)
		return ""
	})
	testlog.Must(t, err)
	for _, row := range pinned(t, "options.txt") {
		testlog.Expect(t, row[0]+" is an option", slices.Contains(asked, row[0]), true)
	}
}

func metricsOfTheSamples(t *testing.T) string {
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	defer func() { testlog.Must(t, h.Close()) }()
	address := testlog.FreeAddress(t)
	in, _ := h.Init("metrics_listen", address, "trace_timeout", "1h")
	for _, log := range releasedLogs {
		testlog.Expect(t, log, in.Flush(log, testlog.Chunk(0, testlog.Lines("logs/"+log+".log")...)), host.OK)
	}
	testlog.Expect(t, "a record without text", in.Flush("other", testlog.Record(testlog.ReadAt, testlog.Map{"cpu", 1})), host.OK)
	response, err := http.Get("http://" + address + "/metrics")
	testlog.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	testlog.Must(t, err)
	return string(text)
}

// Each row is a metric, its type and its labels.
func TestMetricsKeepTheirNamesTypesAndLabels(t *testing.T) {
	metrics := metricsOfTheSamples(t)
	for _, row := range pinned(t, "metrics.txt") {
		testlog.ExpectContains(t, metrics, fmt.Sprintf("# TYPE %s %s\n", row[0], row[1]))
		for _, label := range row[2:] {
			sample := regexp.MustCompile(`(?m)^` + row[0] + `(_count)?\{(.*,)?` + label + `=`)
			testlog.Expect(t, row[0]+" has "+label, sample.MatchString(metrics), true)
		}
	}
}

// addKeys notes "path type" for a value and all that it holds.
func addKeys(keys map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		keys[path+" object"] = true
		for key, member := range value {
			addKeys(keys, strings.TrimPrefix(path+"."+key, "."), member)
		}
	case []any:
		keys[path+" array"] = true
		for _, element := range value {
			addKeys(keys, path, element)
		}
	case string:
		keys[path+" string"] = true
	case float64:
		keys[path+" number"] = true
	}
}

// Each row is a path and its JSON type.
func TestReportKeepsItsKeys(t *testing.T) {
	keys := make(map[string]bool)
	for _, log := range releasedLogs {
		var report any
		printed := process.Output(t, exec.Command(host.Command, "report", "--json", testlog.Path("logs/"+log+".log")))
		testlog.Must(t, json.Unmarshal([]byte(printed), &report))
		addKeys(keys, "", report)
	}
	for _, row := range pinned(t, "report-keys.txt") {
		key := strings.Join(row, " ")
		testlog.Expect(t, "the report has "+key, keys[key], true)
	}
}
