package agent

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type discard struct{}

func (discard) Close() {}

func (discard) Send(_ context.Context, batch []*sink.Item) error {
	for _, item := range batch {
		item.Outcome = sink.Accepted
	}
	return nil
}

// BenchmarkFlush is everything between the host and the sink, in MB of log a second. The logs are a backlog.
func BenchmarkFlush(b *testing.B) {
	cluster := func() []string { return testlog.NewGenerator(1, false).Lines(120_000) }
	traces := func() []string { return testlog.NewGenerator(1, true).Lines(120_000) }
	audit := func() []string { return testlog.NewAuditGenerator(1).Lines(25_000) }
	for _, variant := range []struct {
		name    string
		lines   func() []string
		options map[string]string
	}{
		{"cluster", cluster, nil},
		{"cluster-undiagnosed", cluster, map[string]string{"diagnose": "off"}},
		{"cluster-metrics", cluster, map[string]string{"metrics_listen": ":0"}},
		{"cluster-filtered", cluster, map[string]string{"kinds": "trace,stall"}},
		{"traces", traces, nil},
		{"control-characters", func() []string { return []string{head + strings.Repeat("\x00", 7_900_000)} }, nil},
		{"audit", audit, nil},
		{"audit-undiagnosed", audit, map[string]string{"diagnose": "off"}},
		{"audit-metrics", audit, map[string]string{"metrics_listen": ":0"}},
		{"audit-filtered", audit, map[string]string{"audit_keep": "slow,failed"}},
	} {
		b.Run(variant.name, func(b *testing.B) { benchmarkFlush(b, variant.lines(), variant.options) })
	}
}

func benchmarkFlush(b *testing.B, lines []string, options map[string]string) {
	const chunkBytes = 2 << 20
	size := len(testlog.Join(lines))
	chunks := testlog.Chunks(lines, max(len(lines)*chunkBytes/size, 1))
	cfg, err := config.Load(func(key string) string { return options[key] })
	testlog.Must(b, err)
	var now time.Time
	clock := func() time.Time { return now }
	env := Env{Log: logging.New(func(string, string) {}, clock), Now: clock, Zone: time.UTC, Sink: discard{}}
	if cfg.MetricsListen != "" {
		env.Metrics = metrics.NewSet()
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	before := cpuTime(b)
	for b.Loop() {
		// An engine skips the times that it has judged, so each round has a new one.
		now = testlog.ReadAt
		f, err := New(partsOf(cfg), env)
		testlog.Must(b, err)
		for _, chunk := range chunks {
			if f.Flush(b.Context(), "kube-apiserver", chunk) != Done {
				b.Fatal("not delivered")
			}
			now = now.Add(5 * time.Second)
			if f.diagnosis != nil {
				f.diagnosis.Step()
			}
		}
		f.Close()
	}
	b.ReportMetric(float64(cpuTime(b)-before)/float64(b.N*size), "CPU-ns/B")
}

// cpuTime includes the garbage collector's threads, and varies less than wall time on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	testlog.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
