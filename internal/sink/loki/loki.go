// Package loki pushes events to Loki. Each request holds one stream, because
// Loki reports only the last stream's error: a loss in another one gets a 204.
package loki

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/push"
)

// statusBlocked says that ingestion is blocked, and that the data was discarded.
const statusBlocked = 260

type lokiSink struct {
	*push.Target
	labeller *labeller
	pace     *pace
	asJSON   bool
	log      *slog.Logger
}

var _ sink.Divider = (*lokiSink)(nil)

// New returns the sink loki. The host's name is the label node of events that name none.
func New(server *config.Target, cfg *config.Loki, hostName string, log *slog.Logger) (sink.Sink, error) {
	target, err := push.NewTarget(server, "http://loki:3100", "/loki/api/v1/push")
	if err != nil {
		return nil, err
	}
	// Loki and its look-alikes disagree on whether gzipped protobuf is also in snappy, so gzip takes JSON.
	return &lokiSink{Target: target, labeller: newLabeller(cfg, hostName, log), pace: newPace(cfg), asJSON: server.Gzip, log: log}, nil
}

// BatchBytes makes it a [sink.Divider]. Each stream of a batch costs a request, however few events it has.
func (s *lokiSink) BatchBytes() int { return s.pace.batchBytes() }

// GroupOf goes by the labels shard and late. The user's own labels seldom differ within a chunk.
func (s *lokiSink) GroupOf(item *sink.Item) int64 {
	shard, _ := s.labeller.shardOf(item)
	return slotNumber(item)*mostShards + int64(shard)
}

func (s *lokiSink) Send(ctx context.Context, batch []*sink.Item) error {
	now := time.Now()
	return s.sendStreams(ctx, s.streamsOf(batch, func(item *sink.Item) bool { return s.labeller.isLate(item, now) }))
}

// sendStreams sends several streams at once, each at its own pace.
func (s *lokiSink) sendStreams(ctx context.Context, streams []*stream) error {
	errs := inParallel(streams, func(st *stream) error { return s.sendStream(ctx, st) })
	if i := slices.IndexFunc(errs, endsBatch); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

func (s *lokiSink) sendStream(ctx context.Context, st *stream) (atFault error) {
	for len(st.entries) > 0 {
		err := s.push(ctx, st.take(s.pace.pushBytes(time.Now())))
		if endsBatch(err) {
			return err
		}
		atFault = cmp.Or(atFault, err)
	}
	return atFault
}

// push sends one request, and settles its entries or returns an error.
func (s *lokiSink) push(ctx context.Context, st *stream) error {
	if err := push.WaitUntil(ctx, s.pace.reserve(st.selector, st.size(), time.Now())); err != nil {
		return sink.Mark(fmt.Errorf("stream_rate or total_rate left no time to send: %w", err), sink.ErrBusy)
	}
	r, err := s.post(ctx, st)
	switch {
	case err != nil:
		return err
	case push.Acknowledged(r):
		st.accept()
		return nil
	case r.Status == statusBlocked:
		return sink.Mark(fmt.Errorf("%v; Loki blocks this tenant's ingestion (block_ingestion_until)", r), sink.ErrBusy)
	case r.Status == http.StatusTooManyRequests:
		return s.slowDown(st, r)
	case r.Status == http.StatusBadRequest && !r.IsWebPage():
		return s.settleRefusal(ctx, st, r)
	}
	return push.Failure(r)
}

func (s *lokiSink) post(ctx context.Context, st *stream) (*httpclient.Reply, error) {
	body := push.NewBuffer()
	defer body.Release()
	if s.asJSON {
		body.Bytes = st.appendJSON(body.Bytes)
		return s.Post(ctx, "application/json", body.Bytes)
	}
	body.Bytes = st.appendProtobuf(body.Bytes)
	return s.Post(ctx, "application/x-protobuf", body.Bytes)
}

// slowDown answers a 429. A push that is larger than the tenant's burst gets one on every try.
// One that is a small part of its rate has only met other writers, and smaller pushes would not help.
func (s *lokiSink) slowDown(st *stream, r *httpclient.Reply) error {
	rate := tenantRate(r.Body)
	const smallPart = 4
	if rate/smallPart < st.size() {
		s.pace.shrink(st.size(), time.Now())
	}
	if len(st.entries) == 1 && 0 < rate && rate < st.size() {
		// This event may never pass, so it is no reason for the others to wait.
		return fmt.Errorf("%v; raise ingestion_burst_size_mb", r)
	}
	return push.Failure(r)
}

// settleRefusal answers a 400, after which Loki has stored all entries but those that it names.
func (s *lokiSink) settleRefusal(ctx context.Context, st *stream, r *httpclient.Reply) error {
	refusal := readRefusal(r.Body)
	if !refusal.namesEntries() {
		return fmt.Errorf("%v; %s", r, adviceOnSettings(r))
	}
	st.sort()
	statuses, certain := refusal.statuses(st.entries)
	if !certain {
		// Smaller pushes show which entries are meant. Loki drops the others as repeats.
		return s.sendStreams(ctx, st.halves())
	}
	var behind []*sink.Item
	var tooEarly error
	answer := r.String()
	for i, status := range statuses {
		switch item := st.entries[i].item; {
		case status == stored:
			item.Outcome = sink.Accepted
		case status == tooNew: // time mends it
			tooEarly = sink.Mark(errors.New(answer+"; "+adviceOnEntry[status]), sink.ErrEventsAtFault)
		case status == tooFarBehind && !st.late && s.labeller.lateAfter > 0:
			behind = append(behind, item)
		default:
			item.Outcome, item.Reason = sink.Refused, answer+"; "+adviceOnEntry[status]
		}
	}
	// Their stream is further ahead than our clock suggests, or Loki's window is under an hour.
	return cmp.Or(s.sendStreams(ctx, s.streamsOf(behind, func(*sink.Item) bool { return true })), tooEarly)
}
