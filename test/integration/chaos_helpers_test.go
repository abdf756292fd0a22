//go:build integration && chaos

package integration

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
)

// TestMain fails where other tests would skip, as a chaos run without the real servers shows nothing.
func TestMain(m *testing.M) {
	switch {
	case fluentbit.All() == nil:
		fmt.Println(fluentbit.Missing)
	case loki.Binary() == "":
		fmt.Println(loki.Missing)
	default:
		os.Exit(m.Run())
	}
	os.Exit(1)
}

// recentGenerator makes a log whose first so many lines span about a time that ends now.
func recentGenerator(span time.Duration, lines int) *testlog.Generator {
	const linesAnEntry = 1.19
	g := testlog.NewGenerator(1, false)
	g.Now = time.Now().UTC().Add(-span)
	g.Spacing = time.Duration(2 * linesAnEntry * float64(span) / float64(lines))
	return g
}

// grow appends lines to a log over a time, in writes that end anywhere in a block.
func grow(log io.StringWriter, lines []string, over time.Duration) (done chan error) {
	const pause = 50 * time.Millisecond
	done = make(chan error, 1)
	go func() {
		var err error
		for part := range slices.Chunk(lines, len(lines)/int(over/pause)+1) {
			time.Sleep(pause)
			if err == nil {
				_, err = log.WriteString(testlog.Join(part))
			}
		}
		done <- err
	}()
	return done
}

func newLog(t *testing.T) *os.File {
	log, err := os.Create(filepath.Join(t.TempDir(), "kube-apiserver.log"))
	testlog.Must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func startShipping(t *testing.T, binary fluentbit.Binary, log, url string) fluentbit.Agent {
	return binary.Start(t, fluentbit.NewInstall(t), "conf/loki.conf", "KLOGTRACE_LOG="+log, "KLOGTRACE_URL="+url)
}

const allEntries = `{job="klogtrace", kind!~"stall|incident"}`

// distinctEntries returns the lines in Loki that stand for entries of the log, by id.
func distinctEntries(store *loki.Server) map[string]string {
	lines := make(map[string]string)
	for _, row := range store.Query(allEntries) {
		lines[rawjson.Lookup(row.Line, "id")] = row.Line
	}
	return lines
}

func eventsOf(t *testing.T, lines map[string]string) []testlog.Event {
	return testlog.Events(t, testlog.Join(slices.Collect(maps.Values(lines))))
}

// awaitEntries waits until Loki shows a number of entries. It flushes Loki, which hides old ones until then.
func awaitEntries(t *testing.T, store *loki.Server, want int) {
	t.Helper()
	testlog.Eventually(t, fmt.Sprint(want, " entries"), 5*time.Minute, func() bool {
		time.Sleep(3 * time.Second)
		if int(store.Metric("loki_distributor_lines_received_total")) < want {
			return false
		}
		store.Flush()
		return len(distinctEntries(store)) >= want
	})
}

// expectStored checks that Loki has the events of a log, and has discarded nothing.
func expectStored(t *testing.T, store *loki.Server, lines []string) {
	t.Helper()
	stored := eventsOf(t, distinctEntries(store))
	want := testlog.Entries(host.Parse(t, testlog.WriteFile(t, "as-written.log", testlog.Join(lines))))
	t.Logf("%d lines, %.1f MB: %d of %d entries stored, %d rows, %d discarded", len(lines), float64(len(strings.Join(lines, "\n")))/1e6,
		len(stored), len(want), len(store.Query(allEntries)), store.Discarded())
	testlog.ExpectSame(t, withoutYears(stored), withoutYears(want), "id", "tag", "server")
	testlog.Expect(t, "loki_discarded_samples_total", store.Discarded(), 0)
}
