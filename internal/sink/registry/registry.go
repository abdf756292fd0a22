// Package registry finds a sink by its name.
package registry

import (
	"log/slog"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/elasticsearch"
	"github.com/klogtrace/klogtrace/internal/sink/file"
	"github.com/klogtrace/klogtrace/internal/sink/forward"
	"github.com/klogtrace/klogtrace/internal/sink/loki"
	"github.com/klogtrace/klogtrace/internal/sink/otlp"
)

var constructors = map[string]func(*config.Delivery, *slog.Logger) (sink.Sink, error){
	"stdout":        file.NewStdout,
	"file":          file.New,
	"loki":          loki.New,
	"elasticsearch": elasticsearch.New,
	"otlp":          otlp.New,
	"forward":       forward.New,
}

// New returns the configured sink. It does not contact the target, which may be down.
func New(cfg *config.Delivery, log *slog.Logger) (sink.Sink, error) {
	return constructors[cfg.Sink](cfg, log)
}
