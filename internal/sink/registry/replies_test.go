package registry

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

var httpSinks = []string{"loki", "elasticsearch", "otlp"}

// sendTrace returns what became of one trace.
func sendTrace(t *testing.T, name, url string) (outcome string, err error) {
	batch := sinktest.Parse(testlog.Read("logs/forms/midnight-and-two-levels.log"))
	err = sinktest.Open(t, New, "sink", name, "manage_template", "off", "url", url).Send(t.Context(), batch)
	return batch.Outcomes(), err
}

func kindOf(err error) error {
	for _, kind := range []error{sink.ErrTooLarge, sink.ErrBusy, sink.ErrUnreachable, sink.ErrClosed} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}

func TestAProxysReplyIsNeverFinal(t *testing.T) {
	kinds := map[int]error{
		302: nil, 400: nil, 403: nil, 404: nil, 415: nil, 422: nil, 500: nil, 501: nil, 413: sink.ErrTooLarge, 429: sink.ErrBusy,
		401: sink.ErrUnreachable, 502: sink.ErrUnreachable, 503: sink.ErrUnreachable, 504: sink.ErrUnreachable,
	}
	for status, kind := range kinds {
		for _, body := range []string{"", "<html>No</html>", "upstream said no", `{"message":"no"}`} {
			url := sinktest.Serve(t, sinktest.Answer(status, body))
			for _, name := range httpSinks {
				outcome, err := sendTrace(t, name, url)
				testlog.Expect(t, fmt.Sprint(name, " ", status, body), fmt.Sprint(outcome, kindOf(err)), fmt.Sprint("P", kind))
				testlog.ExpectContains(t, fmt.Sprint(err), fmt.Sprint("answered ", status))
			}
		}
	}
}

func TestNoAnswerIsTheTargetsFault(t *testing.T) {
	for _, name := range httpSinks {
		_, err := sendTrace(t, name, "http://"+testlog.FreeAddress(t))
		testlog.Expect(t, name, kindOf(err), sink.ErrUnreachable)
	}
}

func TestA200ThatIsNotTheStoresIsNoDelivery(t *testing.T) {
	for _, reply := range [][2]string{
		{"Text/HTML", ""}, {"application/xhtml+xml; charset=utf-8", ""}, {"text/plain", "\n<!DOCTYPE html>"}, {"text/plain", "Please sign in"},
		{"application/json", `{"error":"quota"}`}, {"application/json", ` {"errors": [{"code": 1}]}`}, {"", `{"status":"error"}`}, {"", `{"error":`},
	} {
		url := sinktest.Serve(t, sinktest.AnswerAs(reply[0], http.StatusOK, reply[1]))
		for _, name := range httpSinks {
			outcome, err := sendTrace(t, name, url)
			testlog.Expect(t, fmt.Sprint(name, reply), fmt.Sprint(outcome, err != nil), "Ptrue")
		}
	}
}

func TestLookAlikesMayAcknowledgeInTheirOwnWay(t *testing.T) {
	for _, body := range []string{"", "OK\n", "{}", `{"status":"success","error":null}`, `{"partialSuccess":{}}`} {
		for _, name := range []string{"loki", "otlp"} {
			outcome, err := sendTrace(t, name, sinktest.Serve(t, sinktest.Answer(http.StatusOK, body)))
			testlog.Expect(t, name+body, fmt.Sprint(outcome, err), "A<nil>")
		}
	}
}
