package otlp

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/protofield"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func construct(cfg *config.Delivery, log *slog.Logger) (sink.Sink, error) {
	return New(&cfg.Target, log)
}

// The spans themselves are checked by the collector's receiver, in test/integration.
func TestOTLPReplies(t *testing.T) {
	log := testlog.Read("logs/forms/v1.13-url-in-name.log") + testlog.Lines("logs/forms/fragments.log")[1]
	for reply, want := range map[string]string{"": "AASS", "\x0a\x00": "AASS", "\x0a\x04\x12\x02hm": "AASS", "\x0a\x06\x08\x01\x12\x02no": "RRSS"} {
		items := sinktest.Parse(log)
		s := sinktest.Open(t, construct, "sink", "otlp", "url", sinktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			testlog.Expect(t, "path", r.URL.Path, "/v1/traces")
			sinktest.Answer(200, reply)(w, r)
		}))
		trouble := s.Try(items)
		testlog.Expect(t, "outcomes", items.Outcomes(), want)
		testlog.Expect(t, "says why", strings.Contains(trouble+s.Warnings, `"hm"`) || strings.Contains(trouble, `rejected 1 spans of this batch: "no"`), len(reply) > 2)
	}
}

func TestTheReceiversOwnErrors(t *testing.T) {
	const status = "\x08\x03\x12\x09bad spans" // google.rpc.Status
	for want, statuses := range map[string][]int{"R": {400, 409, 415, 422, 500, 501}, "P": {401, 403, 404, 413, 429, 502, 503, 504}} {
		for _, code := range statuses {
			batch := sinktest.Parse(testlog.Read("logs/forms/midnight-and-two-levels.log"))
			trouble := sinktest.Open(t, construct, "sink", "otlp", "url", sinktest.Serve(t, sinktest.AnswerAs(protobufType, code, status))).Try(batch)
			testlog.Expect(t, trouble, batch.Outcomes(), want)
			testlog.ExpectContains(t, trouble, http.StatusText(code)+`: "bad spans"`)
		}
	}
}

// The byte that gives its length can look like the start of HTML or JSON.
func TestAWarningOfAnyLengthIsASuccess(t *testing.T) {
	for length := range 130 {
		partial := protofield.AppendString(nil, partialMessage, strings.Repeat("x", length))
		reply := sinktest.AnswerAs(protobufType, http.StatusOK, string(protofield.AppendBytes(nil, responsePartialSuccess, partial)))
		batch := sinktest.Parse(testlog.Read("logs/forms/midnight-and-two-levels.log"))
		trouble := sinktest.Open(t, construct, "sink", "otlp", "url", sinktest.Serve(t, reply)).Try(batch)
		testlog.Expect(t, trouble, batch.Outcomes(), "A")
	}
}
