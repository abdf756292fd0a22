package parser_test

import (
	"path"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func BenchmarkEvents(b *testing.B) {
	for _, name := range []string{testlog.ClusterA, testlog.ClusterB, "logs/lab/v1.17.log", "logs/lab/v1.34-v4.log", "logs/lab/v1.34-json.log"} {
		b.Run(path.Base(name), func(b *testing.B) {
			log := testlog.Read(name)
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				for ev := range parser.Events(strings.Lines(log), options) {
					if ev.Problem != "" {
						b.Fatal(ev.Problem)
					}
				}
			}
		})
	}
}
