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
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/process"
)

// The first two runs have machines of the same names.
var runsOfFleet = []struct {
	cluster, logs, firstMinute string
	// naming is how send is told the cluster.
	naming []string
}{
	{"east", "logs/control-planes/v1.33/*/*.log.gz", "22:20", []string{"--attributes", "cluster=east"}},
	{"west", "logs/control-planes/v1.34/*/*.log.gz", "22:46", []string{"--labels", "job=klogtrace,$kind,$level,cluster=west"}},
	{"lab", "logs/incidents/v1.33-v2/*.log.gz", "10:39", []string{"--labels", "job=klogtrace,$kind,$level,cluster=lab"}},
}

func TestOverlappingClustersInLokiGiveTheIncidentsOfEachAlone(t *testing.T) {
	s := loki.Start(t)
	start := time.Now().UTC().Add(-20 * time.Minute).Truncate(time.Minute)
	alone := map[string]string{}
	for _, run := range runsOfFleet {
		dir := movedRun(t, run.logs, run.firstMinute, start)
		process.Output(t, exec.Command(host.Command, slices.Concat([]string{"send", "--sink", "loki", "--url", s.URL}, run.naming, []string{dir})...))
		alone[run.cluster] = incidentsByCluster(t, run.cluster+"="+dir)[run.cluster]
	}
	fromLoki := []string{"--from", "loki", "--url", s.URL, "--since", "1h"}
	together := incidentsByCluster(t, fromLoki...)
	testlog.Expect(t, "clusters", len(together), len(runsOfFleet))
	for cluster, want := range alone {
		testlog.ExpectBetween(t, "incidents of "+cluster, strings.Count(want, "\n"), 3, 100)
		testlog.Expect(t, cluster+" among the others", together[cluster], want)
	}
	narrowed := incidentsByCluster(t, append(fromLoki, "--cluster", "west")...)
	testlog.Expect(t, "by --cluster", narrowed["west"]+narrowed["east"], alone["west"])

	text := process.Output(t, exec.Command(host.Command, append([]string{"report"}, fromLoki...)...))
	t.Log(text)
	testlog.ExpectContains(t, strings.Join(strings.Split(text, "\n")[:3], "\n"), "east: ", "west: ", "lab: ")
}

// incidentsByCluster gives each incident as a line of JSON, without the ids of its entries, which depend on the way of reading.
func incidentsByCluster(t *testing.T, args ...string) map[string]string {
	var report struct{ Incidents []map[string]any }
	testlog.Must(t, json.Unmarshal([]byte(process.Output(t, exec.Command(host.Command, append([]string{"report", "--json"}, args...)...))), &report))
	lines := map[string]string{}
	for _, incident := range report.Incidents {
		line, err := json.Marshal(incident)
		testlog.Must(t, err)
		cluster, _ := incident["cluster"].(string)
		lines[cluster] += eventID.ReplaceAllString(string(line), "") + "\n"
	}
	return lines
}

// minuteInLog has a group for each layout in minuteLayouts, and then the seconds.
var (
	minuteInLog   = regexp.MustCompile(`(?m)(?:^[IWEF](\d{4} \d\d:\d\d)|(\d\d-[A-Z][a-z]{2}-\d{4} \d\d:\d\d)|(\d{4}-\d\d-\d\dT\d\d:\d\d)|(ms \(\d\d:\d\d)):\d\d`)
	minuteLayouts = []string{"0102 15:04", "02-Jan-2006 15:04", "2006-01-02T15:04", "ms (15:04"}
)

// movedRun returns a folder with the logs of a run of one day, moved by whole minutes to a new start.
func movedRun(t *testing.T, pattern, firstMinute string, start time.Time) string {
	wasStart, err := time.Parse("15:04", firstMinute)
	testlog.Must(t, err)
	move := func(match string) string {
		groups := minuteInLog.FindStringSubmatch(match)[1:]
		form := slices.IndexFunc(groups, func(group string) bool { return group != "" })
		clock, err := time.Parse("15:04", groups[form][len(groups[form])-len("15:04"):])
		testlog.Must(t, err)
		return strings.Replace(match, groups[form], start.Add(clock.Sub(wasStart)).Format(minuteLayouts[form]), 1)
	}
	dir := t.TempDir()
	for _, name := range testlog.Names(pattern) {
		path := filepath.Join(dir, filepath.Base(filepath.Dir(name)), strings.TrimSuffix(filepath.Base(name), ".gz"))
		testlog.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testlog.Must(t, os.WriteFile(path, []byte(minuteInLog.ReplaceAllStringFunc(testlog.Read(name), move)), 0o600))
	}
	return dir
}
