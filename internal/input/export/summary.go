package export

import (
	"fmt"
	"regexp"
	"slices"
)

// A Summary is what the reply of a store says about itself, beside its rows.
type Summary struct {
	Status   string
	Warnings []string
	TimedOut bool                                          `json:"timed_out"`
	Shards   struct{ Total, Failed int }                   `json:"_shards"`
	Clusters struct{ Total, Skipped, Partial, Failed int } `json:"_clusters"`
}

// Loki also warns of what does no harm, such as which engine ran the query.
var warningOfMissingData = regexp.MustCompile(`(?i)partial|missing|incomplete|truncat|maximum .*reached|dropped|skipped|failed|unavailable`)

// Failure returns the fault for which some rows of the reply are missing, or "".
func (s *Summary) Failure() string {
	switch warning := slices.IndexFunc(s.Warnings, warningOfMissingData.MatchString); {
	case s.TimedOut:
		return "the search timed out"
	case s.Shards.Failed > 0:
		return fmt.Sprintf("%d of %d shards failed", s.Shards.Failed, s.Shards.Total)
	case warning >= 0:
		return fmt.Sprintf("the store warns %.200q", s.Warnings[warning])
	}
	return ""
}

// SkippedClusters says how many remote clusters a search of Elasticsearch went without, or returns "".
func (s *Summary) SkippedClusters() string {
	missing := s.Clusters.Skipped + s.Clusters.Partial + s.Clusters.Failed
	if missing == 0 {
		return ""
	}
	return fmt.Sprintf("%d of the %d clusters that were searched did not answer in full", missing, s.Clusters.Total)
}
