package agent

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	testlog.Must(t, err)
	return content
}

func TestHalfBlockSurvivesRestarts(t *testing.T) {
	r := newRig(t, "state_dir", t.TempDir())
	first, second := halvesOf("1")
	r.flush(Done, first)
	r.Close()
	testlog.Must(t, r.start())
	r.wait(59 * time.Second)
	r.kill()
	r.flush(Done, second)
	r.kill()
	r.flush(Done, first, second) // replayed
	r.wait(2 * time.Hour)
	testlog.ExpectSame(t, r.events(), throughPlugin(t, testlog.Chunks(blockOf("1"), 4)))
}

func TestRestoredFragmentWaitsAMinute(t *testing.T) {
	r := newRig(t, "state_dir", t.TempDir())
	first, _ := halvesOf("1")
	r.flush(Done, first)
	r.time = r.time.Add(24 * time.Hour)
	r.kill()
	r.wait(59 * time.Second)
	r.expect("problem", "")
	r.wait(time.Second)
	r.expect("problem", "incomplete")
}

// Each directory was written by the commit that fixed its format. The first two chunks were
// delivered, and the other three were flushed while the target was down.
func TestEveryFormatOpens(t *testing.T) {
	first, second := halvesOf("1")
	joinedFirst, joinedSecond := halvesOf("2")
	value := testlog.Chunks([]string{head + `"m" k=<`, "\tlatin1 \xe9", "\tb", " >"}, 1)
	want := throughPlugin(t, [][]byte{first, second, joinedFirst, joinedSecond, bytes.Join(value, nil)})
	for _, saved := range []string{"testdata/state-v1", "testdata/state-v2", "testdata/state-v3"} {
		for _, target := range []string{"stdout", "loki"} {
			dir := t.TempDir()
			testlog.Must(t, os.CopyFS(dir, os.DirFS(saved)))
			r := newRig(t, "state_dir", dir, "sink", target)
			testlog.ExpectContains(t, string(readFile(t, filepath.Join(dir, "state"))), "klogtrace state version 3\n")
			r.kill() // what was migrated opens too
			r.flush(Done, first, joinedFirst, value[0], value[1], joinedSecond, value[2], value[3], second)
			r.wait(time.Hour)
			testlog.ExpectSame(t, r.events(), want)
			testlog.Expect(t, "damage", strings.Contains(r.log.String(), "damaged"), false)
		}
	}
}

func TestDamagedStateIsSetAside(t *testing.T) {
	for _, saved := range []string{"testdata/state-v1/state", "testdata/state-v2/state"} {
		sound := readFile(t, saved)
		for _, damaged := range [][]byte{{}, []byte("junk"), sound[:30], bytes.Replace(sound, []byte("first"), []byte("fir5t"), 1)} {
			dir := t.TempDir()
			testlog.Must(t, os.WriteFile(filepath.Join(dir, "state"), damaged, 0o600))
			r := newRig(t, "state_dir", dir)
			aside := filepath.Join(dir, "state.damaged-20261226T000000.000")
			testlog.ExpectContains(t, r.log.String(), "is damaged", aside)
			testlog.Expect(t, "kept", string(readFile(t, aside)), string(damaged))
		}
	}
}

func TestDamageToOneChangeCostsNoOther(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, "state_dir", dir)
	for _, number := range []string{"1", "2", "3"} {
		first, _ := halvesOf(number)
		r.flush(Done, first)
	}
	path := filepath.Join(dir, "state")
	testlog.Must(t, os.WriteFile(path, bytes.Replace(readFile(t, path), []byte("Trace[2]"), []byte("Trace[7]"), 1), 0o600))
	r.kill()
	r.wait(time.Minute)
	r.expect("trace.number", "1 3")
}

func TestStateDirIsRefused(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, "state_dir", dir)
	running := r.Flusher
	testlog.ExpectContains(t, r.start().Error(), "state_dir", "in use by another instance")
	running.Close()

	const newer = "klogtrace state version 4 in a form not known yet"
	testlog.Must(t, os.WriteFile(filepath.Join(dir, "state"), []byte(newer), 0o600))
	testlog.ExpectContains(t, r.start().Error(), "state_dir", "format version 4", "newer klogtrace")
	testlog.Expect(t, "untouched", string(readFile(t, filepath.Join(dir, "state"))), newer)
}

// isInOwnProcess reports whether the test runs in a process of its own. If not, it runs it in one.
func isInOwnProcess(t *testing.T) bool {
	t.Helper()
	const variable = "KLOGTRACE_OWN_PROCESS"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return false
}

// withFilesLimitedTo fails each write past a size, as a full disk would. The limit holds for the whole process.
func withFilesLimitedTo(t *testing.T, size uint64, do func()) {
	t.Helper()
	var before syscall.Rlimit
	testlog.Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	testlog.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}))
	defer func() { testlog.Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }()
	do()
}

func TestFullDiskMeansRetry(t *testing.T) {
	if !isInOwnProcess(t) {
		return
	}
	r := newRig(t, "state_dir", t.TempDir())
	first, second := halvesOf("1")
	for _, chunk := range [][]byte{first, second} {
		withFilesLimitedTo(t, uint64(stateSize(r))+20, func() { r.flush(Retry, chunk) })
		r.expect("id", "") // a closed entry is not sent before it is on disk
		r.flush(Done, chunk)
	}
	r.kill()
	r.wait(time.Second)
	testlog.ExpectContains(t, r.log.String(), "cannot write to state_dir", "file too large")
	r.expect("trace.number", "1")
}

func TestAFullDiskStillDrains(t *testing.T) {
	if !isInOwnProcess(t) {
		return
	}
	r := newRig(t, "state_dir", t.TempDir(), "sink", "loki")
	r.flush(Done, testlog.Chunk(0, head+"a"), testlog.Chunk(1, head+"poison"), testlog.Chunk(2, head+"b"))
	r.store.Gate = sinktest.FailOn("poison")
	withFilesLimitedTo(t, 0, func() {
		r.flush(Retry, testlog.Chunk(3, head+"c"))
		r.kill()
		r.wait(time.Second)
		r.wait(time.Second)
	})
	testlog.Expect(t, "delivered", len(r.events()), 2)
	r.store.Gate = nil
	r.flush(Done, testlog.Chunk(3, head+"c"))
	r.wait(time.Minute)
	testlog.Expect(t, "all, once", len(r.events()), 4)
}

func stateSize(r *rig) int {
	return len(testlog.ReadFile(r.t, filepath.Join(r.cfg.StateDir, "state")))
}

func TestStateIsWrittenOnlyWhenItChanges(t *testing.T) {
	r := newRig(t, "state_dir", t.TempDir())
	first, _ := halvesOf("1")
	r.flush(Done, first)
	before := stateSize(r)
	r.flush(Done, first, testlog.Chunk(9, head+"x"), testlog.Chunk(10, blockOf("2")...))
	r.wait(time.Second)
	r.Close()
	testlog.Expect(t, "size", stateSize(r), before)
}

func TestHoldingAFragmentWritesLittle(t *testing.T) {
	r := newRig(t, "state_dir", t.TempDir(), "kinds", "stall")
	for i := range 8100 {
		r.flush(Done, testlog.Chunk(i, head+"x"))
	}
	before := stateSize(r)
	first, _ := halvesOf("1")
	r.flush(Done, first)
	testlog.ExpectBetween(t, "bytes written", stateSize(r)-before, 1, 2000)
}

func TestALongStateFileIsShortened(t *testing.T) {
	r := newRig(t, "state_dir", t.TempDir())
	first, second := halvesOf("1")
	r.flush(Done, first)
	for i := range 20 {
		r.flush(Done, testlog.Chunk(10+i, fmt.Sprint(head, `"m" n=`, i, " k=<"), "\t"+strings.Repeat("v", 50_000)), testlog.Chunk(40+i, " >"))
	}
	testlog.ExpectBetween(t, "bytes at first", stateSize(r), 1<<20, 1<<30)
	r.wait(time.Second)
	testlog.ExpectBetween(t, "bytes afterwards", stateSize(r), 1, 5000)
	r.kill()
	r.flush(Done, second)
	r.kill()
	r.wait(time.Hour)
	testlog.Expect(t, "whole events", [2]int{len(r.events()), len(testlog.Where(r.events(), "problem", ""))}, [2]int{21, 21})
}

func TestStateDirMayBeRemovedWhileRunning(t *testing.T) {
	for _, target := range []string{"stdout", "loki"} {
		dir := filepath.Join(t.TempDir(), "state")
		r := newRig(t, "state_dir", dir, "sink", target)
		agent := r.state.agent
		first, second := halvesOf("1")
		r.flush(Done, testlog.Chunk(9, head+"a"))
		testlog.Must(t, os.RemoveAll(dir))
		r.flush(Done, testlog.Chunk(10, head+"b"), first)
		r.drain()
		r.kill()
		r.flush(Done, second)
		r.drain()
		r.expect("kind", "log log trace")
		r.expect("problem", "  ")
		testlog.Expect(t, "agent", r.state.agent, agent)
	}
}

func TestAgentsWithStateDirsGiveDifferentIDs(t *testing.T) {
	chunks := [][]byte{testlog.Chunk(0, "no header", head+"dated")}
	dir := t.TempDir()
	one, again, other := throughPlugin(t, chunks, "state_dir", dir), throughPlugin(t, chunks, "state_dir", dir), throughPlugin(t, chunks, "state_dir", t.TempDir())
	testlog.ExpectSame(t, again, one)
	testlog.Expect(t, "without a time of its own", one[0].Get("id") == other[0].Get("id"), false)
	testlog.Expect(t, "with one", one[1].Get("id"), other[1].Get("id"))
}

func TestStallsGoToDiskOnlyIfTheirSendFails(t *testing.T) {
	chunk := testlog.Chunk(0, testlog.Lines(testlog.ClusterB)...)
	dir := t.TempDir()
	r := newRig(t, "state_dir", dir, "kinds", "stall")
	before := stateSize(r)
	r.flush(Done, chunk)
	r.wait(time.Minute)
	r.expect("kind", "stall stall stall stall")
	testlog.Expect(t, "not written", stateSize(r), before)

	failing := newRig(t, "state_dir", t.TempDir(), "kinds", "stall")
	failing.store.Down = true
	failing.flush(Done, chunk)
	failing.wait(2 * time.Hour)
	failing.store.Down = false
	for range 2 { // the second start must find them gone
		failing.kill()
		failing.wait(time.Second)
	}
	testlog.Expect(t, "sent once", failing.store.Lines(), r.store.Lines())
}

func TestRefusedEventsAreKept(t *testing.T) {
	dir := t.TempDir()
	r := newRig(t, "state_dir", dir)
	r.store.Decide = func(item *sink.Item) (sink.Outcome, bool) {
		if bytes.Contains(item.Line, []byte("bad")) {
			return sink.Refused, false
		}
		return sink.Accepted, true
	}
	r.flush(Done, testlog.Chunk(0, head+"a", head+"bad", head+"b"))
	r.expect("message", "a b")
	rejected := testlog.Events(t, string(readFile(t, filepath.Join(dir, "rejected.jsonl"))))
	testlog.Expect(t, "kept", testlog.Column(rejected, "event.message")+": "+testlog.Column(rejected, "reason"), "bad: a bad document")
	testlog.ExpectContains(t, r.log.String()+string(r.metrics.Text()), "events were refused for good", "(events=1)", "klogtrace_refused_events_total 1\n")
}

func TestNoPieceOfAnAuditBodyReachesStateDir(t *testing.T) {
	pieces := []string{
		`{"kind":"Event","apiVersion":"audit.k8s.io/v1","auditID":"a","stage":"ResponseComplete","verb":"get","responseObject":{"data":{"k":"hunter2`,
		`hunter2hunter2`, `hunter2"}},"stageTimestamp":"2026-05-12T07:00:01.000000Z"}`,
	}
	var chunks [][]byte
	for i, piece := range pieces {
		chunks = append(chunks, testlog.Chunk(i, "2026-05-12T07:00:01Z stdout "+"PPF"[i:i+1]+" "+piece))
	}
	for _, order := range [][]int{{0, 1, 2}, {1, 0, 2}} {
		r := newRig(t, "state_dir", t.TempDir())
		for _, i := range order {
			r.flush(Done, chunks[i])
		}
		state := readFile(t, filepath.Join(r.cfg.StateDir, "state"))
		testlog.ExpectContains(t, string(state), "auditID")
		testlog.ExpectLacks(t, string(state), "hunter2")
	}
}
