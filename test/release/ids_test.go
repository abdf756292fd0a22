package release

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

const dated = "I0512 07:00:01.000000       1 a.go:1] x"

var block = []string{
	`I0512 07:00:01.000000       1 a.go:1] Trace[1]: "Get" url:/api/v1/nodes/n,user-agent:k,client:1 (12-May-2026 07:00:00.000) (total time: 1000ms):`,
	`Trace[1]: ---"Txn call completed" 900ms (07:00:00.900)`,
	"Trace[1]: [1s] [1s] END",
}

func threeBlocks() (lines []string) {
	for _, marker := range []string{"Trace[1]", "Trace[2]", "Trace[3]"} {
		for _, line := range block {
			lines = append(lines, strings.Replace(line, "Trace[1]", marker, 1))
		}
	}
	return lines
}

func lastID(events []testlog.Event) string { return events[len(events)-1].Get("id") }

func TestIDsOfTheCommand(t *testing.T) {
	for _, c := range []struct {
		name, id string
		lines    []string
	}{
		{"a klog line", "fd008e17ee098abf938c2e0c85147bc2", []string{dated}},
		{"a line with a stream", "779f547a94cd8aca301c1f7376a95418", []string{"2026-05-12T07:00:01Z stderr F " + dated}},
		{"the third of identical lines", "a991fc2374a621f0cbd2cfc8435830ad", []string{dated, dated, dated}},
		{"a line in klog's JSON", "8c4307daa1d4dba11af71e402edb9c08", []string{`{"ts":1778569201000.123,"caller":"a.go:1","msg":"x","v":0}`}},
		{"a block", "3af488479b05dfa08949f6a27698759e", block},
		{"a block without a klog header", "d46a82637624892aa06c9d4d3ac33ae7", append([]string{block[0][len(dated)-1:]}, block[1:]...)},
		{"a line without a header, by the entry before it", "9d2d4d5fae46b2610881a267d942d8ad", []string{dated, "bare"}},
		{"a stall", "89d476407bef3f376f565ca57fb00808", threeBlocks()},
	} {
		cmd := exec.Command(host.Command, "parse", "--year", "2026")
		cmd.Stdin = strings.NewReader(testlog.Join(c.lines))
		testlog.Expect(t, c.name, lastID(testlog.Events(t, process.Output(t, cmd))), c.id)
	}
}

func TestIDsOfThePlugin(t *testing.T) {
	record := func(body ...any) [][]byte { return [][]byte{testlog.Record(testlog.ReadAt, testlog.Map(body))} }
	for _, c := range []struct {
		name, id string
		chunks   [][]byte
	}{
		{"a klog line", "321e18dc2a72c50da61cfb9155f67b49", testlog.Chunks([]string{dated}, 9)},
		{"the second of identical lines", "08948262d18b0cdc36aec0d8fe62be5b", testlog.Chunks([]string{dated, dated}, 9)},
		{"a line with source keys", "434de98264fe58f06bd58c3a409fbd18", record("log", dated, "stream", "stderr", "kubernetes", testlog.Map{"pod_name", "p"})},
		{"a line that Fluent Bit has read as CRI", "6bdde22517aa4c063243c87186d4bcf6", record("time", "2026-05-12T07:00:01Z", "stream", "stderr", "_p", "F", "log", dated)},
		{"klog's JSON as record keys", "435d911165af94132f67cbddfe399c83", record("ts", 1778569201000.123, "caller", "a.go:1", "msg", "x", "v", 0)},
		{"a block joined across chunks", "f5ea1e8c5f7e9012bcd9233fa67a7515", testlog.Chunks(block, 2)},
		{"a stall", "5e36dfab9fc7efc31885e29dc9473ddf", testlog.Chunks(threeBlocks(), 9)},
	} {
		testlog.Expect(t, c.name, lastIDOfThePlugin(t, c.chunks), c.id)
	}
}

// An entry without a precise time also has its agent in its id, which state_dir names.
func TestIDsThatNameTheAgent(t *testing.T) {
	for _, c := range []struct {
		name, id string
		chunks   [][]byte
	}{
		{"a line without a header, by its place", "6a7377b0fab6422ebb58ea49b4e3c364", testlog.Chunks([]string{dated, "bare"}, 9)},
		{"a record without text, by its place", "34e053581c048081cc0141994e6c6bc7", [][]byte{testlog.Record(testlog.ReadAt, testlog.Map{"cpu", 0.5})}},
	} {
		stateDir := filepath.Dir(testlog.WriteFile(t, "agent", "AGENT"))
		testlog.Expect(t, c.name, lastIDOfThePlugin(t, c.chunks, "state_dir", stateDir), c.id)
	}
}

func lastIDOfThePlugin(t *testing.T, chunks [][]byte, options ...string) string {
	t.Helper()
	var stdout strings.Builder
	h, err := host.Start(&stdout, nil)
	testlog.Must(t, err)
	testlog.Must(t, h.Run("klog", chunks, append(options, "exclude_kinds", "incident")...))
	return lastID(testlog.Events(t, stdout.String()))
}
