package diagnose

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
)

// waiting holds the batches that have not been admitted, and gives them out in order of time.
// What does not fit in memory goes to a temporary file, in sorted runs that are merged as they are read.
type waiting struct {
	recordsOfOneSource int
	batches            map[int64]*observe.Batch
	steps              []int64 // the keys of batches
	sorted             bool
	current            *observe.Batch
	bytes              int
	latest             int64

	file *os.File
	size int64
	runs []*run
	err  error
}

// A run is batches in the file, in order of time.
type run struct {
	decoder *gob.Decoder
	left    int
	next    *observe.Batch
}

func newWaiting(recordsOfOneSource int) *waiting {
	return &waiting{recordsOfOneSource: recordsOfOneSource, batches: make(map[int64]*observe.Batch)}
}

func (w *waiting) batch(step int64) *observe.Batch {
	const emptyBytes = 400
	if w.current != nil && w.current.Step == step {
		return w.current
	}
	if w.batches[step] == nil {
		w.batches[step] = observe.NewBatch(step, w.recordsOfOneSource)
		w.sorted = len(w.steps) == 0 || w.sorted && w.steps[len(w.steps)-1] < step
		w.steps = append(w.steps, step)
		w.latest = max(w.latest, step)
		w.bytes += emptyBytes
	}
	w.current = w.batches[step]
	return w.current
}

func (w *waiting) sort() {
	if !w.sorted {
		slices.Sort(w.steps)
		w.sorted = true
	}
}

// earliest returns the first step that has a batch.
func (w *waiting) earliest() (step int64, any bool) {
	w.sort()
	if len(w.steps) > 0 {
		step, any = w.steps[0], true
	}
	for _, r := range w.runs {
		if r.next != nil && (!any || r.next.Step < step) {
			step, any = r.next.Step, true
		}
	}
	return step, any
}

// take removes all of the earliest step, or returns an empty batch for a step before that.
func (w *waiting) take(step int64) *observe.Batch {
	const emptyBytes = 400
	all := &observe.Batch{Step: step}
	add := func(part *observe.Batch) {
		if len(all.Activities) == 0 {
			all = part
			return
		}
		all.Records = append(all.Records, part.Records...)
		all.Signs = append(all.Signs, part.Signs...)
		all.Activities = append(all.Activities, part.Activities...)
	}
	for _, r := range w.runs {
		if r.next != nil && r.next.Step == step {
			add(r.next)
			w.read(r)
		}
	}
	if b := w.batches[step]; b != nil {
		b.Close()
		add(b)
		w.bytes -= b.Bytes() + emptyBytes
		w.steps = w.steps[1:]
		w.current = nil
		delete(w.batches, step)
	}
	return all
}

// spill moves every batch to the file. After an error, which close returns, they are lost.
func (w *waiting) spill() {
	w.sort()
	if w.err == nil {
		w.err = w.writeRun()
	}
	clear(w.batches)
	w.steps = nil
	w.current = nil
	w.bytes = 0
}

func (w *waiting) writeRun() (err error) {
	if w.file == nil {
		if w.file, err = os.CreateTemp("", "klogtrace-"); err != nil {
			return err
		}
		_ = os.Remove(w.file.Name()) // so that no end of the process leaves log text behind; close tries again where this fails
	}
	buffer := bufio.NewWriter(w.file)
	encoder := gob.NewEncoder(buffer)
	for _, step := range w.steps {
		w.batches[step].Close()
		if err := encoder.Encode(w.batches[step]); err != nil {
			return err
		}
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	start := w.size
	if w.size, err = w.file.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	r := &run{decoder: gob.NewDecoder(io.NewSectionReader(w.file, start, w.size-start)), left: len(w.steps)}
	w.runs = append(w.runs, r)
	w.read(r)
	return w.err
}

func (w *waiting) read(r *run) {
	r.next = nil
	if r.left == 0 {
		r.decoder = nil
		return
	}
	r.left--
	next := new(observe.Batch)
	if err := r.decoder.Decode(next); err != nil {
		w.err = errors.Join(w.err, err)
		return
	}
	r.next = next
}

func (w *waiting) close() error {
	if w.file != nil {
		w.err = errors.Join(w.err, w.file.Close())
		_ = os.Remove(w.file.Name()) // it is gone already, except on Windows
	}
	if w.err != nil {
		return fmt.Errorf("the logs do not fit in memory, and a temporary file failed (set TMPDIR to a folder with room): %w", w.err)
	}
	return nil
}
