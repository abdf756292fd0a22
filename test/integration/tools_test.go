//go:build integration

// Package integration runs the built plugin against real servers, which it
// installs and starts. Run it with `make test-integration`.
package integration

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/test/process"
)

// need returns the path of a program that the user has to install.
func need(t *testing.T, program, install string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%s is missing: install %s", program, install)
	}
	return path
}

// installed returns a directory of the cache, which install fills the first time.
func installed(t *testing.T, name, program string, install func(dir string) *exec.Cmd) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // the Makefile sets KLOGTRACE_CACHE
	dir := filepath.Join(cmp.Or(os.Getenv("KLOGTRACE_CACHE"), filepath.Join(cache, "klogtrace")), name)
	if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
		t.Logf("installing %s in %s", name, dir)
		testlog.Must(t, os.RemoveAll(dir))
		process.Output(t, install(dir))
	}
	return dir
}

func fromCondaForge(t *testing.T, packages ...string) func(dir string) *exec.Cmd {
	return func(dir string) *exec.Cmd {
		micromamba := need(t, "micromamba", "it (https://mamba.readthedocs.io); it brings "+strings.Join(packages, ", ")+" from conda-forge")
		return exec.Command(micromamba, append([]string{"create", "-y", "-p", dir, "-c", "conda-forge"}, packages...)...)
	}
}

func kubernetesTool(t *testing.T, name string) string {
	dir := installed(t, "kubernetes-1.34", "bin/kube-apiserver", fromCondaForge(t, "etcd", "kubernetes-server=1.34", "kubernetes-client=1.34"))
	return filepath.Join(dir, "bin", name)
}

// asUser runs a command in a user namespace, in which we have a uid.
func asUser(uid int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getgid(), Size: 1}},
	}
}

// withOnlyLoopback runs the body of a top-level test in a network namespace of its own.
func withOnlyLoopback(t *testing.T, test func()) {
	const inside = "KLOGTRACE_IN_NAMESPACE"
	if os.Getenv(inside) != "" {
		bringUpLoopback(t)
		test()
		return
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), inside+"=1"), asUser(0)
	cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatalf("in a user and network namespace: %v", err)
	}
}

func bringUpLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	testlog.Must(t, err)
	request, err := unix.NewIfreq("lo")
	testlog.Must(t, err)
	request.SetUint16(unix.IFF_UP)
	testlog.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
	testlog.Must(t, unix.Close(socket))
}

// A server is the base URL of a process that speaks HTTP.
type server struct {
	*process.Process
	t   *testing.T
	url string
}

func (s server) try(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return string(reply), err
}

func (s server) call(method, path, body string) string {
	s.t.Helper()
	reply, err := s.try(method, path, body)
	testlog.Must(s.t, err)
	return reply
}

func (s server) awaitAnswer(path string) {
	s.Await("an answer from "+path, func() bool {
		_, err := s.try(http.MethodGet, path, "")
		return err == nil
	})
}
