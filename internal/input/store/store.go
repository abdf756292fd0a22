// Package store reads logs and events straight from Loki or Elasticsearch.
package store

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/klogtrace/klogtrace/internal/httpclient"
)

// A Query says which entries are wanted.
type Query struct {
	// Since and Until are both included.
	Since, Until time.Time
	// Selector is "name=value,…", or a query in the store's own language.
	Selector string
	// Index is for Elasticsearch, and may be a list of patterns.
	Index string
}

func (q *Query) span() string {
	return "from " + q.Since.UTC().Format(time.RFC3339) + " to " + q.Until.UTC().Format(time.RFC3339)
}

// shareAt returns how much of the time lies before an instant.
func (q *Query) shareAt(nanos int64) float64 {
	return float64(nanos-q.Since.UnixNano()) / float64(q.Until.Sub(q.Since)+1)
}

var pairPattern = regexp.MustCompile(`^\s*([\w.@/-]+)=("[^"]*"|[^"=~\s]+)\s*$`)

// pairs returns the names and values of a selector, unless it is in the store's own language.
func (q *Query) pairs() (pairs [][2]string, ok bool) {
	if q.Selector == "" {
		return nil, true
	}
	for part := range strings.SplitSeq(q.Selector, ",") {
		found := pairPattern.FindStringSubmatch(part)
		if found == nil {
			return nil, false
		}
		pairs = append(pairs, [2]string{found[1], strings.Trim(found[2], `"`)})
	}
	return pairs, true
}

const (
	// pageRows is Loki's default limit for one query.
	pageRows     = 5000
	maxPageBytes = 64 << 20
)

// A pager holds what both stores need to ask for one page after another.
type pager struct {
	client *httpclient.Client
	query  Query
	rows   int // asked for in a page
	edge   edge
	// firstPause is before the first retry. Each later one is twice as long.
	firstPause time.Duration
	failures   int // in a row
}

func newPager(client *httpclient.Client, query Query) pager {
	return pager{client: client, query: query, rows: pageRows, edge: edge{nanos: query.Since.UnixNano()}, firstPause: 500 * time.Millisecond}
}

// A passingError is a failure that another try may get past.
type passingError struct {
	error
	tooLarge bool // a smaller page may
}

var signOfTooLarge = regexp.MustCompile(`max entries limit|larger than max|too large|circuit_breaking|longer than`)

func (p *pager) do(ctx context.Context, request httpclient.Request) (*httpclient.Reply, error) {
	request.MaxReply = maxPageBytes
	reply, err := p.client.Do(ctx, request)
	switch {
	case err != nil:
		return nil, passingError{err, signOfTooLarge.MatchString(err.Error())}
	case reply.OK():
		return reply, nil
	case signOfTooLarge.MatchString(reply.Body):
		return reply, passingError{reply.Err(), true}
	case reply.Status == http.StatusTooManyRequests || reply.Status >= http.StatusInternalServerError:
		return reply, passingError{error: reply.Err()}
	}
	return reply, reply.Err()
}

// prepareRetry returns nil when it is time to try again after an error, or else the error.
func (p *pager) prepareRetry(ctx context.Context, err error) error {
	const mostRetries, fewestRows = 3, 10
	passing, ok := errors.AsType[passingError](err)
	if ok && passing.tooLarge && p.rows > fewestRows {
		p.rows /= 2
		return nil
	}
	if !ok || p.failures == mostRetries {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(p.firstPause << p.failures):
		p.failures++
		return nil
	}
}

// An edge is the latest time that has been read, and the entries of that time.
// The next query starts at that time, not after it, as more entries may tie on it.
type edge struct {
	nanos int64
	seen  map[uint64]struct{}
}

// isNew moves the edge to an entry, unless that has been read before.
func (e *edge) isNew(nanos int64, identity string) bool {
	if nanos < e.nanos {
		return false
	}
	if nanos > e.nanos || e.seen == nil {
		e.moveTo(nanos)
	}
	key := xxh3.HashString(identity)
	_, seen := e.seen[key]
	e.seen[key] = struct{}{}
	return !seen
}

func (e *edge) moveTo(nanos int64) {
	const largestReused = 64 // clearing a map takes as long as it has ever been large
	if e.seen == nil || len(e.seen) > largestReused {
		e.seen = make(map[uint64]struct{})
	}
	clear(e.seen)
	e.nanos = nanos
}
