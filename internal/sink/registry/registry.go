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

// New returns the configured sink. It does not contact the target, which may be down.
func New(cfg *config.Delivery, log *slog.Logger) (sink.Sink, error) {
	switch cfg.Sink {
	case "stdout":
		return file.NewStdout(cfg.Timeout)
	case "file":
		return file.New(cfg.Path, cfg.Timeout)
	case "loki":
		return loki.New(&cfg.Target, &cfg.Loki, cfg.HostName, log)
	case "elasticsearch":
		return elasticsearch.New(&cfg.Target, &cfg.Elasticsearch, log)
	case "otlp":
		return otlp.New(&cfg.Target, log)
	case "forward":
		return forward.New(&cfg.Target, &cfg.Forward)
	}
	return nil, config.Errorf("sink", "there is no sink %q", cfg.Sink)
}
