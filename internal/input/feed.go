package input

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klogtrace/klogtrace/internal/input/export"
)

// A feed takes records on a reader's goroutine, and hands them to a Stream in batches.
type feed struct {
	reading  *reading
	stream   *Stream
	file     *file
	progress func() Progress

	batch   *batch // nil while it would be empty
	records int    // so far
}

type batch struct {
	records [1024]export.Record
	used    int
}

// batches are used again, or they would be a quarter of all that a report allocates.
var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	clear(b.records[:b.used])
	b.used = 0
	batches.Put(b)
}

func (f *feed) output() export.Output {
	return export.Output{Record: f.add, Note: f.note, Gap: f.gap}
}

func (f *feed) add(rec *export.Record) {
	if f.batch == nil {
		f.batch = batches.Get().(*batch)
	}
	f.batch.records[f.batch.used] = *rec
	f.batch.used++
	f.records++
	if f.batch.used == len(f.batch.records) {
		f.flush()
	}
}

func (f *feed) flush() {
	if f.batch == nil {
		return
	}
	r, batch, progress := f.reading, f.batch, f.progress()
	f.batch = nil
	r.tasks <- func() {
		f.stream.add(f.file, batch.records[:batch.used])
		batch.release()
		if r.Progress != nil {
			progress.Events = r.events
			r.Progress(progress)
		}
		r.sync(false)
	}
}

func (f *feed) note(message string) { f.reading.say("%s: %s", f.file.name, message) }

func (f *feed) gap(message string) {
	f.reading.tasks <- func() { f.reading.gap(f.file.name + ": " + message) }
}

// A flushingReader hands on the batch before each read, which may wait.
type flushingReader struct {
	io.Reader
	feed *feed
}

func (r flushingReader) Read(p []byte) (int, error) {
	r.feed.flush()
	return r.Reader.Read(p)
}

// The methods below are for readers. Each queues a task.

func (r *reading) say(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	r.tasks <- func() { r.Say(message) }
}

func (r *reading) fail(name string, err error) {
	r.tasks <- func() {
		r.result.Unread++
		r.gap(fmt.Sprintf("%s: %v", name, err))
	}
}

func (r *reading) newStream(name string) *Stream {
	s := newStream(r.cfg, name, r.consume, func(message string) { r.Say(message) })
	s.overlap = &r.overlap
	s.forReport = r.ForReport && !r.Follow
	return s
}

func (r *reading) markLive(s *Stream) {
	r.tasks <- func() {
		if !slices.Contains(r.live, s) {
			r.live = append(r.live, s)
		}
	}
}

func (r *reading) closeStream(s *Stream) {
	r.tasks <- func() {
		r.live = slices.DeleteFunc(r.live, func(other *Stream) bool { return other == s })
		s.flush()
		r.sync(false)
	}
}
