// Package logging is the slog handler of both programs. It keeps a lasting fault from flooding their log.
package logging

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"
)

const repeatAfter = time.Minute

// New returns a logger that passes lines to write, at the level "info", "warn" or "error":
//
//	events were refused for good (events=3): entry too far behind
//
// The attribute "error" comes last. A message is written at most once a minute, whatever its attributes.
func New(write func(level, line string), now func() time.Time) *slog.Logger {
	return slog.New(handler{output: &output{write: write, now: now, messages: make(map[string]repeats)}})
}

// Panic logs what a deferred function has recovered, with the stack.
func Panic(log *slog.Logger, cause any) {
	log.Error("internal error, please report it", "error", fmt.Sprintf("%v\n%s", cause, debug.Stack()))
}

type handler struct {
	*output
	attributes []slog.Attr
}

// An output is what a logger shares with those made from it.
type output struct {
	write func(level, line string)
	now   func() time.Time

	mu       sync.Mutex
	messages map[string]repeats
}

type repeats struct {
	lastWritten time.Time
	skipped     int
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h handler) WithGroup(string) slog.Handler { return h }

func (h handler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return handler{output: h.output, attributes: slices.Concat(h.attributes, attributes)}
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	before, isRepeat := h.messages[record.Message]
	if isRepeat && now.Sub(before.lastWritten) < repeatAfter {
		before.skipped++
		h.messages[record.Message] = before
		return nil
	}
	h.messages[record.Message] = repeats{lastWritten: now}
	record.AddAttrs(h.attributes...)
	line := format(record)
	if before.skipped > 0 {
		line += fmt.Sprintf(" (and %d more like it since the last report)", before.skipped)
	}
	h.write(strings.ToLower(record.Level.String()), line)
	return nil
}

func format(record slog.Record) string {
	var pairs []string
	var cause string
	for attribute := range record.Attrs {
		if attribute.Key == "error" {
			cause = ": " + attribute.Value.String()
		} else {
			pairs = append(pairs, attribute.String())
		}
	}
	if pairs == nil {
		return record.Message + cause
	}
	return record.Message + " (" + strings.Join(pairs, " ") + ")" + cause
}
