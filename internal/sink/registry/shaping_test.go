package registry

import (
	"io"
	"net/http"
	"testing"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func TestSinksCarryAttributesOfEventsThatHaveLostKeys(t *testing.T) {
	for name, reply := range map[string]string{"elasticsearch": `{"errors":false,"items":[{"create":{"status":201}}]}`, "otlp": ""} {
		batch := sinktest.Parse(testlog.Read("logs/forms/v1.13-url-in-name.log"))[:1]
		ev, err := event.Decode(string(batch[0].JSON()))
		testlog.Must(t, err)
		ev.Attributes = []parser.Field{{Key: "cluster", Value: "prod-eu"}}
		ev.Dropped = event.Dropped{"level": nil, "message": nil, "request": nil, "tag": nil, "trace": {"number": nil, "steps": {"name": nil}}}
		batch[0].Set(new(event.Encoder).Append(nil, ev), ev)

		bodies := make(chan string, 1)
		url := sinktest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- string(body)
			_, _ = io.WriteString(w, reply)
		})
		trouble := sinktest.Open(t, New, "sink", name, "url", url, "manage_template", "off").Try(batch)
		if batch.Outcomes() != "A" {
			t.Fatalf("%s did not take the event: %s", name, trouble)
		}
		body := <-bodies
		testlog.ExpectContains(t, body, "attributes", "cluster", "prod-eu")
		testlog.ExpectLacks(t, body, "number")
	}
}
