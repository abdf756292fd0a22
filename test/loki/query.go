package loki

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A Row is one entry in the answer to a log query.
type Row struct {
	Labels map[string]string
	Time   time.Time
	Line   string
}

// Query returns every row of a log query over the last week, copies in other streams included.
func (s *Server) Query(query string) []Row {
	s.t.Helper()
	return s.QuerySince(query, time.Now().Add(-7*24*time.Hour))
}

// QuerySince is Query from a time on.
func (s *Server) QuerySince(query string, start time.Time) []Row {
	s.t.Helper()
	return s.queryBetween(query, start, time.Now().Add(time.Hour))
}

// Count returns how many entries a selector has between two times. It asks for ten seconds at a time, so that no query times out.
func (s *Server) Count(selector string, start, end time.Time) (count int) {
	s.t.Helper()
	for at := start.Truncate(time.Second); at.Before(end); at = at.Add(10 * time.Second) {
		parameters := url.Values{"query": {"sum(count_over_time(" + selector + "[10s]))"}, "time": {strconv.FormatInt(at.Unix()+10, 10)}}
		var answer struct {
			Data struct {
				Result []struct{ Value [2]json.Number }
			}
		}
		testlog.Must(s.t, json.Unmarshal([]byte(s.Get("/loki/api/v1/query?"+parameters.Encode())), &answer))
		for _, sum := range answer.Data.Result {
			n, err := sum.Value[1].Int64()
			testlog.Must(s.t, err)
			count += int(n)
		}
	}
	return count
}

// queryBetween asks for one page after another.
func (s *Server) queryBetween(query string, start, end time.Time) (rows []Row) {
	s.t.Helper()
	const limit = 5000
	parameters := url.Values{
		"query": {query}, "limit": {strconv.Itoa(limit)}, "direction": {"forward"},
		"start": {strconv.FormatInt(start.UnixNano(), 10)}, "end": {strconv.FormatInt(end.UnixNano(), 10)},
	}
	var answer struct {
		Data struct {
			Result []struct {
				Stream map[string]string
				Values [][2]string
			}
		}
	}
	testlog.Must(s.t, json.Unmarshal([]byte(s.Get("/loki/api/v1/query_range?"+parameters.Encode())), &answer))
	for _, stream := range answer.Data.Result {
		for _, value := range stream.Values {
			nanos, err := strconv.ParseInt(value[0], 10, 64)
			testlog.Must(s.t, err)
			rows = append(rows, Row{stream.Stream, time.Unix(0, nanos), value[1]})
		}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return a.Time.Compare(b.Time) })
	if len(rows) < limit {
		return rows
	}
	last := rows[len(rows)-1].Time
	if rows[0].Time.Equal(last) {
		s.t.Fatalf("over %d entries have the time %v", limit, last)
	}
	// The answer may lack some of the entries of its last instant. The next begins a nanosecond
	// before that, because Loki overlooks a flushed chunk that ends exactly at a query's start.
	complete := slices.DeleteFunc(rows, func(row Row) bool { return row.Time.Equal(last) })
	rest := s.queryBetween(query, last.Add(-time.Nanosecond), end)
	return append(complete, slices.DeleteFunc(rest, func(row Row) bool { return row.Time.Before(last) })...)
}

// Events returns the events that a log query finds, oldest first.
func (s *Server) Events(query string) []testlog.Event {
	s.t.Helper()
	var lines []string
	for _, row := range s.Query(query) {
		lines = append(lines, row.Line)
	}
	return testlog.Events(s.t, testlog.Join(lines))
}
