package elasticsearch

import (
	"net/http"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// cluster has some templates and the mappings of some indices, but not our template.
func cluster(templates, mappings string) *recorder {
	rec := newRecorder(http.StatusNotFound, http.StatusOK)
	rec.answers["GET"] = func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/_index_template":
			sinktest.Answer(http.StatusOK, `{"index_templates":[`+templates+`]}`)(w, r)
		case strings.HasSuffix(r.URL.Path, "/_mapping") && mappings != "":
			sinktest.Answer(http.StatusOK, mappings)(w, r)
		default:
			sinktest.Answer(http.StatusNotFound, "{}")(w, r)
		}
	}
	return rec
}

func TestWhereOthersWriteIsLeftAlone(t *testing.T) {
	const fleet = `{"name":"fleet","index_template":{"index_patterns":["logs-k8s.api-*"],"priority":200}}`
	for _, c := range []struct{ options, mappings, because string }{
		{"logstash_format on logstash_prefix logstash", "", "other shippers write there"},
		{"index fluent-bit", "", "other shippers write there"},
		{"logstash_format on logstash_prefix k8s", `{"k8s-2026.05.11":{"mappings":{"properties":{"log":{"type":"text"}}}}}`, "another writer's mappings"},
		{"index logs-k8s.api-default", "", `the template "fleet"`},
	} {
		rec := cluster(fleet, c.mappings)
		s := rec.open(t, "", strings.Fields(c.options)...)
		testlog.Expect(t, c.options, s.Try(sinktest.Parse(sinktest.Head+"x")), "")
		testlog.ExpectLacks(t, rec.requests, "PUT ")
		testlog.ExpectContains(t, s.Warnings, c.because)
	}
}

func TestADataStreamKeepsItsLifecycle(t *testing.T) {
	rec := cluster(`{"name":"all","index_template":{"index_patterns":["*"],"composed_of":["lowest"]}},
		{"name":"logs","index_template":{"index_patterns":["logs-*-*"],"priority":100,"composed_of":["logs@settings","logs@custom"],
		"ignore_missing_component_templates":["logs@custom"],"data_stream":{"hidden":false},"allow_auto_create":true,
		"template":{"lifecycle":{"data_retention":"7d"},"settings":{"index":{"lifecycle":{"name":"logs"}}},"mappings":{"theirs":1}}}}`, "")
	testlog.Expect(t, "trouble", rec.open(t, "", "index", "logs-klogtrace-default").Try(sinktest.Parse(sinktest.Head+"x")), "")
	testlog.ExpectContains(t, rec.requests, `"index_patterns":["logs-klogtrace-default"],"priority":200`, `"composed_of":["logs@settings","logs@custom"]`,
		`"ignore_missing_component_templates":["logs@custom"]`, `"data_stream":{"hidden":false}`, `"allow_auto_create":true`,
		`"lifecycle":{"data_retention":"7d"}`, `{"lifecycle":{"name":"logs"}}`, `"dynamic":false`)
}

func TestADeniedTemplateIsTriedAgain(t *testing.T) {
	forbidden := sinktest.Answer(http.StatusForbidden, "{}")
	for _, writesToo := range []bool{true, false} {
		rec := newRecorder(http.StatusForbidden, http.StatusOK)
		allowed := newRecorder(http.StatusNotFound, http.StatusOK).answers
		if writesToo {
			rec.answers["POST"] = forbidden
		}
		s := rec.open(t, "")
		s.Try(sinktest.Parse(sinktest.Head + "x"))
		rec.mu.Lock()
		rec.answers, rec.requests = allowed, ""
		rec.mu.Unlock()
		s.Try(sinktest.Parse(sinktest.Head + "x"))
		installer := s.Sink.(*bulkSink).template
		installer.nextTry = installer.nextTry.Add(-askAgainAfter)
		s.Try(sinktest.Parse(sinktest.Head + "x"))
		testlog.ExpectContains(t, rec.requests, "PUT ")
		testlog.Expect(t, "it comes before the first write", strings.Index(rec.requests, "PUT ") < strings.Index(rec.requests, "POST "), writesToo)
	}
}

func TestTemplatesOfOverlappingPrefixesGetDifferentPriorities(t *testing.T) {
	rec := cluster(`{"name":"klogtrace-audit-daily","index_template":{"index_patterns":["klogtrace-audit-*"],"priority":200,"_meta":{"managed_by":"klogtrace"}}}`, "")
	testlog.Expect(t, "trouble", rec.open(t, "", "logstash_format", "on").Try(sinktest.Parse(sinktest.Head+"x")), "")
	testlog.ExpectContains(t, rec.requests, `"index_patterns":["klogtrace-*"],"priority":199`)
}
