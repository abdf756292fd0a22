// Package input reads what people hand to the command, and takes it through the stages.
//
// Readers, on goroutines of their own, turn files and stores into records. They
// hand tasks to the goroutine that called Read, which alone touches the stages and the consumer.
package input

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/input/bundle"
	"github.com/klogtrace/klogtrace/internal/input/export"
)

// A Consumer takes the events that are read.
type Consumer interface {
	// Consume is given each event that passes the filters.
	Consume(ev *event.Event)
	// Sync is called after each piece of input, and at each tick of waiting for
	// one. With now set, nothing more is coming for the moment. An error ends the reading.
	Sync(now bool) error
}

// A Store is a log store that has been asked for a stretch of time.
type Store interface {
	Name() string
	// Read gives every row to the decoder, oldest first, and tells advance which share it has read.
	Read(ctx context.Context, d *export.Decoder, advance func(share float64)) error
}

// A Request says what to read.
type Request struct {
	// Files are paths of files, folders and archives, and "-" for Stdin. NAME=PATH names their cluster.
	Files []string
	// Gathered are logs that were fetched from a cluster or found on a node.
	Gathered []*bundle.File
	Stdin    *os.File
	// Store, if there is one, is read in place of all files.
	Store Store
	// Follow reads all files at once, and waits at their ends for more.
	Follow bool
	// ForReport says that the events are added up, and not passed on. The start of a
	// pipe is then worth waiting for, a stored event may gain its server, and half
	// a block at the edge of a file may come last, if no other file has all of it.
	ForReport bool
	// Say is given each message for the user. Progress may be nil.
	Say      func(message string)
	Progress func(Progress)
}

// Progress is how far a file or store has been read.
type Progress struct {
	Name   string
	Bytes  int64   // read so far; 0 for a store
	Size   int64   // 0 unless it is a file on disk
	Share  float64 // 0 if unknown
	Events int     // of all the input
}

// A Result is what went wrong. The user has been told all of it.
type Result struct {
	// Unread counts the files and stores that could not be read to their ends.
	Unread int
	// Gaps are sentences about input that is missing from the events.
	Gaps []string
}

// tickEvery is how much waiting for input makes a tick. Only waiting counts, so a slow consumer expires nothing.
const tickEvery = 100 * time.Millisecond

// A reading is the state of one call of Read.
type reading struct {
	Request
	cfg      *config.Pipeline
	consumer Consumer
	tasks    chan func()

	// Only tasks touch these.
	result  Result
	live    []*Stream
	overlap overlap
	events  int
	err     error
}

// Read gives a consumer the events of some input. A file that cannot be read is
// reported, and the others are still read; only the consumer's error stops it.
// Cancelling the context ends the input, and what is held still reaches the consumer.
func Read(ctx context.Context, cfg *config.Pipeline, req Request, consumer Consumer) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	const readAhead = 8
	r := &reading{Request: req, cfg: cfg, consumer: consumer, tasks: make(chan func(), readAhead)}
	go func() {
		defer close(r.tasks)
		if r.Store != nil {
			r.readStore(ctx)
			return
		}
		files := slices.Clone(r.Gathered)
		for _, name := range r.Files {
			files = append(files, filesOf(name, r.Stdin)...)
		}
		r.readFiles(ctx, files, &fileGroup{isAlone: len(files) == 1}, nil)
	}()
	r.runTasks()
	if r.err != nil {
		go r.dropTasks()
		return r.result, r.err
	}
	r.overlap.finish(r.Say, r.gap)
	r.sync(true)
	return r.result, r.err
}

func (r *reading) runTasks() {
	for untilTick := tickEvery; r.err == nil; {
		start := time.Now()
		select {
		case task, more := <-r.tasks:
			if !more {
				return
			}
			untilTick -= time.Since(start)
			task()
		case <-time.After(untilTick):
			untilTick = 0
		}
		if untilTick <= 0 && len(r.tasks) == 0 {
			untilTick = tickEvery
			for _, s := range r.live {
				s.tick()
			}
			r.sync(true)
		}
	}
}

// dropTasks lets the readers run into the cancelled context.
func (r *reading) dropTasks() {
	for range r.tasks {
	}
}

func (r *reading) sync(now bool) {
	if r.err == nil {
		r.err = r.consumer.Sync(now)
	}
}

func (r *reading) consume(ev *event.Event) {
	r.events++
	addCluster(ev)
	r.consumer.Consume(ev)
}

func (r *reading) gap(message string) {
	r.Say(message)
	r.result.Gaps = append(r.result.Gaps, message)
}
