package input

import (
	"io"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input/export"
)

// A TextStream is a Stream for text that is at hand.
type TextStream struct {
	stream   *Stream
	consumer Consumer
}

// NewStream returns a TextStream whose events have a name as their tag. It tells warn of any fault of ours.
func NewStream(cfg *config.Pipeline, name string, consumer Consumer, warn func(message string)) *TextStream {
	return &TextStream{newStream(cfg, name, consumer.Consume, warn), consumer}
}

// Read reads a plain log to its end or first error. The consumer's own error is returned apart.
func (t *TextStream) Read(r io.Reader, _ bool) (readErr, consumerErr error) {
	text, readErr := io.ReadAll(r)
	from := &file{name: t.stream.name, server: event.ServerOfPath(t.stream.name), isPlain: true, survey: new(survey)}
	t.stream.foresee(from, string(text))
	for line := range strings.Lines(string(text)) {
		t.stream.add(from, []export.Record{{Text: strings.TrimSuffix(line, "\n")}})
	}
	t.stream.flush()
	return readErr, t.consumer.Sync(true)
}
