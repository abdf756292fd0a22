//go:build integration

package endtoend

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
	"github.com/klogtrace/klogtrace/test/fluentbit"
)

// These tests take one setting out of conf/loki.conf, to show that the queue has not
// made it needless. When one fails on every host that we support, drop its setting.

// A trial is conf/loki.conf, edited, with a Loki that can be taken down.
type trial struct {
	t             *testing.T
	binary        fluentbit.Binary
	dir, log, url string // the agent tails each file whose name starts with log
	loki          testloki.Loki
	down          atomic.Bool
}

// bothWays runs a test with a setting and without it, in each Fluent Bit.
func bothWays(t *testing.T, setting string, test func(tr *trial, withSetting bool)) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for name, withSetting := range map[string]bool{"with": true, "without": false} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				tr := &trial{t: t, binary: binary, dir: fluentbit.NewInstall(t), log: testlog.WriteFile(t, "log", "")}
				server := httptest.NewServer(tr)
				t.Cleanup(server.Close)
				tr.url = server.URL
				if !withSetting {
					tr.set(setting, "")
				}
				test(tr, withSetting)
			})
		}
	})
}

func (tr *trial) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if tr.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		tr.loki.ServeHTTP(w, r)
	}
}

// set replaces the line of a key.
func (tr *trial) set(key, lines string) {
	line, found := regexp.MustCompile(`(?m)^    `+regexp.QuoteMeta(key)+` .*$`), false
	for _, name := range []string{"service.conf", "input.conf", "loki.conf"} {
		file := filepath.Join(tr.dir, "conf", name)
		text := testlog.ReadFile(tr.t, file)
		found = found || line.MatchString(text)
		testlog.Must(tr.t, os.WriteFile(file, []byte(line.ReplaceAllLiteralString(text, lines)), 0o600))
	}
	if !found {
		tr.t.Errorf("the config has no key %s", key)
	}
}

func (tr *trial) start() fluentbit.Agent {
	agent := tr.binary.Start(tr.t, tr.dir, "conf/loki.conf", "KLOGTRACE_LOG="+tr.log+"*", "KLOGTRACE_URL="+tr.url)
	agent.Await("the start", func() bool { return agent.Starts() > 0 })
	return agent
}

func (tr *trial) write(message string) { testlog.AppendFile(tr.t, tr.log, lineOfNow(message)) }

// writeAndAwait returns when a message is stored, and so is every earlier line that is going to be.
func (tr *trial) writeAndAwait(agent fluentbit.Agent, message string) {
	tr.write(message)
	agent.Await(message, func() bool { return tr.stored(message) })
}

func (tr *trial) stored(message string) bool { return strings.Contains(tr.loki.Lines(), message) }

// startWithFullQueue returns when Fluent Bit holds a chunk that the queue had no room for.
func (tr *trial) startWithFullQueue() fluentbit.Agent {
	tr.down.Store(true)
	tr.set("sink", "    sink loki\n    queue_limit 1")
	agent := tr.start()
	agent.Await("a retry", func() bool {
		tr.write("filling")
		return strings.Contains(agent.Log(), "retry in")
	})
	return agent
}

func TestRetryLimitIsNeededWhenTheQueueIsFull(t *testing.T) {
	bothWays(t, "Retry_Limit", func(tr *trial, withSetting bool) {
		tr.set("scheduler.cap", "    scheduler.base 1\n    scheduler.cap 2")
		agent := tr.startWithFullQueue()
		dropped := func() bool { return strings.Contains(agent.Log(), "cannot be retried") }
		agent.Await("more retries", func() bool { return dropped() || strings.Count(agent.Log(), "retry in") > 5 })
		testlog.Expect(tr.t, "a chunk is dropped", dropped(), !withSetting)
	})
}

func TestReloadWithAFullQueueNeedsThreadSafetyOff(t *testing.T) {
	bothWays(t, "Hot_Reload.Ensure_Thread_Safety", func(tr *trial, withSetting bool) {
		agent := tr.startWithFullQueue()
		if withSetting {
			agent.Reload()
			return
		}
		agent.Signal(syscall.SIGHUP)
		time.Sleep(15 * time.Second) // three times the grace
		testlog.Expect(tr.t, "starts while the target is down", agent.Starts(), 1)
	})
}

func TestFilesystemStorageIsNeededForAKillBeforeTheFlush(t *testing.T) {
	bothWays(t, "storage.type", func(tr *trial, withSetting bool) {
		tr.write("before the kill")
		tr.set("Hot_Reload", "    Flush 3600")
		agent := tr.start()
		agent.Await("tail to reach the end", func() bool { return strings.Contains(agent.Log(), "inotify_fs_add") })
		agent.Kill()

		tr.set("Flush", "    Flush 1")
		agent = tr.start()
		tr.write("after the kill")
		agent.Await("the lines", func() bool { return tr.stored("after the kill") && (!withSetting || tr.stored("before the kill")) })
		testlog.Expect(tr.t, "exit code", agent.Stop(), 0)
		testlog.Expect(tr.t, "the first line is stored", tr.stored("before the kill"), withSetting)
	})
}

var waitInLog = regexp.MustCompile(`retry in (\d+) seconds`)

func TestSchedulerCapIsNeededWhenTheQueueIsFull(t *testing.T) {
	bothWays(t, "scheduler.cap", func(tr *trial, withSetting bool) {
		tr.set("Hot_Reload", "    scheduler.base 29") // as after a few retries: the next wait is 29 to 58 s
		agent := tr.startWithFullQueue()
		agent.Await("eight retries", func() bool {
			tr.write("filling")
			return strings.Count(agent.Log(), "retry in") >= 8
		})
		longest := 0
		for _, wait := range waitInLog.FindAllStringSubmatch(agent.Log(), -1) {
			seconds, _ := strconv.Atoi(wait[1]) // it is all digits
			longest = max(longest, seconds)
		}
		testlog.Expect(tr.t, fmt.Sprintf("the longest wait, %d s, is about 30 s", longest), longest <= 32, withSetting)
	})
}

// A full queue would not show this: Fluent Bit does not count a chunk that waits for a retry.
func TestBothChunkLimitsAreNeededToKeepTailFromOutrunningTheFlush(t *testing.T) {
	for _, setting := range []string{"storage.max_chunks_up", "storage.pause_on_chunks_overlimit"} {
		t.Run(setting, func(t *testing.T) {
			bothWays(t, setting, func(tr *trial, withSetting bool) {
				const backlog = 80_000_000
				line := lineOfNow(strings.Repeat("x", 10_000))
				testlog.AppendFile(tr.t, tr.log, strings.Repeat(line, backlog/len(line)))
				tr.set("Hot_Reload", "    Flush 3600")
				agent := tr.start()
				paused := func() bool { return strings.Contains(agent.Log(), "paused (storage buf overlimit") }
				agent.Await("a pause, or the end of the log", func() bool { return paused() || tr.bytesInChunks() >= backlog })
				testlog.Expect(tr.t, "tail pauses", paused(), withSetting)
			})
		})
	}
}

func (tr *trial) bytesInChunks() (total int64) {
	chunks, err := filepath.Glob(filepath.Join(tr.dir, "state", "storage", "*", "*.flb"))
	testlog.Must(tr.t, err)
	for _, chunk := range chunks {
		info, err := os.Stat(chunk)
		testlog.Must(tr.t, err)
		total += info.Size()
	}
	return total
}
