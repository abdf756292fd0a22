// Package endtoend tests the built plugin and command. Run it with `make test`.
package endtoend

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/procfs"
)

var (
	clusterB = testlog.Lines(testlog.ClusterB)
	// insideBlock is the index of the first line that continues a block.
	insideBlock = slices.IndexFunc(clusterB, func(line string) bool { return strings.HasPrefix(line, "Trace[") })
)

// A loaded is the plugin in a test host.
type loaded struct {
	*host.Host
	t              *testing.T
	stdout, stderr string
}

func load(t *testing.T) loaded {
	t.Helper()
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(t.TempDir(), name))
		testlog.Must(t, err)
		return file
	}
	stdout, stderr := create("stdout"), create("stderr")
	h, err := host.Start(stdout, stderr)
	testlog.Must(t, err)
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Errorf("the host: %v\n%s", err, testlog.ReadFile(t, stderr.Name()))
		}
		_, _ = stdout.Close(), stderr.Close()
	})
	return loaded{h, t, stdout.Name(), stderr.Name()}
}

func (l loaded) init(options ...string) host.Instance {
	l.t.Helper()
	in, code := l.Init(append(options, "year", "2026")...)
	l.expect(code, host.OK)
	return in
}

func (l loaded) expect(got, want host.Code) {
	l.t.Helper()
	if got != want {
		l.t.Fatalf("the plugin returned %d, not %d:\n%s", got, want, l.log())
	}
}

func (l loaded) log() string { return testlog.ReadFile(l.t, l.stderr) }

func eventsIn(t *testing.T, path string) []testlog.Event {
	t.Helper()
	return testlog.Events(t, testlog.ReadFile(t, path))
}

func expectClusterB(t *testing.T, events []testlog.Event) {
	t.Helper()
	testlog.ExpectSame(t, testlog.Entries(events), testlog.Entries(host.Parse(t, testlog.Path(testlog.ClusterB))), "id", "tag")
}

func TestPluginGivesTheEventsOfTheCommand(t *testing.T) {
	for name, entries := range map[string]int{testlog.ClusterA: 327, testlog.ClusterB: 193, testlog.ClusterC: 170} {
		want := host.Parse(t, testlog.Path(name))
		testlog.Expect(t, name, len(testlog.Where(testlog.Entries(want), "problem", "")), entries)
		for _, size := range []int{1, 2, 3, 7, 41, 1000} {
			testlog.ExpectSame(t, host.Send(t, testlog.Lines(name), size), want, "id", "tag")
		}
	}
}

func TestRealChunks(t *testing.T) {
	for _, name := range testlog.Names("chunks/*") {
		l := load(t)
		in := l.init()
		l.expect(in.Flush("klog", []byte(testlog.Read(name))), host.OK)
		l.expect(in.Exit(), host.OK)
		testlog.Expect(t, name+" ends on half a block", len(testlog.Where(eventsIn(t, l.stdout), "problem", "incomplete")), 1)
	}
}

func TestInstancesWorkSideBySide(t *testing.T) {
	l, path := load(t), filepath.Join(t.TempDir(), "traces.json")
	all, traces := l.init(), l.init("Sink", "file", "PATH", path, "kinds", "trace", "keep_raw", "on")
	for _, chunk := range testlog.Chunks(clusterB, 5) {
		l.expect(all.Flush("a", chunk), host.OK)
		l.expect(traces.Flush("b", chunk), host.OK)
	}
	l.expect(l.Flush("a", testlog.Chunk(0, "whose?")), host.Retry)
	l.expect(l.Exit(), host.OK)
	expectClusterB(t, eventsIn(t, l.stdout))
	testlog.Expect(t, "traces", strings.Count(testlog.Column(eventsIn(t, path), "raw"), "] END"), 23)
}

func TestHostWithoutContexts(t *testing.T) {
	l := load(t)
	l.init()
	l.expect(l.Null().Exit(), host.OK) // as after a rejected reload
	for _, chunk := range testlog.Chunks(clusterB, 5) {
		l.expect(l.Flush("klog", chunk), host.OK)
	}
	l.expect(l.Exit(), host.OK)
	expectClusterB(t, eventsIn(t, l.stdout))
}

func TestBadOptionStopsStartUp(t *testing.T) {
	l := load(t)
	for _, options := range [][]string{{"sink", "kafka"}, {"sink", "loki"}} {
		_, code := l.Init(options...)
		l.expect(code, host.Error)
	}
	testlog.ExpectContains(t, l.log(), `option sink: bad value "kafka": use one of stdout, file`, "option url:", "keeps host, port and tls to itself")
}

func TestDamagedChunkDeliversWhatCanBeRead(t *testing.T) {
	l := load(t)
	in, chunk := l.init(), testlog.Chunk(0, "one", "two")
	l.expect(in.Flush("klog", chunk[:len(chunk)-1]), host.Error)
	l.expect(in.Flush("klog", nil), host.OK)
	testlog.Expect(t, "messages", testlog.Column(eventsIn(t, l.stdout), "message"), "one")
	testlog.ExpectContains(t, l.log(), "damaged at byte")
}

func TestHalfBlockIsSentAfterTheTimeout(t *testing.T) {
	l := load(t)
	l.expect(l.init("trace_timeout", "50ms").Flush("klog", testlog.Chunk(0, clusterB[insideBlock-1])), host.OK)
	testlog.Eventually(t, "the event", time.Minute, func() bool { return strings.HasSuffix(testlog.ReadFile(t, l.stdout), "\n") })
	testlog.Expect(t, "problem", testlog.Column(eventsIn(t, l.stdout), "problem"), "incomplete")
}

func TestFiftyReloads(t *testing.T) {
	loki := new(testloki.Loki)
	server := httptest.NewServer(loki)
	defer server.Close()
	l, options := load(t), []string{"sink", "loki", "url", server.URL, "state_dir", t.TempDir(), "metrics_listen", testlog.FreeAddress(t)}
	l.expect(l.init(options...).Exit(), host.OK)
	files, chunks := procfs.OpenFiles(l.Process.Pid), testlog.Chunks(clusterB, len(clusterB)/50)
	for _, chunk := range chunks {
		in := l.init(options...)
		l.expect(in.Flush("klog", chunk), host.OK)
		l.expect(in.Exit(), host.OK)
	}
	testlog.Eventually(t, "descriptors to be closed", time.Minute, func() bool { return procfs.OpenFiles(l.Process.Pid) <= files })
	expectClusterB(t, testlog.Events(t, loki.Lines()))
}

// The target never answers, so without their deadlines these calls would never return.
func TestExitOutlastsNoHangingTarget(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testlog.Must(t, err)
	defer func() { _ = listener.Close() }()
	for sink, scheme := range map[string]string{"loki": "http", "elasticsearch": "https", "forward": "tcp"} {
		l := load(t)
		in := l.init("sink", sink, "url", scheme+"://"+listener.Addr().String(), "timeout", "200ms")
		l.expect(in.Flush("klog", testlog.Chunk(0, clusterB[:insideBlock]...)), host.Retry)
		l.expect(in.Exit(), host.OK)
		testlog.ExpectContains(t, l.log(), "raise timeout", "held events are lost", "(events=1)")
	}
}

// Go sends nothing for a loopback address through a proxy, so the target has a
// name that only this test's proxy knows.
func TestHTTPSProxy(t *testing.T) {
	loki, certificate := new(testloki.Loki), testlog.NewCertificate(t)
	target := httptest.NewUnstartedServer(loki)
	target.TLS = certificate.Server()
	target.StartTLS()
	defer target.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testlog.Expect(t, "request", r.Method+" "+r.Host, "CONNECT target.test:443")
		tunnel(t, w, target.Listener.Addr().String())
	}))
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "none.test")
	host.Send(t, clusterB, 100, "sink", "loki", "url", "https://target.test", "ca_file", certificate.CertFile)
	expectClusterB(t, testlog.Events(t, loki.Lines()))
}

func tunnel(t *testing.T, w http.ResponseWriter, address string) {
	client, _, hijackErr := http.NewResponseController(w).Hijack()
	server, err := net.Dial("tcp", address)
	if err != nil || hijackErr != nil {
		t.Error(err, hijackErr)
		return
	}
	_, _ = fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
	_, _ = client.Close(), server.Close()
}
