// Package otlp sends each trace to an OTLP/HTTP receiver as a tree of spans, and each slow audit record as a span.
package otlp

import (
	"context"
	"log/slog"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/protofield"
	"github.com/klogtrace/klogtrace/internal/sink/push"
	"github.com/klogtrace/klogtrace/parser"
)

const protobufType = "application/x-protobuf"

type otlpSink struct {
	*push.Target
	log *slog.Logger
}

// New returns the sink otlp.
func New(server *config.Target, log *slog.Logger) (sink.Sink, error) {
	target, err := push.NewTarget(server, "http://collector:4318", "/v1/traces")
	if err != nil {
		return nil, err
	}
	return &otlpSink{target, log}, nil
}

func (s *otlpSink) Send(ctx context.Context, batch []*sink.Item) error {
	body := push.NewBuffer()
	defer body.Release()
	for _, item := range batch {
		if tree := treeOf(item); tree != nil {
			body.Bytes = protofield.AppendBytes(body.Bytes, requestResourceSpans, tree.resourceSpans())
		} else {
			item.Outcome = sink.Skipped
		}
	}
	if len(body.Bytes) == 0 {
		return nil
	}
	r, err := s.Post(ctx, protobufType, body.Bytes)
	if err != nil {
		return err
	}
	return s.settle(batch, r)
}

// Takes makes it a [sink.Selector].
func (s *otlpSink) Takes(item *sink.Item) bool { return treeOf(item) != nil }

// treeOf returns nil for an event that has no form as spans.
func treeOf(item *sink.Item) *spanTree {
	if item.Lane == sink.Routine || item.Kind != parser.KindTrace && item.Kind != parser.KindAudit {
		return nil
	}
	ev, err := event.Decode(string(item.JSON()))
	switch {
	case err != nil:
		return nil
	case ev.Trace != nil && !ev.Trace.Start.IsZero(): // a block without its header has no date
		return &spanTree{ev, ev.Trace}
	case ev.EndsRequest() && ev.Request.Slow():
		// A record says how long each part took, but not when, so the parts are attributes of one span.
		request := ev.Request
		return &spanTree{ev, &parser.Trace{Name: request.Verb, Start: ev.Time.Add(-request.Duration), Duration: request.Duration}}
	}
	return nil
}
