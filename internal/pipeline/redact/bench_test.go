package redact_test

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

type encoding struct {
	encoder event.Encoder
	line    []byte
}

func (e *encoding) Consume(ev *event.Event) { e.line = e.encoder.Append(e.line[:0], ev) }
func (e *encoding) Sync(bool) error         { return nil }

// BenchmarkShaping takes a log from text to JSON with each option.
func BenchmarkShaping(b *testing.B) {
	log := testlog.Join(testlog.NewGenerator(1, false).Lines(20_000))
	for _, option := range [][]string{
		{"nothing", ""}, {"attributes", "cluster=prod,env=eu"}, {"drop_keys", "pid,$request['user_agent']"}, {"redact", "users,ips,secret_names"},
	} {
		b.Run(option[0], func(b *testing.B) {
			cfg, err := config.Load(testlog.Lookup(option...))
			testlog.Must(b, err)
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				readErr, _ := input.NewStream(&cfg.Pipeline, "log", new(encoding), func(message string) { b.Error(message) }).Read(strings.NewReader(log), false)
				testlog.Must(b, readErr)
			}
		})
	}
}
