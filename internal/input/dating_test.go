package input

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// sectionsAsFiles takes apart what tail has printed.
func sectionsAsFiles(dump string) (files members) {
	for _, section := range strings.Split(dump, "==> ")[1:] {
		heading, text, _ := strings.Cut(section, " <==\n")
		files = append(files, strings.Fields(heading)[0], text)
	}
	return files
}

func TestABundleHasOneYearAndOneZone(t *testing.T) {
	for name, want := range map[string]string{
		"year-split-in-bundle":       `^(2022-05-17T13:02:1\S+ ?){6}$`,
		"zone-split-across-journals": `^(2025-03-11T02:44:\S+ ?){6}$`,
	} {
		dump := testlog.Read("cases/" + name + ".log")
		redirected, err := os.Open(testlog.WriteFile(t, "log", strings.ReplaceAll(dump, "\n", " \r\n")))
		testlog.Must(t, err)
		for form, got := range map[string]*outcome{
			"dump": readContent(t, dump), "folder": readPaths(t, sectionsAsFiles(dump).folder(t)), "tar": readContent(t, sectionsAsFiles(dump).tar()),
			"pipe": readPipe(t, dump), "redirected file with spaces": new(outcome).read(t.Context(), t, Request{Files: []string{"-"}, Stdin: redirected}),
		} {
			if times := testlog.Column(got.events(t), "time"); !regexp.MustCompile(want).MatchString(times) {
				t.Errorf("%s as a %s has the times %s, want %s", name, form, times, want)
			}
		}
	}
}

func TestAJournalOfPlainTextGetsItsYear(t *testing.T) {
	got := readContent(t, "==> a.log <==\nMay 17 13:02:09 pine crio[7]: started\n"+testlog.Read("cases/year-split-in-bundle.log"))
	testlog.Expect(t, "time", got.events(t)[0].Get("time"), "2022-05-17T13:02:09Z")
}

func TestLinesWithoutATimeAreNotDatedToday(t *testing.T) {
	etcdAt := func(clock string) string {
		return `{"level":"warn","ts":"2021-03-04T` + clock + `.000Z","caller":"wal/wal.go:1","msg":"slow fdatasync"}` + "\n"
	}
	got := readContent(t, "==> coredns [0a] <==\n[INFO] plugin/ready: Still waiting on: \"kubernetes\"\n"+
		"==> etcd [0b] <==\n[WARNING] a flag is deprecated\n"+etcdAt("06:00:00")+"==> etcd [0c] <==\n"+etcdAt("05:00:00"))
	testlog.Expect(t, "times", testlog.Column(got.events(t), "time"), "2021-03-04T05:00:00Z 2021-03-04T06:00:00Z 2021-03-04T06:00:00Z 2021-03-04T05:00:00Z")
}

func TestAFirstLineShowsTheYear(t *testing.T) {
	for _, first := range []string{"-- Logs begin at Tue 2020-05-12 07:00:00 UTC, end at Sat 2022-01-01 09:00:00 UTC. --", "Log file created at: 2021/12/25 06:59:00"} {
		events := readContent(t, first+"\n"+oneLine).events(t)
		testlog.Expect(t, first, events[len(events)-1].Get("time"), "2021-12-25T07:00:01Z")
	}
}

func TestTheUsersYearAndZoneComeFirst(t *testing.T) {
	got := readContent(t, testlog.Read("cases/year-split-in-bundle.log"), "year", "2019").events(t)
	testlog.Expect(t, "year", got[0].Get("time"), "2019-05-17T13:02:11.000756Z")
	got = readContent(t, testlog.Read("cases/zone-split-across-journals.log"), "timezone", "+01:00").events(t)
	testlog.Expect(t, "zone", got[0].Get("time"), "2025-03-11T07:14:21.000756Z")
}

// inZone returns the lines of a log that are no traces, as a machine in another zone would have printed them.
func inZone(log string, offset time.Duration) string {
	const layout = "0102 15:04:05.000000"
	var moved strings.Builder
	for line := range strings.Lines(log) {
		if at, err := time.Parse(layout, line[1:min(len(line), 1+len(layout))]); err == nil && !strings.Contains(line, "Trace[") {
			moved.WriteString(line[:1] + at.Add(offset).Format(layout) + line[1+len(layout):])
		}
	}
	return moved.String()
}

func TestNoZoneIsMadeUp(t *testing.T) {
	var flood, auditFlood strings.Builder
	start := time.Date(2026, 12, 25, 7, 0, 0, 0, time.UTC)
	for i := range 900 {
		fmt.Fprintf(&flood, "E%s       1 a.go:1] failed\n", start.Add(time.Duration(i)*37*time.Millisecond).Format("0102 15:04:05.000000"))
		fmt.Fprintf(&auditFlood, `{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"%d","stage":"ResponseComplete","responseStatus":{"code":500},"stageTimestamp":%q}`+"\n",
			i, start.Add(2*time.Hour+time.Duration(i*i)*31*time.Microsecond).Format("2006-01-02T15:04:05.000000Z"))
	}
	for name, other := range map[string]string{
		"a flood two hours later":       auditFlood.String(),
		"a host beside its containers":  `{"level":"warn","ts":"2026-12-25T09:00:00.000+0200","msg":"slow fdatasync"}`,
		"another zone, at another time": `{"level":"warn","ts":"2026-12-25T15:00:00.000+0200","msg":"slow fdatasync"}`,
	} {
		got := readPaths(t, members{"a.log", flood.String(), "b.log", other}.folder(t))
		testlog.Expect(t, name, got.events(t)[0].Get("time"), "2026-12-25T07:00:00Z")
	}
}
