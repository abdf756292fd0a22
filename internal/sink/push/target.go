// Package push is what the HTTP sinks share: compression, Retry-After, and what a status means for a batch.
package push

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/sink"
)

const longestHoldBack = 5 * time.Minute

// A Target is the server of an HTTP sink.
type Target struct {
	URL *url.URL // where Post sends to

	client    *httpclient.Client
	gzip      bool
	timeout   time.Duration
	notBefore atomic.Int64 // from Retry-After, in Unix nanoseconds
}

// NewTarget gives a url without a path the usual one.
func NewTarget(cfg *config.Target, example, usualPath string) (*Target, error) {
	client, err := httpclient.NewClient(cfg, example)
	if err != nil {
		return nil, err
	}
	t := &Target{URL: client.URL(), client: client, gzip: cfg.Gzip, timeout: cfg.Timeout}
	if t.URL.Path == "" || t.URL.Path == "/" {
		t.URL.Path = usualPath
	}
	return t, nil
}

// Close closes the connections.
func (t *Target) Close() { t.client.Close() }

// Post sends a batch, compressed if the options say so.
func (t *Target) Post(ctx context.Context, contentType string, body []byte) (*httpclient.Reply, error) {
	header := http.Header{"Content-Type": {contentType}}
	if t.gzip {
		packed := NewBuffer()
		defer packed.Release()
		packed.writeGzipped(body)
		body = packed.Bytes
		header.Set("Content-Encoding", "gzip")
	}
	return t.Do(ctx, httpclient.Request{Method: http.MethodPost, URL: t.URL, Header: header, Body: body})
}

// Do sends any request. Its error wraps sink.ErrBusy or sink.ErrUnreachable.
func (t *Target) Do(ctx context.Context, request httpclient.Request) (*httpclient.Reply, error) {
	if err := t.holdBack(ctx); err != nil {
		return nil, err
	}
	r, err := t.client.Do(ctx, request)
	if err != nil {
		return nil, sink.Mark(err, sink.ErrUnreachable)
	}
	if r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError {
		t.notBefore.Store(time.Now().Add(retryAfter(r.Header.Get("Retry-After"))).UnixNano())
	}
	return r, nil
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestHoldBack)
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(date), 0), longestHoldBack)
	}
	return 0
}

// holdBack waits out a short Retry-After, and leaves a longer one to the sender.
func (t *Target) holdBack(ctx context.Context) error {
	until := time.Unix(0, t.notBefore.Load())
	if time.Until(until) < t.timeout/2 && WaitUntil(ctx, until) == nil {
		return nil
	}
	return &sink.BusyError{Target: config.Redact(t.URL), Wait: time.Until(until)}
}

// WaitUntil returns at a time, or earlier with the error of ctx.
func WaitUntil(ctx context.Context, until time.Time) error {
	wait := time.Until(until)
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
