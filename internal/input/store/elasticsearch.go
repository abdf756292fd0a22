package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/input/export"
)

// Elasticsearch reads Elasticsearch and OpenSearch through a scroll, which both have in the same
// form. Where that is refused, as by Amazon OpenSearch Serverless, it uses OpenSearch's point in time.
type Elasticsearch struct {
	pager
	scrollRefusal error // nil while scrolls work
}

// NewElasticsearch returns a reader that has asked for nothing yet.
func NewElasticsearch(client *httpclient.Client, query Query) *Elasticsearch {
	e := &Elasticsearch{pager: newPager(client, query)}
	e.rows = mostRows // a page that is too large gets an error
	return e
}

// Name returns the tag of the lines that are read.
func (*Elasticsearch) Name() string { return "elasticsearch" }

// Read starts a new search after a failure, since a scroll may have moved past a page that was lost.
func (e *Elasticsearch) Read(ctx context.Context, d *export.Decoder, advance func(share float64)) error {
	defer d.Flush()
	for {
		err := e.search(ctx, d, advance)
		if err == nil {
			break
		}
		if err = e.prepareRetry(ctx, err); err == nil {
			continue
		}
		if e.scrollRefusal != nil || !errors.As(err, new(refusedError)) {
			return err
		}
		e.scrollRefusal = err
	}
	if e.taken == 0 && !e.query.OnlyIncidents {
		return fmt.Errorf("has nothing in %s %s; check --index, --selector and --since", e.query.Index, e.query.span())
	}
	return nil
}

// A refusedError is an answer that another try would get again.
type refusedError struct{ error }

// A search is a way to page through the documents from the cursor on.
type search interface {
	// next is given the page before, or nil.
	next(ctx context.Context, before *searchPage) (*searchPage, error)
	// close frees the server's memory sooner than keepAlive would.
	close(ctx context.Context)
}

const keepAlive = "5m"

func (e *Elasticsearch) search(ctx context.Context, d *export.Decoder, advance func(share float64)) (err error) {
	var s search = &scroll{Elasticsearch: e}
	if e.scrollRefusal != nil {
		s = &pointInTime{Elasticsearch: e}
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		s.close(ctx)
	}()
	for page := (*searchPage)(nil); page == nil || !page.isLast; {
		if page, err = s.next(ctx, page); err != nil {
			return err
		}
		if reason := page.SkippedClusters(); reason != "" {
			d.Gap("holds only part of the result: " + reason)
		}
		if err := e.take(d, page.Hits.Hits); err != nil {
			return err
		}
		advance(e.query.shareAt(e.cursor.nanos))
	}
	return nil
}

func (e *Elasticsearch) take(d *export.Decoder, hits []hit) error {
	for _, h := range hits {
		if !e.cursor.isNew(h.Sort[0], h.Index+"/"+h.ID) {
			continue
		}
		e.taken++
		e.backoff.Reset()
		if err := d.Hit(h.ID, string(h.Source)); err != nil {
			return err
		}
	}
	return nil
}

type object = map[string]any

func (e *Elasticsearch) searchBody() object {
	// An index that keeps only milliseconds has the cursor's documents at the start of its millisecond.
	since := time.Unix(0, e.cursor.nanos).Truncate(time.Millisecond)
	filters := []object{{"range": object{"@timestamp": object{
		"gte": since.UTC().Format(time.RFC3339Nano), "lte": e.query.Until.UTC().Format(time.RFC3339Nano), "format": "strict_date_optional_time_nanos",
	}}}}
	if e.query.OnlyIncidents {
		filters = append(filters, object{"match_phrase": object{"kind": "incident"}})
	}
	pairs, ok := e.query.pairs()
	if !ok {
		filters = append(filters, object{"query_string": object{"query": e.query.Selector}})
	}
	for _, pair := range pairs {
		name, value := pair[0], pair[1]
		filters = append(filters, object{"bool": object{"should": []object{
			{"match_phrase": object{name: value}},
			{"match_phrase": object{"attributes." + name: value}},
		}}})
	}
	return object{
		"size": e.rows, "track_total_hits": true, "query": object{"bool": object{"filter": filters}},
		"sort": []any{object{"@timestamp": object{"order": "asc", "numeric_type": "date_nanos", "unmapped_type": "date_nanos"}}, "_doc"},
	}
}

type searchPage struct {
	export.Summary
	ScrollID string `json:"_scroll_id"`
	PitID    string `json:"pit_id"`
	Hits     struct {
		Total struct{ Value int }
		Hits  []hit
	}
	isLast bool
}

type hit struct {
	Index  string          `json:"_index"`
	ID     string          `json:"_id"`
	Source json.RawMessage `json:"_source"`
	Sort   []int64         // the time, and the document's number in its shard
}

func (e *Elasticsearch) call(ctx context.Context, method, path string, parameters url.Values, body object) (*httpclient.Reply, error) {
	request := httpclient.Request{Method: method, URL: e.url("/_bulk", path), Header: http.Header{"Content-Type": {"application/json"}}}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+parameters.Encode(), "&")
	if body != nil {
		request.Body, _ = json.Marshal(body) // it holds only text and numbers
	}
	reply, err := e.do(ctx, request)
	switch {
	case err == nil || errors.As(err, new(retryableError)):
		return reply, err
	case strings.Contains(reply.Body, "search_context_missing"):
		return nil, retryableError{err}
	}
	return nil, refusedError{err}
}

func (e *Elasticsearch) ask(ctx context.Context, path string, parameters url.Values, body object) (*searchPage, error) {
	reply, err := e.call(ctx, http.MethodPost, path, parameters, body)
	if err != nil {
		return nil, err
	}
	page := new(searchPage)
	if json.Unmarshal([]byte(reply.Body), page) != nil || page.Hits.Hits == nil {
		return nil, retryableError{fmt.Errorf("this is no answer of Elasticsearch: %v", reply)}
	}
	if reason := page.Failure(); reason != "" {
		return nil, retryableError{fmt.Errorf("part of a page is missing: %s", reply.Quote(reason))}
	}
	for _, h := range page.Hits.Hits {
		if h.Source == nil || len(h.Sort) < 2 {
			return nil, fmt.Errorf("the document %s came without its _source or its time", reply.Quote(h.ID))
		}
	}
	return page, nil
}
