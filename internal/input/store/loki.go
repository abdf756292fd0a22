package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/input/export"
	"github.com/klogtrace/klogtrace/internal/rawjson"
)

// Loki reads through query_range.
type Loki struct {
	pager
	logQL string
	taken int
}

// NewLoki returns a reader that has asked for nothing yet.
func NewLoki(client *httpclient.Client, query Query) *Loki {
	return &Loki{pager: newPager(client, query), logQL: logQLOf(&query)}
}

// logQLOf selects our own streams, unless the pairs name another job.
func logQLOf(query *Query) string {
	pairs, ok := query.pairs()
	if !ok {
		return query.Selector
	}
	if !slices.ContainsFunc(pairs, func(pair [2]string) bool { return pair[0] == "job" }) {
		pairs = append(pairs, [2]string{"job", "klogtrace"})
	}
	var matchers []string
	for _, pair := range pairs {
		matchers = append(matchers, pair[0]+"="+strconv.Quote(pair[1]))
	}
	return "{" + strings.Join(matchers, ",") + "}"
}

// Name returns the tag of the lines that are read.
func (*Loki) Name() string { return "loki" }

// Read goes on until a page is empty, since a short one may have been cut by a proxy.
func (l *Loki) Read(ctx context.Context, d *export.Decoder, advance func(share float64)) error {
	for end := l.query.Until.UnixNano() + 1; l.edge.nanos < end; {
		page, err := l.page(ctx, l.logQL, end)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		start := l.edge.nanos
		if err := l.take(d, page); err != nil {
			return err
		}
		if l.edge.nanos == start {
			if err := l.readTies(ctx, d, l.logQL, page); err != nil {
				return err
			}
			l.edge.moveTo(start + 1)
		}
		advance(l.query.shareAt(l.edge.nanos))
	}
	if l.taken == 0 {
		return fmt.Errorf("has nothing under %s %s; check --selector, --since and --tenant-id", l.logQL, l.query.span())
	}
	return nil
}

func (l *Loki) take(d *export.Decoder, page []export.LokiEntry) error {
	for _, entry := range page {
		if !l.edge.isNew(entry.Nanos, entry.Labels+entry.Line) {
			continue
		}
		l.taken++
		if err := d.LokiEntry(entry); err != nil {
			return err
		}
	}
	return nil
}

// readTies is given a page whose entries are all of the edge's time. If it is full, no
// start can page through them, so they are asked for in two parts: with some text, and without.
func (l *Loki) readTies(ctx context.Context, d *export.Decoder, logQL string, page []export.LokiEntry) error {
	if len(page) < l.rows {
		return nil
	}
	const longestQuery = 4000
	text := dividingText(page)
	if text == "" || len(logQL) > longestQuery {
		return fmt.Errorf("more than %d entries have the time %s and cannot be told apart; narrow --selector",
			l.rows, time.Unix(0, l.edge.nanos).UTC().Format(time.RFC3339Nano))
	}
	for _, operator := range []string{" |= ", " != "} {
		part := logQL + operator + strconv.Quote(text)
		page, err := l.page(ctx, part, l.edge.nanos+1)
		if err != nil {
			return err
		}
		if err := l.take(d, page); err != nil {
			return err
		}
		if err := l.readTies(ctx, d, part, page); err != nil {
			return err
		}
	}
	return nil
}

// dividingText returns a piece of text that about half of the lines have, or "" if it finds none that only some have.
func dividingText(page []export.LokiEntry) (best string) {
	const tries = 16
	bestShare := 0
	for i := range min(tries, len(page)) {
		line, other := page[i*len(page)/min(tries, len(page))].Line, page[len(page)-1-i].Line
		differs := 0
		for differs < min(len(line), len(other)) && line[differs] == other[differs] {
			differs++
		}
		for _, before := range []int{1, 2, 8, 32} {
			text := strings.ToValidUTF8(line[max(differs-before, 0):min(differs+1, len(line))], "")
			having := 0
			for _, entry := range page {
				if strings.Contains(entry.Line, text) {
					having++
				}
			}
			if share := min(having, len(page)-having); share > bestShare {
				best, bestShare = text, share
			}
		}
	}
	return best
}

// page returns the first entries from the edge on.
func (l *Loki) page(ctx context.Context, logQL string, end int64) ([]export.LokiEntry, error) {
	for {
		page, err := l.tryPage(ctx, logQL, end)
		if err == nil {
			l.failures = 0
			return page, nil
		}
		if err := l.prepareRetry(ctx, err); err != nil {
			return nil, err
		}
	}
}

// start is where the next page begins. Loki overlooks a flushed chunk that ends exactly at
// the start, and a chunk ends on a whole millisecond. Such a page begins just before the edge.
func (l *Loki) start() int64 {
	if l.edge.nanos > 0 && l.edge.nanos%int64(time.Millisecond) == 0 {
		return l.edge.nanos - 1
	}
	return l.edge.nanos
}

func (l *Loki) tryPage(ctx context.Context, logQL string, end int64) (page []export.LokiEntry, err error) {
	target := l.client.URL()
	// The sink's url will do.
	target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), "/loki/api/v1/push")
	target.RawPath = ""
	target = target.JoinPath("loki/api/v1/query_range")
	values := target.Query()
	values.Set("query", logQL)
	values.Set("direction", "forward")
	values.Set("limit", strconv.Itoa(l.rows))
	values.Set("start", strconv.FormatInt(l.start(), 10))
	values.Set("end", strconv.FormatInt(end, 10))
	target.RawQuery = values.Encode()
	reply, err := l.do(ctx, httpclient.Request{URL: target})
	if err != nil {
		return nil, err
	}
	body := strings.TrimSpace(reply.Body)
	if !json.Valid([]byte(body)) || rawjson.Lookup(body, "status") != `"success"` {
		return nil, passingError{error: fmt.Errorf("this is no answer of Loki: %v", reply)}
	}
	data := rawjson.Lookup(body, "data")
	if rawjson.Lookup(data, "resultType") != `"streams"` {
		return nil, errors.New("--selector must select lines, and not compute a metric")
	}
	if reason := export.CutShort(body, -1); reason != "" {
		return nil, passingError{error: fmt.Errorf("part of a page is missing: %s", reply.Quote(reason))}
	}
	for stream := range rawjson.Elements(rawjson.Lookup(data, "result")) {
		page = export.AppendLokiStream(page, stream)
	}
	return export.SortLokiEntries(page), nil
}
