package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/input/export"
)

const (
	lokiPushPath = "/loki/api/v1/push"
	// Loki's parts pass a page to each other in one gRPC message. By default one of over 4 MiB is
	// dropped, and the query is never answered. The rest is room for rows that grow from one page to the next.
	lokiPageBytes = 2 << 20
	// A query covers this much time, since Loki works on all of it, however few rows are asked for.
	shortestSpan, firstSpan, longestSpan = time.Second, time.Hour, 7 * 24 * time.Hour
	// firstPatience is how long a page is waited for until some have shown how fast this Loki is.
	firstPatience = 5 * time.Second
)

// Loki reads through query_range.
type Loki struct {
	pager
	logQL         string
	span, maxSpan time.Duration
	patience      time.Duration
	oldest        int64 // the time of the first entry
}

// NewLoki returns a reader that has asked for nothing yet.
func NewLoki(client *httpclient.Client, query Query) *Loki {
	return &Loki{pager: newPager(client, query), logQL: logQLOf(&query), span: firstSpan, maxSpan: longestSpan, patience: firstPatience}
}

// logQLOf selects our own streams, unless the pairs name another job.
func logQLOf(query *Query) string {
	var matchers []string
	var filter string
	if query.OnlyIncidents {
		matchers = []string{`kind=~"incident|"`} // the label spares Loki the other streams, but users may leave it out
		filter = " |= " + strconv.Quote(`"kind":"incident"`)
	}
	pairs, ok := query.pairs()
	if !ok {
		return query.Selector + filter
	}
	if !slices.ContainsFunc(pairs, func(pair [2]string) bool { return pair[0] == "job" }) {
		pairs = append(pairs, [2]string{"job", "klogtrace"})
	}
	for _, pair := range pairs {
		matchers = append(matchers, pair[0]+"="+strconv.Quote(pair[1]))
	}
	return "{" + strings.Join(matchers, ",") + "}" + filter
}

// Name returns the tag of the lines that are read.
func (*Loki) Name() string { return "loki" }

// Read stays in a span of time until a page of it is empty, since a short one may have been cut by a proxy.
func (l *Loki) Read(ctx context.Context, d *export.Decoder, advance func(share float64)) error {
	limits, err := l.askLimits(ctx)
	if err != nil {
		return err
	}
	for end := l.query.Until.UnixNano() + 1; l.cursor.nanos < end; {
		start := l.cursor.nanos
		page, err := l.readPage(ctx, d, l.logQL, end)
		switch {
		case err != nil:
			return err
		case len(page.entries) == 0:
			l.cursor.moveTo(page.end)
			l.span = min(4*l.span, l.maxSpan)
		case l.cursor.nanos == start:
			if err := l.readTies(ctx, d, l.logQL, page); err != nil {
				return err
			}
			l.cursor.moveTo(start + 1)
		case page.isFull:
			l.span = min(max(4*time.Duration(l.cursor.nanos-start), shortestSpan), l.maxSpan)
		}
		advance(l.query.shareAt(l.cursor.nanos))
	}
	if gap := limits.gap(l.query.Since, l.oldest, time.Now()); gap != "" {
		d.Gap(gap)
	}
	if l.taken == 0 && !l.query.OnlyIncidents {
		return fmt.Errorf("has nothing under %s %s; check --selector, --since and --tenant-id", l.logQL, l.query.span())
	}
	return nil
}

// A lokiPage is the first entries from the cursor on, and before an end.
type lokiPage struct {
	entries []export.LokiEntry
	end     int64
	isFull  bool
}

// readPage gives the decoder the new entries of one page, which ends no later than end.
func (l *Loki) readPage(ctx context.Context, d *export.Decoder, logQL string, end int64) (lokiPage, error) {
	page, err := l.askUntilAnswered(ctx, d, logQL, end)
	if err != nil {
		return page, err
	}
	for _, entry := range page.entries {
		if !l.cursor.isNew(entry.Nanos, entry.Labels+entry.Line) {
			continue
		}
		if l.taken == 0 {
			l.oldest = entry.Nanos
		}
		l.taken++
		if err := d.LokiEntry(entry); err != nil {
			return page, err
		}
	}
	return page, nil
}

var signOfTooLongSpan = regexp.MustCompile(`time range exceeds the limit|query (is )?too large|too many (bytes|chunks)|max number of chunks`)

// askUntilAnswered asks for less whenever Loki refuses a page or leaves it unanswered.
func (l *Loki) askUntilAnswered(ctx context.Context, d *export.Decoder, logQL string, end int64) (lokiPage, error) {
	for patience := l.patience; ; {
		asked := time.Now()
		page, err := l.ask(ctx, logQL, min(end, l.cursor.nanos+int64(l.span)), patience)
		waited := time.Since(asked)
		switch isTimeout := errors.Is(err, context.DeadlineExceeded); {
		case err == nil:
			l.backoff.Reset()
			l.patience = max(l.patience, 4*waited)
			return page, nil
		case isTimeout && waited < patience: // it was --timeout that ended it
			return page, fmt.Errorf("even a query for %d entries within %v got %w", l.rows, l.span, err)
		case isTimeout:
			d.Note(fmt.Sprintf("no answer within %v, as for a page of over 4 MiB; asking for less", patience.Round(time.Second)))
			l.rows = max(l.rows/8, fewestRows)
			l.span = max(l.span/2, shortestSpan)
			patience *= 2
		case signOfTooLongSpan.MatchString(err.Error()) && l.span > shortestSpan:
			l.span = max(l.span/2, shortestSpan)
			l.maxSpan = l.span
		default:
			if err := l.prepareRetry(ctx, err); err != nil {
				return page, err
			}
		}
	}
}

// start is where the next page begins. Loki overlooks a flushed chunk that ends exactly at
// the start, and a chunk ends on a whole millisecond. Such a page begins just before the cursor.
func (l *Loki) start() int64 {
	if l.cursor.nanos > 0 && l.cursor.nanos%int64(time.Millisecond) == 0 {
		return l.cursor.nanos - 1
	}
	return l.cursor.nanos
}

func (l *Loki) ask(ctx context.Context, logQL string, end int64, patience time.Duration) (lokiPage, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	target := l.url(lokiPushPath, "loki/api/v1/query_range")
	values := target.Query()
	values.Set("query", logQL)
	values.Set("direction", "forward")
	values.Set("limit", strconv.Itoa(l.rows))
	values.Set("start", strconv.FormatInt(l.start(), 10))
	values.Set("end", strconv.FormatInt(end, 10))
	target.RawQuery = values.Encode()
	reply, err := l.do(ctx, httpclient.Request{URL: target})
	if err != nil {
		return lokiPage{}, err
	}
	entries, err := lokiEntriesOf(reply)
	page := lokiPage{entries: entries, end: end, isFull: len(entries) >= l.rows}
	if page.isFull {
		fitting := int(int64(len(entries)) * lokiPageBytes / int64(len(reply.Body)))
		l.rows = max(min(fitting, 2*l.rows, l.maxRows), fewestRows)
	}
	return page, err
}

func lokiEntriesOf(reply *httpclient.Reply) ([]export.LokiEntry, error) {
	var answer struct {
		export.Summary
		Data struct {
			ResultType string
			Result     []export.LokiStream
		}
	}
	err := json.Unmarshal([]byte(reply.Body), &answer)
	switch reason := answer.Failure(); {
	case answer.Status == "success" && answer.Data.ResultType != "streams":
		return nil, errors.New("--selector must select lines, and not compute a metric")
	case err != nil || answer.Status != "success":
		return nil, retryableError{fmt.Errorf("this is no answer of Loki: %v", reply)}
	case reason != "":
		return nil, retryableError{fmt.Errorf("part of a page is missing: %s", reply.Quote(reason))}
	}
	return export.MergeLokiStreams(answer.Data.Result), nil
}
