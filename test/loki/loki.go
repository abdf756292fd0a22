// Package loki finds and runs a real Loki, with its default limits.
package loki

import (
	"cmp"
	_ "embed"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// Missing says how to supply one.
const Missing = "no Loki: put loki on PATH, or name it in LOKI"

//go:embed loki.yaml
var config string

// Binary returns the Loki named in LOKI, or else the one on PATH, or else "".
func Binary() string {
	onPath, _ := exec.LookPath("loki")
	return cmp.Or(os.Getenv("LOKI"), onPath)
}

// A Server is a running Loki.
type Server struct {
	*process.Process
	// URL is its base, such as http://127.0.0.1:40123.
	URL string
	t   testing.TB
}

// Start runs a Loki until the test ends, or skips the test and says why. Flags
// such as -auth.enabled=true go to Loki.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	if Binary() == "" {
		t.Skip(Missing)
	}
	address := testlog.FreeAddress(t)
	cmd := exec.Command(Binary(), "-config.file="+testlog.WriteFile(t, "loki.yaml", config),
		"-server.http-listen-port="+portOf(address),
		"-server.grpc-listen-port="+portOf(testlog.FreeAddress(t)),
		"-memberlist.bind-port="+portOf(testlog.FreeAddress(t)))
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir = t.TempDir()
	s := &Server{URL: "http://" + address, t: t}
	s.launch(cmd)
	return s
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// Restart starts a stopped Loki again, with its address and its data.
func (s *Server) Restart() { s.launch(s.Cmd) }

func (s *Server) launch(like *exec.Cmd) {
	cmd := exec.Command(like.Path, like.Args[1:]...)
	cmd.Dir = like.Dir
	s.Process = process.Start(s.t, cmd)
	s.Await("it is ready", func() bool {
		status, _ := s.call(http.MethodGet, "/ready")
		return status == http.StatusOK
	})
}

// call returns the status 0 and the error's text if there is no answer.
func (s *Server) call(method, path string) (status int, body string) {
	request, err := http.NewRequest(method, s.URL+path, nil)
	testlog.Must(s.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(reply)
}

// Get returns the answer to a path, and fails the test unless that is a success.
func (s *Server) Get(path string) string {
	s.t.Helper()
	status, body := s.call(http.MethodGet, path)
	if status != http.StatusOK {
		s.t.Fatalf("GET %s: %d %s", path, status, body)
	}
	return body
}

// Flush asks Loki to write its chunks. Entries over three hours old are invisible until it has.
func (s *Server) Flush() {
	s.t.Helper()
	status, body := s.call(http.MethodPost, "/flush")
	if status != http.StatusNoContent {
		s.t.Fatalf("POST /flush: %d %s", status, body)
	}
}

// Metric returns the sum of the series of one of Loki's own metrics.
func (s *Server) Metric(name string) (sum float64) {
	s.t.Helper()
	for line := range strings.Lines(s.Get("/metrics")) {
		if strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			testlog.Must(s.t, err)
			sum += value
		}
	}
	return sum
}

// Discarded returns how many entries Loki has thrown away, whatever it answered.
func (s *Server) Discarded() int { return int(s.Metric("loki_discarded_samples_total")) }
