// Package store reads logs and events straight from Loki or Elasticsearch.
package store

import (
	"regexp"
	"strings"
	"time"
)

// A Query says which entries are wanted.
type Query struct {
	// Since and Until are both included.
	Since, Until time.Time
	// Selector is "name=value,…", or a query in the store's own language.
	Selector string
	// Index is for Elasticsearch, and may be a list of patterns.
	Index string
	// OnlyIncidents asks for nothing but events of kind incident. To find none is then no error.
	OnlyIncidents bool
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
