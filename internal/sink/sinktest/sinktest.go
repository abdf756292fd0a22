// Package sinktest holds what the tests of all sinks need: events, an opened sink, and servers.
package sinktest

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/pipeline/redact"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// Head is a klog header, to put before a message.
const Head = "I0512 07:00:01.000000       1 a.go:1] "

var podOrigin = &event.Origin{Tag: "tag", Node: "cp1", Keys: `,"kubernetes":{"host":"cp1","pod_name":"a\"b\\\n"}`}

// A Batch is what a sink is given.
type Batch []*sink.Item

// Parse returns the events of a log of the year 2026.
func Parse(log string) (batch Batch) {
	for parsed := range parser.Events(strings.Lines(log), parser.Options{Year: 2026}) {
		batch = batch.with(parsed)
	}
	return batch
}

// Cluster returns the 193 events of a real cluster's log.
func Cluster() Batch { return Parse(testlog.Read(testlog.ClusterB)) }

// At returns the batch with one more event.
func (b Batch) At(at time.Time, message string) Batch {
	return b.with(&parser.Event{Time: at, Kind: "log", Level: "info", Message: message})
}

func (b Batch) with(parsed *parser.Event) Batch {
	ev := &event.Event{Event: parsed, ID: event.Hash("", fmt.Append(nil, len(b))), Origin: podOrigin}
	item := new(sink.Item)
	item.Set(new(event.Encoder).Append(nil, ev), ev)
	return append(b, item)
}

// Lines returns the events as a file.
func (b Batch) Lines() string {
	var lines strings.Builder
	for _, item := range b {
		lines.Write(item.Line)
	}
	return lines.String()
}

// Outcomes gives a letter for each event: Pending, Accepted, Refused or Skipped.
func (b Batch) Outcomes() string {
	letters := make([]byte, len(b))
	for i, item := range b {
		letters[i] = "PARS"[item.Outcome]
	}
	return string(letters)
}

// Pending returns the events that a sender would try again.
func (b Batch) Pending() (pending Batch) {
	for _, item := range b {
		if item.Outcome == sink.Pending {
			pending = append(pending, item)
		}
	}
	return pending
}

// A Constructor is a sink's New.
type Constructor func(*config.Delivery, *slog.Logger) (sink.Sink, error)

// A Sink keeps its warnings.
type Sink struct {
	sink.Sink
	Warnings string
	t        testing.TB
}

// Open returns a sink with options, given as names and values, that is closed when the test ends.
func Open(t testing.TB, construct Constructor, options ...string) *Sink {
	t.Helper()
	cfg, err := config.Load(testlog.Lookup(options...))
	testlog.Must(t, err)
	cfg.HostName = redact.HostName(&cfg.Events)
	s := &Sink{t: t}
	s.Sink, err = construct(&cfg.Delivery, logging.New(func(_, line string) { s.Warnings += line + "\n" }, time.Now))
	testlog.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

// Try sends the pending events once, and returns the text of the error and of the reasons for refusals.
func (s *Sink) Try(batch Batch) (trouble string) {
	if err := s.Send(s.t.Context(), batch.Pending()); err != nil {
		trouble = err.Error()
	}
	for _, item := range batch {
		trouble += item.Reason
	}
	return trouble
}

// Serve runs a server until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// Answer returns a handler that always gives one reply.
func Answer(status int, body string) http.HandlerFunc { return AnswerAs("", status, body) }

// AnswerAs is Answer with a content type.
func AnswerAs(contentType string, status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}
