package store

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/deliver"
	"github.com/klogtrace/klogtrace/internal/httpclient"
)

const (
	// A page starts small, since nothing is known about the size of its rows. The most is Loki's default limit.
	fewestRows, firstRows, mostRows = 10, 500, 5000

	maxReplyBytes = 64 << 20
	mostRetries   = 3
)

// A pager holds what both stores need to ask for one page after another.
type pager struct {
	client  *httpclient.Client
	query   Query
	cursor  cursor
	backoff deliver.Backoff
	taken   int // entries so far
	rows    int // asked for in the next page
	maxRows int
}

func newPager(client *httpclient.Client, query Query) pager {
	return pager{
		client: client, query: query, cursor: cursor{nanos: query.Since.UnixNano()},
		backoff: deliver.NewBackoff(), rows: firstRows, maxRows: mostRows,
	}
}

// url returns that of an API. The user may have given the sink's url, which ends in sinkPath.
func (p *pager) url(sinkPath string, path ...string) *url.URL {
	target := p.client.URL()
	target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), sinkPath) + "/"
	target.RawPath = ""
	return target.JoinPath(path...)
}

// A retryableError is a failure that another try may get past.
type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }

func (p *pager) do(ctx context.Context, request httpclient.Request) (*httpclient.Reply, error) {
	request.MaxReply = maxReplyBytes
	reply, err := p.client.Do(ctx, request)
	switch {
	case err != nil:
		return nil, retryableError{err}
	case reply.OK():
		return reply, nil
	case reply.Status == http.StatusTooManyRequests || reply.Status >= http.StatusInternalServerError:
		return reply, retryableError{reply.Err()}
	}
	return reply, reply.Err()
}

var signOfTooManyRows = regexp.MustCompile(`max entries limit|larger than (the )?max|[Tt]oo [Ll]arge|circuit_breaking|longer than`)

// prepareRetry returns nil when it is time to try again after an error, or else the error.
func (p *pager) prepareRetry(ctx context.Context, err error) error {
	if signOfTooManyRows.MatchString(err.Error()) && p.rows > fewestRows {
		p.rows = max(p.rows/2, fewestRows)
		p.maxRows = p.rows
		return nil
	}
	if !errors.As(err, new(retryableError)) || p.backoff.Failures == mostRetries {
		return err
	}
	p.backoff.Fail(err, time.Now())
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(p.backoff.Wait(time.Now())):
		return nil
	}
}

// A cursor is the latest time that has been read, and the entries of that time.
// The next query starts at that time, not after it, as more entries may tie on it.
type cursor struct {
	nanos int64
	seen  map[uint64]struct{}
}

// isNew moves the cursor to an entry, unless that has been read before.
func (c *cursor) isNew(nanos int64, identity string) bool {
	if nanos < c.nanos {
		return false
	}
	if nanos > c.nanos || c.seen == nil {
		c.moveTo(nanos)
	}
	key := xxh3.HashString(identity)
	_, seen := c.seen[key]
	c.seen[key] = struct{}{}
	return !seen
}

func (c *cursor) moveTo(nanos int64) {
	c.nanos = nanos
	c.seen = make(map[uint64]struct{})
}
