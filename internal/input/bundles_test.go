package input

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// thirds cuts cp-2 inside blocks.
func thirds() (oldest, middle, newest string) {
	cut := func(text string) (before, after string) {
		at := len(text) / 3
		at += strings.Index(text[at:], "\nTrace[") + 1
		return text[:at], text[at:]
	}
	oldest, rest := cut(cp2)
	middle, newest = cut(rest)
	return oldest, middle, newest
}

func TestARotatedFileKeepsItsIDs(t *testing.T) {
	dir := members{"api.log.1", oneLine + "\n", "api.log", oneLine + "y\n"}.folder(t)
	older, newer := filepath.Join(dir, "api.log.1"), filepath.Join(dir, "api.log")
	testlog.ExpectSame(t, readPaths(t, newer, older).events(t), slices.Concat(readPaths(t, older).events(t), readPaths(t, newer).events(t)))
}

func TestADamagedArchiveGivesWhatItHas(t *testing.T) {
	whole := members{"a.log", cp2, "b.log", testlog.Read(testlog.ClusterB)}.tar()
	got := readContent(t, whole[:len(whole)-20_000])
	testlog.Expect(t, "unread", got.Unread, 1)
	testlog.ExpectContains(t, got.Gaps[0], "unexpected EOF")
	testlog.ExpectSame(t, testlog.Where(got.events(t), "server", "a"), readContent(t, cp2).events(t), "id", "tag", "server")
}

func TestAFolderFollowsLinksToFilesOnly(t *testing.T) {
	dir := members{"x", ""}.folder(t)
	testlog.Must(t, os.Symlink(testlog.WriteFile(t, "0.log", cp2), filepath.Join(dir, "api.log")))
	testlog.Must(t, os.Symlink(dir, filepath.Join(dir, "loop")))
	readPaths(t, dir).expectEntries(t, readContent(t, cp2))
}

func TestOverlappingFilesCountOnce(t *testing.T) {
	oldest, middle, newest := thirds()
	want := testlog.Entries(readContent(t, cp2).events(t))
	for name, files := range map[string]members{
		"a copy":           {"a.log", cp2, "b.log", cp2},
		"cut in blocks":    {"a.log", oldest + middle, "b.log", middle + newest},
		"the later first":  {"a.log", middle + newest, "b.log", oldest + middle},
		"packed and not":   {"a.log.gz", gzipped(cp2), "a.log", cp2},
		"and as an export": {"a.log", cp2, "b.csv", insightsCSV(newestFirst(loggedLines()), ',', insightsTime)},
		"and as events":    {"a.jsonl", string(readContent(t, cp2).lines), "b.log", cp2},
	} {
		t.Run(name, func(t *testing.T) {
			got := new(outcome).read(t.Context(), t, Request{Files: []string{files.folder(t)}, ForReport: true})
			testlog.ExpectSame(t, testlog.Entries(got.events(t)), want, "id", "tag", "server")
			testlog.ExpectContains(t, got.said, "the files overlap")
		})
	}
}

func TestATraceCountsOnceThoughAnExportMovedItsHeader(t *testing.T) {
	count := func(o *outcome) int { return len(testlog.Where(o.events(t), "kind", "trace")) }
	testlog.Expect(t, "traces", count(readPaths(t, testlog.Path("exports/plain"), testlog.Path("exports/gcloud-logging-read.json"))), 67)
}

func TestAReportNamesAnEmptyFileAmongOthers(t *testing.T) {
	got := new(outcome).read(t.Context(), t, Request{Files: []string{testlog.WriteFile(t, "a", cp2), testlog.WriteFile(t, "b", "")}, ForReport: true})
	testlog.ExpectContains(t, got.said, "b: is empty")
}

func TestFloodsOfTwoServersMayMeetInAMicrosecond(t *testing.T) {
	flood := func(everyMicros int) string {
		var log strings.Builder
		for i := 1; i <= 50; i++ {
			fmt.Fprintf(&log, "E1225 07:00:00.%06d       1 authentication.go:75] expired\n", i*everyMicros)
		}
		return log.String()
	}
	got := readPaths(t, members{"cp-1.log", flood(7), "cp-2.log", flood(11), "copy-of-cp-1.log", flood(7)}.folder(t))
	testlog.Expect(t, "entries", len(got.events(t)), 100)
}

func TestALoneMatchIsACopyOnlyIfOneFileIsAnExcerptOfTheOther(t *testing.T) {
	log := func(micros ...int) string {
		var text strings.Builder
		for _, at := range micros {
			fmt.Fprintf(&text, "I1225 07:00:00.%06d       1 handler.go:75] entry %d\n", at, at)
		}
		return text.String()
	}
	for _, c := range []struct {
		name, first, second string
		entries             int
	}{
		{"two servers", log(1, 3, 5), log(2, 3, 4), 6},
		{"an excerpt first", log(2, 4, 6), log(1, 2, 3, 4, 5, 6, 7), 7},
		{"an excerpt last", log(1, 2, 3, 4, 5, 6, 7), log(2, 4, 6), 7},
	} {
		got := readPaths(t, members{"a.log", c.first, "b.log", c.second}.folder(t))
		testlog.Expect(t, c.name, len(got.events(t)), c.entries)
	}
}

func TestWhatIsNoOverlapIsKept(t *testing.T) {
	oldest, _, _ := thirds()
	files := members{"a.log", "panic: x\n" + oneLine + "\n" + oneLine + "\n", "b.log", "panic: x\n" + oneLine + "y\n", "c.log", oldest}
	got := new(outcome).read(t.Context(), t, Request{Files: []string{files.folder(t)}, ForReport: true}).events(t)
	testlog.Expect(t, "a", testlog.Column(testlog.Where(got, "server", "a"), "message"), "panic: x x x")
	testlog.Expect(t, "b", testlog.Column(testlog.Where(got, "server", "b"), "message"), "panic: x xy")
	testlog.ExpectSame(t, testlog.Where(got, "server", "c"), readContent(t, oldest).events(t), "id", "tag", "server")
}
