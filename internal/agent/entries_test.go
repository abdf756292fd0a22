package agent

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestStackOrListCutByAChunkIsOneEventWithOneID(t *testing.T) {
	lines := slices.Concat(
		[]string{
			"E0512 07:00:01.000000       1 runtime.go:79] Observed a panic: boom", "goroutine 7 [running]:", "main.run(0x1)", "\t/src/main.go:12 +0x1d",
			"", "goroutine 8 [select]:", "created by main.main", "\t/src/main.go:9 +0x3",
		},
		testlog.Lines("cases/grpc-entry-split.log"), testlog.Lines("cases/healthz-tail-split.log"), testlog.Lines("cases/openapi-header-split.log"),
	)
	want := throughPlugin(t, testlog.Chunks(lines, len(lines)))
	testlog.Expect(t, "kinds", testlog.Column(want, "kind"), "panic etcd_unreachable health_check_failure aggregated_api_failure")
	for size := 1; size < len(lines); size++ {
		testlog.ExpectSame(t, throughPlugin(t, testlog.Chunks(lines, size)), want)
	}
}

// criPieces returns one chunk for each piece that the container runtime makes of a line.
func criPieces(line string) (chunks [][]byte) {
	pieces := slices.Collect(slices.Chunk([]byte(line), 16<<10))
	for i, piece := range pieces {
		logtag := "P"
		if i == len(pieces)-1 {
			logtag = "F"
		}
		readAt := testlog.ReadAt.Add(time.Duration(i) * time.Millisecond)
		chunks = append(chunks, testlog.Record(readAt, testlog.Map{"stream", "stdout", "logtag", logtag, "log", string(piece)}))
	}
	return chunks
}

func (r *rig) expectNoBodyIn(dir string) {
	r.t.Helper()
	written := r.log.String() + r.store.Lines()
	testlog.Must(r.t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			written += testlog.ReadFile(r.t, dir+"/"+name)
		}
		return err
	}))
	testlog.Expect(r.t, "a body is in state_dir, the log or the store", strings.Contains(written, testlog.Secret), false)
}

func TestAuditRecordInPiecesSurvivesKillsAndLeavesNoBody(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, "state_dir", dir)
	for _, chunk := range criPieces(testlog.AuditWithBodies(50_000)) {
		r.flush(Done, chunk)
		r.expectNoBodyIn(dir)
		r.kill()
	}
	r.wait(time.Second)
	r.Close()
	r.expectNoBodyIn(dir)
	r.expect("message", "update secrets shop/db: 200 after 1.25s (etcd)")
}

func TestAuditRecordWithoutItsFirstPieceLeavesNoBody(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, "state_dir", dir)
	for _, chunk := range criPieces(testlog.AuditWithBodies(50_000))[1:] {
		r.flush(Done, chunk)
		r.expectNoBodyIn(dir)
	}
	r.Close()
	r.expectNoBodyIn(dir)
	r.expect("problem", "no_header")
}

func TestKeepRawShowsTheBodiesOfAParsedRecord(t *testing.T) {
	record := testlog.Record(testlog.ReadAt, testlog.Map{"auditID", "a", "stage", "Panic", "requestObject", testlog.Map{"k", testlog.Secret}})
	testlog.ExpectContains(t, throughPlugin(t, [][]byte{record}, "keep_raw", "on")[0].Get("raw"), testlog.Secret)
}
