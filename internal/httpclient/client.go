// Package httpclient talks to the server that the url option names, for sinks
// and for readers of stores. It adds credentials, tenant and headers, sets up
// TLS, and keeps secrets out of every error.
package httpclient

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"
	"unsafe"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/config/version"
)

const (
	defaultMaxReply  = 16 << 20
	writeBufferBytes = 256 << 10
)

// A Client is safe for concurrent use.
type Client struct {
	url         url.URL
	client      *http.Client
	header      http.Header
	credentials *credentials
	timeout     time.Duration
}

// NewClient does not contact the server. The example is a URL, for the error about a missing or wrong one.
func NewClient(cfg *config.Target, example string) (*Client, error) {
	target, err := TargetURL(cfg, example, "http", "https")
	if err != nil {
		return nil, err
	}
	target.User = nil // it is in the credentials
	tlsConfig, err := TLSConfig(cfg)
	if err != nil {
		return nil, err
	}
	credentials, err := newCredentials(cfg)
	if err != nil {
		return nil, err
	}
	header := http.Header{"User-Agent": {"klogtrace/" + version.Version}}
	maps.Copy(header, cfg.Header)
	if cfg.TenantID != "" {
		header.Set("X-Scope-OrgID", cfg.TenantID)
	}
	// HTTP/1.1 only: a timeout closes the connection, where HTTP/2 would keep using a dead one.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: tlsConfig, TLSHandshakeTimeout: cfg.Timeout,
		DialContext:     (&net.Dialer{Timeout: cfg.Timeout}).DialContext,
		IdleConnTimeout: 50 * time.Second, MaxIdleConnsPerHost: 8, WriteBufferSize: writeBufferBytes,
		MaxResponseHeaderBytes: 1 << 20,
	}
	client := &http.Client{Transport: transport, CheckRedirect: followOnlyInPlace}
	return &Client{url: *target, client: client, header: header, credentials: credentials, timeout: cfg.Timeout}, nil
}

// followOnlyInPlace keeps credentials from other hosts, and a POST from
// becoming a GET whose 200 would pass for a delivery.
func followOnlyInPlace(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// URL returns a copy of the url option without its user, to build requests on.
func (c *Client) URL() *url.URL { return new(c.url) }

// Close closes the connections that are not in use.
func (c *Client) Close() { c.client.CloseIdleConnections() }

// A Request is what Do sends.
type Request struct {
	Method string // GET if empty
	URL    *url.URL
	Header http.Header
	// Body is not read after Do has returned, so it may be reused.
	Body []byte
	// MaxReply is the most bytes that are read of the reply; 16 MiB if zero.
	MaxReply int
}

// Do sends a request and reads its reply, within the timeout option. Any status
// is a reply. If none came, the error is a [*NoAnswerError].
func (c *Client) Do(ctx context.Context, request Request) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	body := &lentBody{bytes: request.Body}
	defer body.takeBack()
	req, err := c.prepare(ctx, &request, body)
	if err != nil {
		return nil, err
	}
	secrets, err := c.credentials.authorize(req, request.Body)
	if err != nil {
		return nil, err
	}
	r := &Reply{url: request.URL, secrets: secrets}
	if err := c.exchange(req, r, cmp.Or(request.MaxReply, defaultMaxReply)); err != nil {
		return nil, &NoAnswerError{target: r.Target(), cause: err, secrets: secrets}
	}
	return r, nil
}

func (c *Client) prepare(ctx context.Context, request *Request, body *lentBody) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, request.Method, request.URL.String(), nil)
	if err != nil {
		return nil, NoAnswer(request.URL, err)
	}
	if len(request.Body) > 0 {
		req.ContentLength = int64(len(request.Body))
		newReader := body.readers()
		req.Body = io.NopCloser(newReader())
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(newReader()), nil }
	}
	maps.Copy(req.Header, c.header)
	maps.Copy(req.Header, request.Header)
	if host := c.header.Get("Host"); host != "" {
		req.Host = host
	}
	return req, nil
}

func (c *Client) exchange(req *http.Request, r *Reply, maxReply int) error {
	resp, err := c.client.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(maxReply)+1))
	if err != nil {
		return err
	}
	if len(body) > maxReply {
		return fmt.Errorf("its reply of status %d is longer than %d bytes", resp.StatusCode, maxReply)
	}
	r.Status = resp.StatusCode
	r.Header = resp.Header
	r.Body = unsafe.String(unsafe.SliceData(body), len(body)) // nothing else holds it, and a copy would double a large reply
	return nil
}
