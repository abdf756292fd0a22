// Package elasticsearch stores events in Elasticsearch or OpenSearch, through the bulk API.
package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/push"
)

type bulkSink struct {
	*push.Target
	destination destination
	template    *installer // nil unless it is managed
	blocked     blockedIndices
	generateID  bool
	indexFields bool
}

// New returns the sink elasticsearch.
func New(server *config.Target, cfg *config.Elasticsearch, log *slog.Logger) (sink.Sink, error) {
	target, err := push.NewTarget(server, "http://elasticsearch:9200", "/")
	if err != nil {
		return nil, err
	}
	base := *target.URL
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/_bulk") + "/"
	base.RawPath = ""
	s := &bulkSink{Target: target, destination: destination{name: cfg.Index}, generateID: cfg.GenerateID, indexFields: cfg.IndexFields}
	target.URL = base.JoinPath(cfg.Index, "_bulk")
	if cfg.LogstashFormat {
		s.destination = destination{name: cmp.Or(cfg.LogstashPrefix, cfg.Index), daily: true}
		target.URL = base.JoinPath("_bulk")
	}
	query := target.URL.Query()
	// Without items.*.status the successes would be left out, and positions would shift.
	query.Set("filter_path", "errors,error,items.*.status,items.*.error,items.*.failure_store")
	if cfg.IngestPipeline != "" {
		query.Set("pipeline", cfg.IngestPipeline)
	}
	target.URL.RawQuery = query.Encode()
	if cfg.ManageTemplate {
		s.template = &installer{target: target, base: &base, destination: s.destination, log: log}
	}
	return s, nil
}

func (s *bulkSink) Send(ctx context.Context, batch []*sink.Item) error {
	if s.template == nil {
		return s.write(ctx, batch)
	}
	if err := s.template.ensure(ctx); err != nil {
		return err
	}
	err := s.write(ctx, batch)
	if err != nil && !errors.Is(err, sink.ErrEventsAtFault) {
		s.template.tryAgainSoon()
	}
	return err
}

func (s *bulkSink) write(ctx context.Context, batch []*sink.Item) error {
	batch, heldBack := s.blocked.without(batch, s.destination)
	if len(batch) == 0 {
		return heldBack
	}
	body := push.NewBuffer()
	defer body.Release()
	for _, item := range batch {
		body.Bytes = s.appendAction(body.Bytes, item)
		body.Bytes = s.appendDocument(body.Bytes, item)
	}
	r, err := s.Post(ctx, "application/x-ndjson", body.Bytes)
	if err != nil {
		return err
	}
	if !r.OK() {
		return push.Failure(r)
	}
	return cmp.Or(s.settle(batch, r), heldBack)
}

func (s *bulkSink) appendAction(b []byte, item *sink.Item) []byte {
	b = append(b, `{"create":{`...)
	if s.destination.daily {
		b = append(b, `"_index":`...)
		b = rawjson.AppendString(b, s.destination.indexOn(item.Time))
	}
	if s.destination.daily && s.generateID {
		b = append(b, ',')
	}
	if s.generateID {
		b = append(b, `"_id":"`...)
		b = item.ID.AppendHex(b)
		b = append(b, '"')
	}
	return append(b, "}}\n"...)
}
