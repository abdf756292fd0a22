package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/input/export"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// Elasticsearch reads Elasticsearch and OpenSearch through a scroll, which both have in
// the same form. It keeps documents that tie on time in the order in which they were written.
type Elasticsearch struct {
	pager
	taken int
}

// NewElasticsearch returns a reader that has asked for nothing yet.
func NewElasticsearch(client *httpclient.Client, query Query) *Elasticsearch {
	return &Elasticsearch{pager: newPager(client, query)}
}

// Name returns the tag of the lines that are read.
func (*Elasticsearch) Name() string { return "elasticsearch" }

// Read starts a new search after a failure, since a scroll may have moved past a page that was lost.
func (e *Elasticsearch) Read(ctx context.Context, d *export.Decoder, advance func(share float64)) error {
	for {
		err := e.search(ctx, d, advance)
		if err == nil {
			break
		}
		if err := e.prepareRetry(ctx, err); err != nil {
			return err
		}
	}
	if e.taken == 0 {
		return fmt.Errorf("has nothing in %s %s; check --index, --selector and --since", e.query.Index, e.query.span())
	}
	return nil
}

const keepScroll = "5m"

// search reads from the edge to the end.
func (e *Elasticsearch) search(ctx context.Context, d *export.Decoder, advance func(share float64)) error {
	var scroll string
	defer func() { e.closeScroll(ctx, scroll) }()
	first := e.url(e.query.Index, "_search")
	values := first.Query()
	values.Set("scroll", keepScroll)
	values.Set("allow_partial_search_results", "false")
	first.RawQuery = values.Encode()
	page, err := e.page(ctx, first, e.searchBody())
	if err != nil {
		return err
	}
	takenBefore, read := e.taken, 0
	for total := page.total; ; {
		scroll = page.scroll
		if err := e.take(d, page.hits); err != nil {
			return err
		}
		read += len(page.hits)
		advance(float64(takenBefore+read) / float64(takenBefore+total+1))
		if read >= total {
			return nil
		}
		if len(page.hits) == 0 {
			return passingError{error: fmt.Errorf("the search ended after %d of the %d documents that matched", read, total)}
		}
		if page, err = e.page(ctx, e.url("_search", "scroll"), object{"scroll": keepScroll, "scroll_id": scroll}); err != nil {
			return err
		}
	}
}

func (e *Elasticsearch) take(d *export.Decoder, hits []hit) error {
	for _, h := range hits {
		if !e.edge.isNew(h.nanos, h.identity) {
			continue
		}
		e.taken++
		e.failures = 0
		if err := d.Object(h.source); err != nil {
			return err
		}
	}
	return nil
}

type object = map[string]any

func (e *Elasticsearch) searchBody() object {
	// An index that keeps only milliseconds has the edge's documents at the start of its millisecond.
	since := time.Unix(0, e.edge.nanos).Truncate(time.Millisecond)
	filters := []object{{"range": object{"@timestamp": object{
		"gte": since.UTC().Format(time.RFC3339Nano), "lte": e.query.Until.UTC().Format(time.RFC3339Nano), "format": "strict_date_optional_time_nanos",
	}}}}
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

func (e *Elasticsearch) url(path ...string) *url.URL {
	target := e.client.URL()
	// The sink's url will do.
	target.Path = strings.TrimSuffix(target.Path, "/_bulk")
	target.RawPath = ""
	return target.JoinPath(path...)
}

type page struct {
	scroll string
	total  int
	hits   []hit
}

type hit struct {
	nanos            int64
	identity, source string
}

func request(method string, target *url.URL, body object) httpclient.Request {
	encoded, _ := json.Marshal(body) // it holds only text and numbers
	return httpclient.Request{Method: method, URL: target, Body: encoded, Header: http.Header{"Content-Type": {"application/json"}}}
}

func (e *Elasticsearch) page(ctx context.Context, target *url.URL, body object) (*page, error) {
	reply, err := e.do(ctx, request(http.MethodPost, target, body))
	if err != nil && reply != nil && strings.Contains(reply.Body, "search_context_missing") {
		return nil, passingError{error: err}
	} else if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(reply.Body)
	hits := rawjson.Lookup(text, "hits")
	total, err := strconv.Atoi(rawjson.Lookup(hits, "total", "value"))
	if err != nil || !json.Valid([]byte(text)) {
		return nil, passingError{error: fmt.Errorf("this is no answer of Elasticsearch: %v", reply)}
	}
	if reason := export.CutShort(text, -1); reason != "" {
		return nil, passingError{error: fmt.Errorf("part of a page is missing: %s", reply.Quote(reason))}
	}
	p := &page{scroll: rawjson.Text(rawjson.Lookup(text, "_scroll_id")), total: total}
	for element := range rawjson.Elements(rawjson.Lookup(hits, "hits")) {
		h := hitOf(element)
		if h.source == "" || h.nanos == 0 {
			return nil, fmt.Errorf("a document came without its _source or its time: %s", reply.Quote(element))
		}
		p.hits = append(p.hits, h)
	}
	return p, nil
}

func hitOf(element string) (h hit) {
	for key, value := range rawjson.Members(element) {
		switch key {
		case "_index", "_id":
			h.identity += value
		case "_source":
			h.source = value
		case "sort":
			nanos, _, _ := strings.Cut(strings.Trim(value, "[]"), ",")
			h.nanos, _ = strconv.ParseInt(strings.TrimSpace(nanos), 10, 64) // the caller refuses zero
		}
	}
	return h
}

// closeScroll frees the server's memory sooner than keepScroll would.
func (e *Elasticsearch) closeScroll(ctx context.Context, scroll string) {
	if scroll == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = e.client.Do(ctx, request(http.MethodDelete, e.url("_search", "scroll"), object{"scroll_id": scroll}))
}
