//go:build integration && chaos

package integration

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/loki"
	"github.com/klogtrace/klogtrace/test/procfs"
)

// backlogLines make 30 MB.
const backlogLines = 210_000

func TestChaosBacklogOfSixHours(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		t.Parallel()
		store, g := loki.Start(t), recentGenerator(6*time.Hour, backlogLines)
		lines := g.Lines(backlogLines)
		agent := startShipping(t, binary, testlog.WriteFile(t, "kube-apiserver.log", testlog.Join(lines)), store.URL)
		awaitEntries(t, store, g.Entries)
		testlog.Expect(t, "exit code", agent.Stop(), 0)
		expectStored(t, store, lines)
	})
}

func TestChaosShuffledSend(t *testing.T) {
	t.Parallel()
	store, g := loki.Start(t), recentGenerator(6*time.Hour, backlogLines)
	var entries [][]string
	for count := 0; count < backlogLines; count += len(entries[len(entries)-1]) {
		entries = append(entries, g.Next())
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	lines := slices.Concat(entries...)
	output, err := exec.Command(host.Command, "send", "--sink", "loki", "--url", store.URL, testlog.WriteFile(t, "shuffled.log", testlog.Join(lines))).CombinedOutput()
	t.Logf("%s", output)
	testlog.Must(t, err)
	testlog.ExpectContains(t, string(output), "0 refused, 0 not sent", "over 3 hours old")
	awaitEntries(t, store, g.Entries)
	expectStored(t, store, lines)
}

func proxyTo(t *testing.T, store *loki.Server) http.Handler {
	target, err := url.Parse(store.URL)
	testlog.Must(t, err)
	return httputil.NewSingleHostReverseProxy(target)
}

// neverAnswer reads a request, and waits until its sender gives up.
func neverAnswer(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestChaosSilentTargetDelaysNeitherTheExitNorAnotherOutput(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for _, silentFor := range []int{1, 25} {
			target := httptest.NewServer(http.HandlerFunc(neverAnswer))
			t.Cleanup(target.Close)
			dir, log, g := installWithStockOutput(t, "loki.conf"), newLog(t), recentGenerator(time.Minute, 1000)
			agent := binary.Start(t, dir, "conf/both.conf", "KLOGTRACE_LOG="+log.Name(), "KLOGTRACE_URL="+target.URL)
			agent.Await("the start", func() bool { return agent.Starts() > 0 })
			var longestDelay time.Duration
			for end, written := time.Now().Add(time.Duration(silentFor)*time.Second), 0; time.Now().Before(end); {
				lines, began := g.Lines(100), time.Now()
				testlog.AppendFile(t, log.Name(), testlog.Join(lines))
				written += len(lines)
				agent.Await("the stock output", func() bool {
					stock, _ := os.ReadFile(filepath.Join(dir, "stock.json")) // not there before its first line
					return bytes.Count(stock, []byte("\n")) >= written
				})
				longestDelay = max(longestDelay, time.Since(began))
			}
			began := time.Now()
			testlog.Expect(t, "exit code", agent.Stop(), 0)
			exit := time.Since(began)
			t.Logf("silent for %d s: the other output got each line within %v, and the exit took %v", silentFor, longestDelay, exit)
			// A flush that waited for the target would take its timeout of 10 s.
			testlog.ExpectBetween(t, "the delay of the other output", longestDelay, 0, 8*time.Second)
			testlog.ExpectBetween(t, "the exit", exit, 0, 15*time.Second)
			testlog.ExpectContains(t, agent.Log(), "events wait in state_dir")
		}
	})
}

func TestChaosAForbiddenEventDelaysNoOther(t *testing.T) {
	t.Parallel()
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		t.Parallel()
		store, log, g := loki.Start(t), newLog(t), recentGenerator(time.Minute, 5000)
		proxy := proxyTo(t, store)
		firewall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if plain, _ := s2.Decode(nil, body); bytes.Contains(plain, []byte("forbidden word")) {
				http.Error(w, "<html>blocked</html>", http.StatusForbidden)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			proxy.ServeHTTP(w, r)
		}))
		t.Cleanup(firewall.Close)
		forbidden := g.Now.Format("I0102 15:04:05.000000") + "       1 a.go:1] a forbidden word\n"
		testlog.AppendFile(t, log.Name(), forbidden)
		agent := startShipping(t, binary, log.Name(), firewall.URL)
		time.Sleep(30 * time.Second) // until its pauses are at their longest
		lines, began := g.Lines(5000), time.Now()
		testlog.AppendFile(t, log.Name(), testlog.Join(lines))
		agent.Await("the others", func() bool { return int(store.Metric("loki_distributor_lines_received_total")) >= g.Entries })
		delay := time.Since(began)
		t.Logf("the other events were stored within %v", delay)
		testlog.ExpectBetween(t, "their delay", delay, 0, longestWait)
		awaitEntries(t, store, g.Entries)
		testlog.ExpectContains(t, agent.Log(), "events are parked", "(events=1)")
		expectStored(t, store, lines)
	})
}

// A rotatingLog is renamed every 15 s and keeps four old files, as the kubelet does it.
type rotatingLog struct {
	path      string
	file      *os.File
	rotations int
	rotatedAt time.Time
}

func (l *rotatingLog) WriteString(text string) (n int, err error) {
	if time.Since(l.rotatedAt) >= 15*time.Second {
		l.rotations++
		l.rotatedAt = time.Now()
		_ = os.Remove(fmt.Sprint(l.path, ".", l.rotations-4)) // the first rotations have none
		if err := os.Rename(l.path, fmt.Sprint(l.path, ".", l.rotations)); err != nil {
			return 0, err
		}
		_ = l.file.Close()
		if l.file, err = os.Create(l.path); err != nil {
			return 0, err
		}
	}
	return l.file.WriteString(text)
}

// Run it with `make chaos RUN=Outage`.
func TestOutage(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		t.Parallel()
		for _, way := range []string{"refused", "silent"} {
			t.Run(way, func(t *testing.T) {
				t.Parallel()
				runOutage(t, binary, way == "silent")
			})
		}
	})
}

func runOutage(t *testing.T, binary fluentbit.Binary, silent bool) {
	const length, count = 10 * time.Minute, 120_000
	store, address, first := loki.Start(t), testlog.FreeAddress(t), newLog(t)
	var isOver atomic.Bool
	proxy := proxyTo(t, store)
	listen := func() {
		listener, err := net.Listen("tcp", address)
		testlog.Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if isOver.Load() {
					proxy.ServeHTTP(w, r)
				} else {
					neverAnswer(w, r)
				}
			}))
		}()
	}
	if silent {
		listen()
	}
	g := recentGenerator(length, count)
	g.Now = time.Now().UTC()
	lines := g.Lines(count)
	agent := startShipping(t, binary, first.Name(), "http://"+address)
	log := &rotatingLog{path: first.Name(), file: first, rotatedAt: time.Now()}
	written := grow(log, lines, length)
	var memory []float64
	for range length / time.Minute {
		time.Sleep(time.Minute)
		memory = append(memory, procfs.MiB(agent.Process.Process.Pid, "VmRSS"))
	}
	testlog.Must(t, <-written)
	t.Logf("%d rotations; MiB after each minute: %.0f; %d lines of ours in the log", log.rotations, memory, strings.Count(agent.Log(), "[output:klogtrace"))
	testlog.ExpectBetween(t, "the most MiB", slices.Max(memory), 0, memory[1]+16)

	isOver.Store(true)
	if !silent {
		listen()
	}
	awaitEntries(t, store, g.Entries)
	testlog.Expect(t, "exit code", agent.Stop(), 0)
	expectStored(t, store, lines)
}
