package release

import (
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
		want, isChanged := changedDefaults[flag]
		if !isChanged {
			want = strings.Join(row[2:], " ")
		}
		testlog.Expect(t, "the default of "+command+" "+flag, found[2], want)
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
		if !slices.Contains(asked, row[0]) {
			t.Errorf("the option %s is not read", row[0])
		}
	}
}

const failedRenewal = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"1","stage":"ResponseComplete",` +
	`"requestURI":"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler","verb":"update","userAgent":"kube-scheduler/v1",` +
	`"objectRef":{"resource":"leases","namespace":"kube-system","name":"kube-scheduler","apiGroup":"coordination.k8s.io"},"responseStatus":{"code":504},` +
	`"requestReceivedTimestamp":"2026-05-12T07:00:01.000000Z","stageTimestamp":"2026-05-12T07:00:06.000000Z"}`

func metricsOfTheSamples(t *testing.T) string {
	h, err := host.Start(nil, nil)
	testlog.Must(t, err)
	defer func() { testlog.Must(t, h.Close()) }()
	address := testlog.FreeAddress(t)
	in, _ := h.Init("metrics_listen", address, "trace_timeout", "1h")
	for _, log := range releasedLogs {
		testlog.Expect(t, log, in.Flush(log, testlog.Chunk(0, testlog.Lines("logs/"+log+".log")...)), host.OK)
	}
	for _, log := range recordedRun {
		testlog.Expect(t, log, in.Flush(log, testlog.Chunk(0, testlog.Lines(log)...)), host.OK)
	}
	testlog.Expect(t, "a lease", in.Flush("audit", testlog.Chunk(0, failedRenewal)), host.OK)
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
			if !sample.MatchString(metrics) {
				t.Errorf("no sample of %s has the label %s", row[0], label)
			}
		}
	}
}
