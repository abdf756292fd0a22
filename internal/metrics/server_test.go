package metrics

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

func TestEachScraperSeesASeriesStartAtZero(t *testing.T) {
	s := NewSet()
	address := testlog.FreeAddress(t)
	stop, err := s.Serve(address)
	testlog.Must(t, err)
	defer stop()
	connect := func(header http.Header) func() string {
		client := &http.Client{Transport: new(http.Transport)}
		return func() string {
			request, err := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
			testlog.Must(t, err)
			request.Header = header
			response, err := client.Do(request)
			testlog.Must(t, err)
			defer func() { _ = response.Body.Close() }()
			text, err := io.ReadAll(response.Body)
			testlog.Must(t, err)
			return string(text)
		}
	}
	scraping := http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {"10"}}
	first, second, curl := connect(scraping), connect(scraping), connect(http.Header{})

	s.Set(QueueEvents, 7)
	testlog.Expect(t, "a gauge at the first scrape", sum(first(), "queue_events"), 7)
	second()
	flush(s, traceBy("a", 3*time.Second))
	testlog.Expect(t, "curl", sum(curl(), clients), 3)
	for _, scrape := range []func() string{first, second} {
		testlog.ExpectContains(t, scrape(), clients+`{component="a"} 0`+"\n", `cause="etcd",le="+Inf"} 0`+"\n")
		testlog.ExpectContains(t, scrape(), clients+`{component="a"} 3`+"\n", `cause="etcd",le="+Inf"} 1`+"\n")
	}
	testlog.Expect(t, "after reconnecting", sum(connect(scraping)(), clients), 3)
}
