package agent

import (
	"regexp"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// The chunks are small, so that blocks are cut and go through the carry-over.
func TestShapingReachesEveryEventAndTheMetrics(t *testing.T) {
	samples := []string{testlog.ClusterB, "logs/incidents/v1.33-v2/apiserver.log.gz", "logs/incidents/v1.33-v2/audit.log.gz"}
	r := newRig(t, "redact", "users,ips,secret_names", "attributes", "cluster=prod", "drop_keys", "pid", "keep_raw", "on")
	for _, sample := range samples {
		r.flush(Done, testlog.Chunks(testlog.Lines(sample), 7)...)
		r.wait(2 * r.cfg.TraceTimeout)
	}
	served := regexp.MustCompile(`(?m)^# HELP .*`).ReplaceAllString(string(r.metrics.Text()), "")
	events := r.store.Lines()
	testlog.ExpectContains(t, served, "klogtrace_")
	testlog.ExpectContains(t, events, `"kind":"stall"`, `"user":"user-`, `"client_ip":"ip-`, `"name":"secret-`)
	testlog.Expect(t, "private values", strings.Join(testlog.PrivateValuesOf(t, samples...).In(events+served), " "), "")
	testlog.Expect(t, "events with attributes", strings.Count(events, `"attributes":{"cluster":"prod"}`), strings.Count(events, "\n"))
	testlog.Expect(t, "dropped keys", strings.Count(events, `"pid":`), 0)
}

func TestARandomRedactKeyOutlastsTheProcess(t *testing.T) {
	standIn := func(dir string, key config.Secret) string {
		r := &rig{t: t, cfg: load(t, "redact", "ips", "state_dir", dir), time: testlog.ReadAt}
		r.cfg.RedactKey = key // as another process would have made it up
		testlog.Must(t, r.start())
		r.flush(Done, testlog.Chunk(0, head+"from 10.1.2.3"))
		r.Close()
		return testlog.Column(r.events(), "message")
	}
	dir := t.TempDir()
	first := standIn(dir, "one")
	testlog.Expect(t, "after a restart", standIn(dir, "two"), first)
	if other := standIn(t.TempDir(), "two"); other == first {
		t.Errorf("another agent gives the same stand-in: %s", other)
	}
}
