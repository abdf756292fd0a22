package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

// A scroll is a search whose place the server remembers.
type scroll struct {
	*Elasticsearch
	id   string
	left int // documents
}

func (s *scroll) next(ctx context.Context, before *searchPage) (page *searchPage, err error) {
	if before == nil {
		page, err = s.ask(ctx, s.query.Index+"/_search", url.Values{"scroll": {keepAlive}, "allow_partial_search_results": {"false"}}, s.searchBody())
	} else {
		page, err = s.ask(ctx, "_search/scroll", nil, object{"scroll": keepAlive, "scroll_id": s.id})
	}
	if err != nil {
		return nil, err
	}
	if before == nil {
		s.left = page.Hits.Total.Value
	}
	s.id = page.ScrollID
	s.left -= len(page.Hits.Hits)
	page.isLast = s.left <= 0
	if len(page.Hits.Hits) == 0 && !page.isLast {
		return nil, retryableError{fmt.Errorf("the search ended before the last %d of the documents that matched", s.left)}
	}
	return page, nil
}

func (s *scroll) close(ctx context.Context) {
	if s.id != "" {
		_, _ = s.call(ctx, http.MethodDelete, "_search/scroll", nil, object{"scroll_id": s.id})
	}
}

// A pointInTime is a view of the indices that does not change, in which each page starts after the last.
type pointInTime struct {
	*Elasticsearch
	id string
}

func (p *pointInTime) next(ctx context.Context, before *searchPage) (*searchPage, error) {
	body := p.searchBody()
	body["track_total_hits"] = false
	var last hit
	if before != nil {
		last = before.Hits.Hits[len(before.Hits.Hits)-1]
		// Each shard numbers its documents, so another may have one with the same time and number. The cursor drops the repeats.
		body["search_after"] = []int64{last.Sort[0], last.Sort[1] - 1}
	} else if err := p.open(ctx); err != nil {
		return nil, err
	}
	body["pit"] = object{"id": p.id, "keep_alive": keepAlive}
	page, err := p.ask(ctx, "_search", url.Values{"allow_partial_search_results": {"false"}}, body)
	if err != nil {
		return nil, err
	}
	p.id = cmp.Or(page.PitID, p.id)
	page.isLast = len(page.Hits.Hits) < p.rows
	if !page.isLast && slices.Equal(page.Hits.Hits[p.rows-1].Sort, last.Sort) {
		return nil, fmt.Errorf("more than %d shards have a document of one time; narrow --index", p.rows)
	}
	return page, nil
}

func (p *pointInTime) open(ctx context.Context) error {
	parameters := url.Values{"keep_alive": {keepAlive}, "allow_partial_pit_creation": {"false"}}
	reply, err := p.call(ctx, http.MethodPost, p.query.Index+"/_search/point_in_time", parameters, nil)
	if errors.As(err, new(refusedError)) {
		return p.scrollRefusal // the fault is then most likely in the index or the credentials
	} else if err != nil {
		return err
	}
	var opened searchPage
	if json.Unmarshal([]byte(reply.Body), &opened) != nil || opened.PitID == "" {
		return p.scrollRefusal
	}
	p.id = opened.PitID
	return nil
}

func (p *pointInTime) close(ctx context.Context) {
	if p.id != "" {
		_, _ = p.call(ctx, http.MethodDelete, "_search/point_in_time", nil, object{"pit_id": []string{p.id}})
	}
}
