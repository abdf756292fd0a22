//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A savedObject is a line of an export of OpenSearch Dashboards.
type savedObject struct {
	Type, ID   string
	References []struct{ Type, ID string }
	Attributes struct {
		Title, VisState string
		Columns         []string
		Meta            struct{ SearchSourceJSON string } `json:"kibanaSavedObjectMeta"`
	}
}

// A panelAggregation is a metric or a level of buckets.
type panelAggregation struct {
	Type, Schema string
	Params       struct{ Field string }
}

// testDashboard runs each panel on the events of testQueries, and on some incidents.
func testDashboard(t *testing.T, s openSearch) {
	sendFleetsIncidents(t, "--sink", "elasticsearch", "--url", s.url)
	s.call("POST", "/klogtrace/_refresh", "")
	known := make(map[string]bool)
	for line := range strings.Lines(testlog.ReadRoot("conf/opensearch/dashboard.ndjson")) {
		var object savedObject
		testlog.Must(t, json.Unmarshal([]byte(line), &object))
		for _, reference := range object.References {
			if !known[reference.Type+reference.ID] {
				t.Errorf("%s refers to %v, which is not before it", object.ID, reference)
			}
		}
		known[object.Type+object.ID] = true
		if object.Type == "visualization" || object.Type == "search" {
			expectPanelHasData(t, s, &object)
		}
	}
	testlog.ExpectContains(t, fmt.Sprint(known), "dashboardklogtrace")
}

func expectPanelHasData(t *testing.T, s openSearch, panel *savedObject) {
	title, query := panel.Attributes.Title, testlog.Events(t, panel.Attributes.Meta.SearchSourceJSON)[0].Get("query.query")
	for _, column := range panel.Attributes.Columns {
		if s.found("klogtrace", "("+query+") AND _exists_:"+column) == 0 {
			t.Errorf("%s: no event of %s has the column %s", title, query, column)
		}
	}
	if panel.Type == "search" {
		return
	}
	var state struct{ Aggs []panelAggregation }
	testlog.Must(t, json.Unmarshal([]byte(panel.Attributes.VisState), &state))
	// The first is the metric. Each of the others holds the next, and the last holds the metric.
	inner := state.Aggs[0].holding(nil)
	for _, level := range slices.Backward(state.Aggs[1:]) {
		inner = level.holding(inner)
	}
	request, err := json.Marshal(map[string]any{"size": 0, "query": map[string]any{"query_string": map[string]string{"query": query}}, "aggs": inner})
	testlog.Must(t, err)
	reply := s.call("POST", "/klogtrace/_search?filter_path=aggregations.**.value", string(request))
	if !strings.Contains(strings.ReplaceAll(reply, `"value":0.0`, ""), `"value":`) {
		t.Errorf("%s has no value in %s", title, reply)
	}
}

// holding returns the aggregation in OpenSearch's own form.
func (a *panelAggregation) holding(inner map[string]any) map[string]any {
	own := map[string]any{a.Type: map[string]any{"field": a.Params.Field}}
	switch a.Type {
	case "count":
		own = map[string]any{"value_count": map[string]any{"field": "id"}}
	case "date_histogram":
		own[a.Type] = map[string]any{"field": a.Params.Field, "fixed_interval": "1h", "min_doc_count": 1}
	}
	if inner != nil {
		own["aggs"] = inner
	}
	return map[string]any{a.Schema: own}
}
