package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/httpclient"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// lokiLimits are those that make Loki leave out the start of a query's time, with no sign in its answer.
type lokiLimits struct {
	Lookback  string `json:"max_query_lookback"`
	Retention string `json:"retention_period"`
}

// askLimits fails only if Loki cannot be reached. An older one, or a proxy, may not tell its limits.
func (l *Loki) askLimits(ctx context.Context) (lokiLimits, error) {
	request := httpclient.Request{URL: l.url(lokiPushPath, "loki/api/v1/drilldown-limits")}
	for {
		reply, err := l.do(ctx, request)
		switch {
		case reply == nil && errors.Is(err, context.DeadlineExceeded):
			return lokiLimits{}, err
		case reply == nil:
			if err := l.prepareRetry(ctx, err); err != nil {
				return lokiLimits{}, err
			}
		case strings.Contains(reply.Body, "no org id") && request.Header == nil:
			// This API wants a tenant even of a Loki that has only one, which it calls "fake".
			request.Header = http.Header{"X-Scope-Orgid": {"fake"}}
		default:
			var answer struct{ Limits lokiLimits }
			_ = json.Unmarshal([]byte(reply.Body), &answer)
			return answer.Limits, nil
		}
	}
}

// gap says which limit has cut a reading short, or returns "". The time of the oldest entry is 0 if none came.
func (limits lokiLimits) gap(since time.Time, oldest int64, now time.Time) string {
	const slack = timerange.Context + 5*time.Minute // so that --since may be as long as the limit
	for _, limit := range [][2]string{{"max_query_lookback", limits.Lookback}, {"retention_period", limits.Retention}} {
		reach := parseLokiDuration(limit[1])
		horizon := now.Add(-reach)
		isEnforced := oldest == 0 || oldest >= horizon.Add(-slack).UnixNano()
		if reach > 0 && since.Before(horizon.Add(-slack)) && isEnforced {
			return fmt.Sprintf("gives nothing from before %s, as its %s is %.20s", horizon.UTC().Format(time.RFC3339), limit[0], limit[1])
		}
	}
	return ""
}

var (
	partOfDuration = regexp.MustCompile(`(\d+)(ms|[ywdhms])`)
	durationUnits  = map[string]time.Duration{"y": 365 * day, "w": 7 * day, "d": day, "h": time.Hour, "m": time.Minute, "s": time.Second}
)

const day = 24 * time.Hour

// parseLokiDuration reads one such as "30d1h".
func parseLokiDuration(text string) (total time.Duration) {
	for _, part := range partOfDuration.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.Atoi(part[1]) // they are digits
		total += time.Duration(count) * durationUnits[part[2]]
	}
	return total
}
