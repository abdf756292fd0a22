package redact_test

import (
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// BenchmarkShaping copies, shapes and encodes the events of a log with each option.
func BenchmarkShaping(b *testing.B) {
	log := testlog.Join(testlog.NewGenerator(1, false).Lines(20_000))
	var events []*parser.Event
	for ev := range parser.Events(strings.Lines(log), parser.Options{}) {
		events = append(events, ev.Clone())
	}
	var encoder event.Encoder
	var line []byte
	origin := new(event.Origin)
	for _, option := range [][]string{
		{"nothing", ""}, {"attributes", "cluster=prod,env=eu"}, {"drop_keys", "pid,$request['user_agent']"}, {"redact", "users,ips,secret_names"}, {"redact", "all"},
	} {
		b.Run(option[0], func(b *testing.B) {
			cfg, err := config.Load(testlog.Lookup(option...))
			testlog.Must(b, err)
			shaper := redact.New(&cfg.Events)
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				for _, ev := range events {
					shaped := event.Event{Event: ev.Clone(), Origin: origin, Dropped: cfg.Dropped}
					if shaper != nil {
						shaper.Shape(&shaped)
					}
					line = encoder.Append(line[:0], &shaped)
				}
			}
		})
	}
}
