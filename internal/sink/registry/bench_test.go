package registry

import (
	"net/http"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// BenchmarkHTTPSinks is each sink's work with a server on loopback that discards, in MB of log a second.
func BenchmarkHTTPSinks(b *testing.B) {
	log := testlog.Join(testlog.NewGenerator(1, false).Lines(3000))
	batch, url := sinktest.Parse(log), sinktest.Serve(b, sinktest.Answer(http.StatusOK, `{"errors":false}`))
	for _, options := range []string{"loki", "loki compress gzip", "elasticsearch", "elasticsearch index_fields off", "elasticsearch compress gzip", "otlp"} {
		b.Run(strings.ReplaceAll(strings.Replace(options, " compress", "", 1), " ", "-"), func(b *testing.B) {
			s := sinktest.Open(b, New, strings.Fields("url "+url+" manage_template off stream_rate 0 total_rate 0 sink "+options)...)
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				testlog.Must(b, s.Send(b.Context(), batch))
			}
		})
	}
}
