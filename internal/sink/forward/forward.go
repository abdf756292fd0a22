// Package forward sends events to a Fluent Bit or Fluentd over the forward protocol.
package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/rawjson/jsonpack"
	"github.com/klogtrace/klogtrace/internal/sink"
)

// forwardSink speaks the forward protocol in packed mode, the one in which
// Fluent Bit withholds its ack when an entry fails.
type forwardSink struct {
	url      *url.URL
	timeout  time.Duration
	identity identity
	dial     func(ctx context.Context, network, address string) (net.Conn, error)

	turn             chan struct{} // a lock that can be given up on
	conn             net.Conn
	entries, message *jsonpack.Buffer
}

// New returns the sink forward.
func New(server *config.Target, cfg *config.Forward) (sink.Sink, error) {
	target, err := httpclient.TargetURL(server, "tcp://aggregator:24224", "tcp", "tls")
	if err != nil {
		return nil, err
	}
	target.Host = net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), "24224"))
	s := &forwardSink{
		url: target, timeout: server.Timeout, identity: identityOf(cfg), dial: new(net.Dialer).DialContext, turn: make(chan struct{}, 1),
		entries: jsonpack.NewBuffer(), message: jsonpack.NewBuffer(),
	}
	if target.Scheme == "tls" {
		tlsConfig, err := httpclient.TLSConfig(server)
		if err != nil {
			return nil, err
		}
		s.dial = (&tls.Dialer{Config: tlsConfig}).DialContext
	} else if server.CAFile != "" || server.CertFile != "" {
		return nil, config.Errorf("url", "use the scheme tls, or ca_file and cert_file have no effect")
	}
	return s, nil
}

func (s *forwardSink) Send(ctx context.Context, batch []*sink.Item) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return s.unreachable(ctx.Err())
	}
	for len(batch) > 0 {
		sameTag := 1
		for sameTag < len(batch) && batch[sameTag].Origin.Tag == batch[0].Origin.Tag {
			sameTag++
		}
		if err := s.sendMessage(ctx, s.pack(batch[:sameTag])); err != nil {
			return s.unreachable(err)
		}
		sink.Settle(batch[:sameTag], sink.Accepted, "")
		batch = batch[sameTag:]
	}
	return nil
}

func (s *forwardSink) unreachable(cause error) error {
	if _, refused := errors.AsType[peerError](cause); refused {
		return sink.Mark(fmt.Errorf("%s: %w", config.Redact(s.url), cause), sink.ErrUnreachable)
	}
	return sink.Mark(httpclient.NoAnswer(s.url, cause), sink.ErrUnreachable)
}

func (s *forwardSink) sendMessage(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	reused := s.conn != nil
	err := s.exchange(ctx, id)
	if err != nil && reused && ctx.Err() == nil {
		return s.exchange(ctx, id) // the peer may have closed an idle connection
	}
	return err
}

// eventTime holds the seconds to the protocol's 32 bits, which end in 2106. The record keeps the true time.
func eventTime(t time.Time) uint64 {
	seconds := min(max(t.Unix(), 0), math.MaxUint32)
	return uint64(seconds)<<32 | uint64(t.Nanosecond())
}

// pack writes [tag, entries, options] into s.message, and returns the id to be acked.
func (s *forwardSink) pack(batch []*sink.Item) string {
	s.entries.Reset()
	for _, item := range batch {
		_ = s.entries.EncodeArrayLen(2)
		_ = s.entries.EncodeExtHeader(0, 8)
		s.entries.Write(binary.BigEndian.AppendUint64(s.entries.AvailableBuffer(), eventTime(item.Time)))
		s.entries.EncodeJSON(string(item.JSON()))
	}
	tag := cmp.Or(rawjson.CutText(batch[0].Origin.Tag, 256), "klogtrace")
	hash := event.Hash(tag, s.entries.Bytes())
	id := base64.StdEncoding.EncodeToString(hash[:])
	s.message.Reset()
	_ = s.message.Encode([]any{tag, s.entries.Bytes(), struct {
		Chunk string `msgpack:"chunk"`
		Size  int    `msgpack:"size"`
	}{id, len(batch)}})
	return id
}

func (s *forwardSink) exchange(ctx context.Context, id string) (err error) {
	isNew := s.conn == nil
	if isNew {
		conn, err := s.dial(ctx, "tcp", s.url.Host)
		if err != nil {
			return err
		}
		s.conn = conn
	}
	conn := s.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	defer func() {
		if !stop() || err != nil {
			s.disconnect()
		}
	}()
	if isNew && s.identity.sharedKey != "" {
		if err := s.identity.shakeHands(conn); err != nil {
			return err
		}
	}
	_, writeErr := conn.Write(s.message.Bytes())
	ackErr := readAck(conn, id)
	if errors.Is(ackErr, errWantsKey) {
		return ackErr // which is why the receiver hung up on a long message
	}
	return cmp.Or(writeErr, ackErr)
}

func (s *forwardSink) disconnect() {
	if s.conn != nil {
		_ = s.conn.SetDeadline(time.Now()) // so that TLS does not wait to say goodbye
		_ = s.conn.Close()
		s.conn = nil
	}
}

func (s *forwardSink) Close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.disconnect()
}
