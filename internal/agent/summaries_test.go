package agent

import (
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/statedir"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var lean = []string{"audit_keep", "slow,failed"}

// healthyLines are 150 seconds of a log.
var healthyLines = testlog.AuditRequest{Name: "a"}.Repeated(300, 500*time.Millisecond)

func (r *rig) expectRequests(want int) {
	r.t.Helper()
	testlog.Expect(r.t, "requests counted", testlog.RequestsIn(r.events()), want)
}

func TestSummariesDoNotDependOnChunks(t *testing.T) {
	whole := throughPlugin(t, testlog.Chunks(healthyLines, 300), lean...)
	testlog.Expect(t, "requests", testlog.Column(whole, "summary.requests"), "120 0 120 0 60 0")
	testlog.ExpectSame(t, throughPlugin(t, testlog.Chunks(healthyLines, 7), lean...), whole)
}

func TestAMinuteEndsWhenItsLogFallsSilent(t *testing.T) {
	r := newRig(t, lean...)
	r.flush(Done, testlog.Chunk(0, healthyLines[:10]...))
	r.wait(summary.Idle - time.Second)
	r.expectRequests(0)
	r.wait(time.Second)
	r.expectRequests(10)
}

func TestARetryCountsOnce(t *testing.T) {
	refused := testlog.AuditRequest{At: 150 * time.Second, Status: 429}.Repeated(20, time.Millisecond)
	chunk := testlog.Chunk(0, append(healthyLines[:300:300], refused...)...)
	r := newRig(t, lean...)
	r.store.Down = true
	r.flush(Retry, chunk, chunk)
	r.store.Down = false
	r.flush(Done, chunk, chunk)
	r.Close()
	r.expectRequests(320)
}

func TestAKillAfterAnyChunkLosesNoCountAndRepeatsNone(t *testing.T) {
	chunks := testlog.Chunks(healthyLines, 50)
	for killed := range chunks {
		r := newRig(t, append(lean, "state_dir", t.TempDir())...)
		r.flush(Done, chunks[:killed+1]...)
		r.kill()
		r.flush(Done, chunks[killed]) // replayed
		r.kill()
		// Tail reads some lines again, in a new chunk.
		r.flush(Done, testlog.Chunk(1000, healthyLines[50*killed+20:min(50*killed+60, 300)]...))
		r.wait(time.Second)
		r.kill()
		r.flush(Done, chunks[killed+1:]...)
		r.Close()
		r.expectRequests(300)
	}
}

func TestTheOpenMinuteOfAnOrphanIsSent(t *testing.T) {
	t.Setenv(statedir.RootVariable, t.TempDir())
	old := newRig(t, append(lean, "sink", "loki", "url", "http://old.invalid")...)
	old.flush(Done, testlog.Chunk(0, healthyLines[:10]...))
	old.abandon()
	heir := newRig(t, "sink", "loki", "url", "http://new.invalid")
	for range 3 {
		heir.wait(5 * time.Second)
	}
	heir.Close()
	heir.expectRequests(10)
}
