package loki

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/klogtrace/klogtrace/internal/sink"
)

// requestsAtOnce is enough for the shards of a kind at the default rates.
const requestsAtOnce = 4

// endsBatch reports whether an error is one of the target, so that further pushes would be in vain.
func endsBatch(err error) bool { return err != nil && !errors.Is(err, sink.ErrEventsAtFault) }

// inParallel sends streams, a few at a time, and returns the error of each. It starts none after one has ended the batch.
// A panic is passed on to the caller, since on a goroutine of its own it would abort the agent.
func inParallel(streams []*stream, push func(*stream) error) []error {
	errs := make([]error, len(streams))
	var taken atomic.Int64
	var panicked atomic.Pointer[string]
	var workers sync.WaitGroup
	for range min(requestsAtOnce, len(streams)) {
		workers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
				}
			}()
			for i := taken.Add(1) - 1; i < int64(len(streams)); i = taken.Add(1) - 1 {
				if errs[i] = push(streams[i]); endsBatch(errs[i]) {
					taken.Store(int64(len(streams)))
				}
			}
		})
	}
	workers.Wait()
	if report := panicked.Load(); report != nil {
		panic(*report)
	}
	return errs
}
