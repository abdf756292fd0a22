// Package host drives the built plugin through its C interface, so that the
// real artefact is tested where Fluent Bit is missing.
package host

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A Code is what the plugin returned.
type Code int

// Fluent Bit's codes, and one for a host that died.
const (
	Crashed Code = iota - 1
	Error
	OK
	Retry
)

// The files that `make build bin/host` makes.
var (
	Plugin  = testlog.Root("bin", "out_klogtrace.so")
	Command = testlog.Root("bin", "klogtrace")
	Binary  = testlog.Root("bin", "host")
)

// A Host is a process that has loaded the plugin.
type Host struct {
	*exec.Cmd
	requests  io.WriteCloser
	replies   *bufio.Reader
	replyPipe *os.File
	instances int
}

// Start runs the host with the plugin, or else the command given.
func Start(stdout, stderr io.Writer, command ...string) (*Host, error) {
	if command == nil {
		command = []string{Binary, Plugin}
	}
	replies, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = writer.Close() }()
	h := &Host{Cmd: exec.Command(command[0], command[1:]...), replies: bufio.NewReader(replies), replyPipe: replies}
	h.Stdout, h.Stderr, h.ExtraFiles = stdout, stderr, []*os.File{writer}
	if h.requests, err = h.StdinPipe(); err != nil {
		return nil, err
	}
	if err := h.Start(); err != nil {
		return nil, fmt.Errorf("%w; run `make build bin/host`", err)
	}
	return h, nil
}

// Close ends the host without calling the plugin.
func (h *Host) Close() error {
	return errors.Join(h.requests.Close(), h.Wait(), h.replyPipe.Close())
}

func (h *Host) call(operation string, instance int, text string, data []byte) Code {
	code := Crashed
	_, _ = fmt.Fprintf(h.requests, "%s %d %d\n%s", operation, instance, len(text)+len(data), text)
	_, _ = h.requests.Write(data)
	_, _ = fmt.Fscanln(h.replies, &code) // no reply means that it died
	return code
}

// An Instance is one output. The zero instance of a host has a NULL context.
type Instance struct {
	host   *Host
	number int
}

// Null returns the instance whose context is NULL.
func (h *Host) Null() Instance { return Instance{host: h} }

// Init starts an instance with keys and their values.
func (h *Host) Init(options ...string) (Instance, Code) {
	h.instances++
	var pairs strings.Builder
	for _, text := range options {
		pairs.WriteString(text + "\x00")
	}
	return Instance{h, h.instances}, h.call("Init", h.instances, pairs.String(), nil)
}

// Flush calls FLBPluginFlushCtx.
func (in Instance) Flush(tag string, chunk []byte) Code {
	return in.host.call("FlushCtx", in.number, tag+"\x00", chunk)
}

// Exit calls FLBPluginExitCtx.
func (in Instance) Exit() Code { return in.host.call("ExitCtx", in.number, "", nil) }

// Flush calls FLBPluginFlush.
func (h *Host) Flush(tag string, chunk []byte) Code { return h.call("Flush", 0, tag+"\x00", chunk) }

// Exit calls FLBPluginExit.
func (h *Host) Exit() Code { return h.call("Exit", 0, "", nil) }

// Run takes chunks through one instance, and ends the host.
func (h *Host) Run(tag string, chunks [][]byte, options ...string) error {
	in, code := h.Init(options...)
	for i := 0; i < len(chunks) && code == OK; i++ {
		code = in.Flush(tag, chunks[i])
	}
	if code == OK {
		code = in.Exit()
	}
	if err := h.Close(); err != nil || code == OK {
		return err
	}
	return fmt.Errorf("the plugin returned %d", code)
}
