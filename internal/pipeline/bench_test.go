package pipeline

import (
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/assemble"
	"github.com/klogtrace/klogtrace/internal/pipeline/stall"
	"github.com/klogtrace/klogtrace/internal/pipeline/summary"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// BenchmarkChain is the way from the lines of a chunk to their JSON.
func BenchmarkChain(b *testing.B) {
	b.Run("server", func(b *testing.B) { benchmarkChain(b, testlog.NewGenerator(1, false).Lines(5000)) })
	b.Run("audit", func(b *testing.B) { benchmarkChain(b, testlog.NewAuditGenerator(1).Lines(2000)) })
	b.Run("lean", func(b *testing.B) {
		benchmarkChain(b, testlog.NewAuditGenerator(1).Lines(2000), "audit_keep", "slow,failed")
	})
}

func benchmarkChain(b *testing.B, lines []string, options ...string) {
	cfg, err := config.Load(testlog.Lookup(options...))
	testlog.Must(b, err)
	var encoder event.Encoder
	var counter summary.Counter
	var output []byte
	chain := NewChain(&cfg.Pipeline, "agent", Ends{
		Output:    func(ev *event.Event) { output = encoder.Append(output, ev) },
		Stalls:    func(stall.Wait) []*event.Event { return nil },
		Summarise: func(r summary.Record) []*event.Event { return counter.Add(&r, 0) },
		Panicked:  func(report string) { b.Fatal(report) },
	})
	origin := &event.Origin{Tag: "klog.var.log.containers.kube-apiserver-cp1_kube-system_kube-apiserver-0123.log", Server: "kube-apiserver-cp1", Chunk: event.ID{1}}
	line := assemble.Line{Source: origin.Tag, Stream: "stderr", Unwrapped: true, Time: testlog.ReadAt, Meta: origin}
	b.SetBytes(int64(len(testlog.Join(lines))))
	b.ReportAllocs()
	for b.Loop() {
		output = output[:0]
		chain.ForgetEntries()
		assembler := chain.NewAssembler(chain.Entry)
		for line.Pos, line.Text = range lines {
			assembler.Add(&line)
		}
		assembler.Flush()
		chain.FlushSamples()
		chain.Emit(counter.Flush()...)
	}
}
