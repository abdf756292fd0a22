package input

import (
	"archive/tar"
	"bytes"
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

func TestRotatedFilesAreOneLog(t *testing.T) {
	oldest, middle, newest := thirds()
	want := readContent(t, cp2)
	for _, names := range [][3]string{
		{"0.log.20261225-211400.gz", "0.log.20261225-212000", "0.log"},
		{"api.log.10.gz", "api.log.9", "api.log"},
		{"api.log-20261224.zst", "api.log-20261225", "api.log"},
		{"audit-2026-12-25T09-10-03.123.log.gz", "audit-2026-12-25T21-10-03.123.log", "audit.log"},
		{"pods/api/c/c/logs/rotated/3.log.20261225-211400.gz", "pods/api/c/c/logs/rotated/3.log.20261225-212000", "pods/api/c/c/logs/current.log"},
	} {
		files := members{names[2], newest, names[0], zstded(oldest), names[1], middle}
		dir := files.folder(t)
		readPaths(t, dir).expectEntries(t, want)
		readPaths(t, filepath.Join(dir, names[2]), filepath.Join(dir, names[1]), filepath.Join(dir, names[0])).expectEntries(t, want)
		readContent(t, files.tar()).expectEntries(t, want)
	}
}

func TestARotatedFileKeepsItsIDs(t *testing.T) {
	dir := members{"api.log.1", oneLine + "\n", "api.log", oneLine + "y\n"}.folder(t)
	older, newer := filepath.Join(dir, "api.log.1"), filepath.Join(dir, "api.log")
	testlog.ExpectSame(t, readPaths(t, newer, older).events(t), slices.Concat(readPaths(t, older).events(t), readPaths(t, newer).events(t)))
}

func TestArchives(t *testing.T) {
	oldest, middle, newest := thirds()
	files := members{
		"a/api.log", newest, "a/api.log.1", middle, "a/api.log.2.gz", gzipped(oldest), "a/._api.log", "\x00\x05\x16\x07",
		"a/pod.yaml", "message: |\n  " + oneLine + "\n", "a/nginx.log", "GET /\n", "a/db", "\x01\x02\x03\x04",
		"a/nodes.xlsx", members{"xl/workbook.xml", "<workbook/>"}.zip(),
	}
	want := readContent(t, cp2)
	for name, content := range map[string]string{
		"tar": files.tar(), "tar.gz": gzipped(files.tar()), "tar.zst": zstded(files.tar()), "tar.xz": xzed(files.tar()),
		"zip": files.zip(), "zip.gz": gzipped(files.zip()),
		"zip in tar": members{"b.zip", files.zip()}.tar(), "tar.gz in zip": members{"../b.tgz", gzipped(files.tar())}.zip(),
	} {
		t.Run(name, func(t *testing.T) {
			for _, got := range []*outcome{readContent(t, content), readPipe(t, content)} {
				got.expectEntries(t, want)
				testlog.ExpectContains(t, got.said, "/a/api.log.2.gz as log lines", "read 3 files, and passed over 5")
			}
		})
	}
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

func TestLimitsOfArchives(t *testing.T) {
	nested := oneLine
	for range 9 {
		nested = members{"a", nested, "b", ""}.zip()
	}
	var many members
	for i := range 100_001 {
		many = append(many, fmt.Sprint(i), "")
	}
	fanned := "x"
	for range 5 {
		var copies members
		for i := range 16 {
			copies = append(copies, fmt.Sprint(i), fanned)
		}
		fanned = copies.zip()
	}
	const zstdWithWindowOf1GiB = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	xzWithWindowOf4GiB := strings.Replace(xzed(oneLine), "\x21\x01\x16", "\x21\x01\x28", 1)
	var huge bytes.Buffer
	testlog.Must(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "a.log", Size: 1 << 32}))
	for content, want := range map[string]string{
		nested:                 "more than the limit of 8 layers",
		fanned:                 "more than the limit of 256 MiB and 500 times its size",
		gzipped(cp2)[:2000]:    "is cut off, so download or copy it again",
		zstdWithWindowOf1GiB:   "a window over the limit of 128 MiB",
		xzWithWindowOf4GiB:     "a window over the limit of 128 MiB",
		many.zip():             "more than the limit of 100000 members",
		gzipped(huge.String()): "more than the limit of 256 MiB and 500 times its size",
		strings.Repeat(zstded(strings.Repeat("\x00", 1<<20)), 1000): "more than the limit of 256 MiB and 500 times its size",
	} {
		got := readContent(t, content)
		testlog.Expect(t, "errors: "+got.said, got.Unread, 1)
		testlog.ExpectContains(t, got.said, want)
	}
}

func TestHolesAreSkipped(t *testing.T) {
	oldest, middle, newest := thirds()
	hole, want := strings.Repeat("\x00", 7_900_000), readContent(t, cp2)
	for _, content := range []string{hole + cp2, "\x00\x00\x00" + cp2, oldest + hole + "\n" + middle + hole[:4096] + newest + hole[:64]} {
		got := readContent(t, content)
		got.expectEntries(t, want)
		testlog.ExpectContains(t, got.said, fmt.Sprintf("skipped %d NUL bytes", len(content)-len(strings.ReplaceAll(content, "\x00", ""))))
	}
	testlog.Expect(t, "a client's NULs", readContent(t, oneLine+"\x00\x00y").events(t)[0].Get("message"), "x\x00\x00y")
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

func TestWhatIsNoOverlapIsKept(t *testing.T) {
	oldest, _, _ := thirds()
	files := members{"a.log", "panic: x\n" + oneLine + "\n" + oneLine + "\n", "b.log", "panic: x\n" + oneLine + "y\n", "c.log", oldest}
	got := new(outcome).read(t.Context(), t, Request{Files: []string{files.folder(t)}, ForReport: true}).events(t)
	testlog.Expect(t, "a", testlog.Column(testlog.Where(got, "server", "a"), "message"), "panic: x x x")
	testlog.Expect(t, "b", testlog.Column(testlog.Where(got, "server", "b"), "message"), "panic: x xy")
	testlog.ExpectSame(t, testlog.Where(got, "server", "c"), readContent(t, oldest).events(t), "id", "tag", "server")
}

func TestMembersOfEtcdMaySayTheSameAtOnce(t *testing.T) {
	for _, name := range testlog.Names("logs/incidents/*") {
		got := readPaths(t, testlog.Path(name))
		testlog.Expect(t, got.said, strings.Contains(got.said, "overlap"), false)
	}
	log := incidentLog("etcd1")
	readPaths(t, members{"a/etcd1.log", log, "b/etcd1.log", log}.folder(t)).expectEntries(t, readContent(t, log))
	renamed := readPaths(t, members{"etcd1.log", log, "copy.log", log}.folder(t))
	testlog.Expect(t, "entries that count twice", len(renamed.events(t))-len(readContent(t, log).events(t)), 4)
}

func TestMemoryOfOverlapIsBounded(t *testing.T) {
	var m recentKeys
	for key := range uint64(3 * remembered) {
		m.remember(key, holder{file: 1})
	}
	_, _, hasRecent := m.find(2*remembered, holder{})
	testlog.Expect(t, "size, reach and admission", fmt.Sprint(len(m.newer)+len(m.older), hasRecent, m.hasForgotten), fmt.Sprint(2*remembered, true, true))
}
