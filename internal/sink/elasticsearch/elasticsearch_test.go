package elasticsearch

import (
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func construct(cfg *config.Delivery, log *slog.Logger) (sink.Sink, error) {
	return New(&cfg.Target, &cfg.Elasticsearch, log)
}

// recorder answers by method, and keeps every request as text.
type recorder struct {
	mu       sync.Mutex
	requests string
	answers  map[string]http.HandlerFunc
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, _ = gzip.NewReader(r.Body)
	}
	text, _ := io.ReadAll(body)
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.requests += fmt.Sprintf("%s %s\n%s", r.Method, r.URL, text)
	rec.answers[r.Method](w, r)
}

func (rec *recorder) open(t *testing.T, path string, options ...string) *sinktest.Sink {
	t.Helper()
	return sinktest.Open(t, construct, append(options, "sink", "elasticsearch", "url", sinktest.Serve(t, rec.ServeHTTP)+path)...)
}

func newRecorder(get, put int) *recorder {
	return &recorder{answers: map[string]http.HandlerFunc{
		"GET": sinktest.Answer(get, "{}"), "PUT": sinktest.Answer(put, "{}"), "POST": sinktest.Answer(200, `{"errors":false,"items":[{"create":{"status":201}}]}`),
	}}
}

func TestBulkRequests(t *testing.T) {
	item := sinktest.Parse(sinktest.Head + "x")[0]
	id, document := fmt.Sprintf(`"_id":"%x"`, item.ID), strings.Replace(string(item.Line), `{"time"`, `{"@timestamp"`, 1)
	for options, want := range map[string][]string{
		"":                               {"PUT /es/_index_template/klogtrace?create=true", `"index_patterns":["klogtrace"],"priority":200`, "POST /es/klogtrace/_bulk?filter_path=", `{"create":{` + id + "}}\n" + document},
		"generate_id off compress gzip":  {`{"create":{}}` + "\n" + document},
		"index logs-api-default":         {"PUT /es/_index_template/klogtrace-logs-api-default?", `"data_stream":{}`},
		"logstash_format on pipeline p&": {`["klogtrace-*"]`, "POST /es/_bulk?", "pipeline=p%26", `{"create":{"_index":"klogtrace-2026.05.12",` + id},
		"logstash_format on logstash_prefix k8s generate_id off": {`{"create":{"_index":"k8s-2026.05.12"}}`},
	} {
		rec := newRecorder(404, 200)
		testlog.Expect(t, options, rec.open(t, "/es", strings.Fields(options)...).Try(sinktest.Parse(sinktest.Head+"x")), "")
		testlog.ExpectContains(t, rec.requests, want...)
	}
}

func TestTemplateComesBeforeTheFirstWrite(t *testing.T) {
	for _, c := range []struct {
		get, put      int
		outcome, puts string
		warns         bool
	}{{200, 0, "AA", "0", false}, {404, 200, "AA", "1", false}, {404, 403, "AA", "1", true}, {403, 0, "AA", "0", true}, {404, 503, "PP", "2", false}, {401, 0, "PP", "0", false}} {
		rec, items := newRecorder(c.get, c.put), sinktest.Parse(sinktest.Head+"x\n"+sinktest.Head+"y")
		s := rec.open(t, "")
		s.Try(items[:1])
		s.Try(items[1:])
		testlog.Expect(t, fmt.Sprint(c), fmt.Sprint(items.Outcomes(), strings.Count(rec.requests, "PUT "), s.Warnings != ""), fmt.Sprint(c.outcome+c.puts+" ", c.warns))
	}
}

func TestBulkResults(t *testing.T) {
	const shardLimit = "Validation Failed: 1: this action would add [2] total shards, but this cluster currently has [4]/[4] maximum shards open;"
	failed := func(status int, kind, reason string) string {
		return fmt.Sprintf(`"status":%d,"error":{"type":%q,"reason":%q}`, status, kind, reason)
	}
	for result, want := range map[string]string{
		failed(409, "version_conflict_engine_exception", ""):                       "A",
		failed(429, "rejected_execution_exception", ""):                            "P",
		failed(403, "cluster_block_exception", ""):                                 "P",
		failed(404, "index_not_found_exception", ""):                               "P",
		failed(503, "unavailable_shards_exception", ""):                            "P",
		failed(400, "index_closed_exception", ""):                                  "P",
		failed(400, "invalid_index_name_exception", ""):                            "P",
		failed(400, "illegal_argument_exception", "pipeline with id [p] does not"): "P",
		failed(400, "document_parsing_exception", "pipeline with id [p] does not"): "R",
		failed(400, "validation_exception", shardLimit):                            "P",
		failed(400, "illegal_argument_exception", shardLimit):                      "P",
		`"error":"no status"`:                                                      "P",
		failed(400, "illegal_argument_exception", "immense term"):                  "R",
		`"status":201,"failure_store":"used"`:                                      "R",
	} {
		reply := fmt.Sprintf(`{"errors":%v,"items":[{"create":{"status":201}},{"create":{%s}},{"create":{"status":201}}]}`, strings.Contains(result, "error"), result)
		items := sinktest.Parse(sinktest.Head + "x\n" + sinktest.Head + "y\n" + sinktest.Head + "z")
		trouble := sinktest.Open(t, construct, "sink", "elasticsearch", "manage_template", "off", "url", sinktest.Serve(t, sinktest.Answer(200, reply))).Try(items)
		testlog.Expect(t, result, fmt.Sprint(items.Outcomes(), trouble == ""), fmt.Sprint("A"+want+"A", want == "A"))
	}
	items := sinktest.Parse(sinktest.Head + "x\n" + sinktest.Head + "y")
	testlog.ExpectContains(t, newRecorder(200, 0).open(t, "").Try(items), "not a result for each of the 2 events")
}

func TestHugeRepliesCostLittleMemory(t *testing.T) {
	for _, element := range []string{"{}", `{"create":{}}`, "[]", "0"} {
		reply := `{"errors":true,"items":[` + strings.Repeat(element+",", 15<<20/(len(element)+1)) + "{}]}"
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, ok := readResults(reply, 100)
		runtime.ReadMemStats(&after)
		if ok {
			t.Errorf("a list of %s passes for a result for each event", element)
		}
		testlog.ExpectBetween(t, element+": bytes allocated", after.TotalAlloc-before.TotalAlloc, 0, 20<<20)
	}
}

func TestFieldsAreSentAsPairsToo(t *testing.T) {
	const log = sinktest.Head + `"m" a="1" a.b="two \"words\""` + "\n" +
		sinktest.Head + `Trace[1]: "Get" key:/x (12-May-2026 07:00:00.000) (total time: 1ms):` + "\n" + `Trace[1]: ---"step" err:no 1ms (07:00:00.001)`
	rec := newRecorder(200, 0)
	rec.open(t, "").Try(sinktest.Parse(log))
	testlog.ExpectContains(t, rec.requests, `},"pairs":["a=1","a.b=two \"words\""]}`+"\n", `},"pairs":["key=/x","err=no"]}`+"\n")
	rec = newRecorder(200, 0)
	rec.open(t, "", "index_fields", "off").Try(sinktest.Parse(log))
	testlog.ExpectLacks(t, rec.requests, "pairs")
}
