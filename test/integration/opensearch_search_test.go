//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/sink/registry"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// found counts the documents that a search in Lucene's syntax finds.
func (s openSearch) found(index, search string) int {
	s.t.Helper()
	var result struct{ Count int }
	s.call("POST", "/"+index+"/_refresh", "")
	testlog.Must(s.t, json.Unmarshal([]byte(s.call("GET", "/"+index+"/_count?q="+url.QueryEscape(search), "")), &result))
	return result.Count
}

// store sends a batch, and returns the sink's warnings.
func (s openSearch) store(batch sinktest.Batch, index string, options ...string) string {
	s.t.Helper()
	target := sinktest.Open(s.t, registry.New, s.options(index, options...)...)
	testlog.Expect(s.t, "trouble", target.Try(batch), "")
	return target.Warnings
}

// searchable is one event that each search in docs/sinks.md finds.
func searchable() sinktest.Batch {
	batch := sinktest.Parse(header + `"m" logger="UnhandledError" err="dial tcp: Connection refused"`)
	line := strings.TrimSuffix(string(batch[0].Line), "}\n")
	batch[0].Line = []byte(line + `,"server":"cp1","attributes":{"cluster":"prod","since":"2026-01-01"}}` + "\n")
	return batch
}

func expectSearchesOfTheDocs(t *testing.T, s openSearch, index string, want int) {
	t.Helper()
	for _, search := range []string{`pairs:"logger=UnhandledError"`, `pairs:logger=*`, `pairs.text:"connection refused"`, `attributes.cluster:prod`, `server:cp1`} {
		testlog.Expect(t, search, s.found(index, search), want)
	}
}

func testSearch(t *testing.T, s openSearch) {
	var log strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&log, "%s\"m\" key%d=\"2026-01-01\" key%[2]d.inner=%[2]d\n", header, i)
	}
	s.store(searchable(), "search")
	many := sinktest.Parse(log.String())
	s.store(many[1:1000], "search")
	s.store(many[1000:2000], "search")
	s.store(many[2000:], "search")
	expectSearchesOfTheDocs(t, s, "search", 1)
	testlog.Expect(t, "the last of 6,000 keys", s.found("search", `pairs:"key2999.inner=2999"`), 1)
	testlog.Expect(t, "a search without a field's name", s.found("search", "refused"), 1)
	testlog.ExpectContains(t, s.call("GET", "/search/_mapping/field/attributes.since", ""), `"keyword"`)
}

func testUpgrade(t *testing.T, s openSearch) {
	need(t, "jq", "the package jq")
	s.call("DELETE", "/klogtrace?ignore_unavailable=true", "")
	s.call("PUT", "/_index_template/klogtrace", `{"index_patterns":["klogtrace"],"priority":200,"_meta":{"managed_by":"klogtrace"},
		"template":{"mappings":`+testlog.ReadFile(t, "testdata/mappings-of-first-release.json")+`}}`)
	testlog.ExpectContains(t, s.store(searchable(), "klogtrace"), "from an earlier release")
	testlog.Expect(t, "stored before the upgrade", s.found("klogtrace", "kind:log"), 1)
	expectSearchesOfTheDocs(t, s, "klogtrace", 0)

	cmd := exec.Command("sh", "-ec", blockAfter(testlog.ReadRoot("docs/sinks.md"), "### Upgrading an index"))
	cmd.Dir, cmd.Env = testlog.Root(), append(os.Environ(), "ES="+s.url)
	process.Output(t, cmd)
	for _, index := range []string{"the old index", "a new index"} {
		testlog.Expect(t, "warnings with "+index, s.store(searchable(), "klogtrace", "generate_id", "off"), "")
		expectSearchesOfTheDocs(t, s, "klogtrace", 1)
		s.call("DELETE", "/klogtrace", "")
	}
}

func testOtherWriters(t *testing.T, s openSearch) {
	s.call("POST", "/pods-2026.05.11/_doc", `{"log":"theirs"}`)
	for _, prefix := range []string{"logstash", "pods", "k8s"} {
		warnings := s.store(sinktest.Parse(header+"x"), "unused", "logstash_format", "on", "logstash_prefix", prefix)
		testlog.Expect(t, prefix+" is left alone: "+warnings, warnings != "", prefix != "k8s")
	}
	for _, index := range []string{"logstash-2026.05.13", "pods-2026.05.13", "k8s-audit-2026.05.13"} {
		s.call("POST", "/"+index+"/_doc", `{"log":"theirs"}`)
		testlog.Expect(t, index+" can be searched", s.found(index, "log:theirs"), 1)
	}
	// Our own indices are not mistaken for another writer's.
	s.call("DELETE", "/_index_template/klogtrace-k8s-daily", "")
	testlog.Expect(t, "warnings", s.store(sinktest.Parse(header+"x"), "unused", "logstash_format", "on", "logstash_prefix", "k8s"), "")
}

func testInheritedSettings(t *testing.T, s openSearch) {
	s.call("PUT", "/_component_template/slow", `{"template":{"settings":{"refresh_interval":"17s"}}}`)
	s.call("PUT", "/_index_template/kept", `{"index_patterns":["kept-*"],"priority":100,"data_stream":{},"composed_of":["slow"],
		"template":{"settings":{"max_result_window":12345}}}`)
	testlog.Expect(t, "warnings", s.store(searchable(), "kept-api"), "")
	testlog.ExpectContains(t, s.call("GET", "/kept-api/_settings", ""), ".ds-kept-api", "17s", "12345")
	expectSearchesOfTheDocs(t, s, "kept-api", 1)
}

func testShardLimit(t *testing.T, s openSearch) {
	batch := sinktest.Batch{}.At(time.Now(), "x")
	s.call("PUT", "/takes-a-shard", "")
	s.call("PUT", "/_cluster/settings", `{"persistent":{"cluster.max_shards_per_node":1}}`)
	trouble := sinktest.Open(t, registry.New, s.options("over-the-limit")...).Try(batch)
	s.call("PUT", "/_cluster/settings", `{"persistent":{"cluster.max_shards_per_node":null}}`)
	testlog.ExpectContains(t, trouble, "raise cluster.max_shards_per_node")
	s.store(batch, "over-the-limit")
	testlog.Expect(t, "stored", s.count("over-the-limit"), 1)
}
