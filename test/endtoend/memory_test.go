package endtoend

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/procfs"
)

// bulkTarget accepts every document and counts them. Its first reply may be another.
func bulkTarget(t *testing.T, firstReply string) (url string, documents *atomic.Int64) {
	documents = new(atomic.Int64)
	var hasReplied atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		if firstReply != "" && !hasReplied.Swap(true) {
			_, _ = io.WriteString(w, firstReply)
			return
		}
		count := bytes.Count(body, []byte("\n")) / 2
		documents.Add(int64(count))
		_, _ = io.WriteString(w, `{"errors":false,"items":[`+strings.Repeat(`{"create":{"status":201}},`, count-1)+`{"create":{"status":201}}]}`)
	}))
	t.Cleanup(server.Close)
	return server.URL, documents
}

func TestHugeInputsTakeBoundedMemory(t *testing.T) {
	const header = "I0512 07:00:01.000000       1 a.go:1] "
	wide := func(line func(i int) string) []byte {
		var lines []string
		for i := range 3000 {
			lines = append(lines, line(i))
		}
		return testlog.Record(testlog.ReadAt, testlog.Map{"log", testlog.Join(lines), "wide", strings.Repeat("k", 100_000)})
	}
	for _, c := range []struct {
		name       string
		chunk      []byte
		firstReply string
		events     int64
		mostMiB    float64
	}{
		{"many lines under a wide key", wide(func(i int) string { return fmt.Sprint(header, i) }), "", 3000, 128},
		{"many fragments under a wide key", wide(func(i int) string { return fmt.Sprintf("Trace[%d]: [1s] [1s] END", i) }), "", 3000, 128},
		{"a line of NULs", testlog.Chunk(0, header+strings.Repeat("\x00", 7_900_000)), "", 1, 128},
		// This is 47 MB as JSON. It takes about 110 MiB, and more where the collector must wait for a core.
		{"a line of other control characters", testlog.Chunk(0, header+strings.Repeat("\x01", 7_900_000)), "", 8, 160},
		{"a huge reply", testlog.Chunk(0, header+"x"), `{"errors":true,"items":[` + strings.Repeat("{},", 5_000_000) + "{}]}", 1, 128},
	} {
		for _, queueLimit := range []string{"0", "256M"} {
			t.Run(c.name+", queue_limit "+queueLimit, func(t *testing.T) {
				url, documents := bulkTarget(t, c.firstReply)
				h, err := host.Start(nil, nil)
				testlog.Must(t, err)
				in, code := h.Init("sink", "elasticsearch", "url", url, "manage_template", "off", "compress", "none",
					"state_dir", t.TempDir(), "queue_limit", queueLimit, "trace_timeout", "100ms")
				testlog.Expect(t, "start", code, host.OK)
				testlog.Eventually(t, "the chunk to be taken", time.Minute, func() bool { return in.Flush("tag", c.chunk) == host.OK })
				testlog.Eventually(t, "every event", time.Minute, func() bool { return documents.Load() >= c.events })
				peak := procfs.MiB(h.Process.Pid, "VmHWM")
				t.Logf("%.0f MiB", peak)
				testlog.ExpectBetween(t, "MiB", peak, 1, c.mostMiB)
				testlog.Expect(t, "exit", in.Exit(), host.OK)
				testlog.Must(t, h.Close())
			})
		}
	}
}
