package main

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/klogtrace/klogtrace/internal/agent"
	"github.com/klogtrace/klogtrace/internal/logging"
)

// A slot is the context that the host keeps for an instance. The library never
// frees a context, so the slot lets go of its instance at exit. A nil slot is
// safe to use: after a SIGHUP, a nil dereference aborts the host despite recover.
type slot struct {
	mu       sync.RWMutex
	instance *instance
	log      *slog.Logger

	firstFlush sync.Once
}

var (
	slotsMu sync.Mutex
	slots   []*slot // those running
)

// start returns nil if the instance cannot run, having said why.
func start(lookup func(key string) string) *slot {
	slotsMu.Lock()
	defer slotsMu.Unlock()
	log := hostLog(fmt.Sprintf("klogtrace.%d", len(slots)))
	defer survivePanic(log)
	warnOfWorkers(log)
	instance, err := newInstance(lookup, log)
	if err != nil {
		log.Error(err.Error())
		return nil
	}
	s := &slot{instance: instance, log: log}
	slots = append(slots, s)
	return s
}

func runningSlots() []*slot {
	slotsMu.Lock()
	defer slotsMu.Unlock()
	return slices.Clone(slots)
}

// onlySlot serves hosts that pass no context.
func onlySlot() *slot {
	if running := runningSlots(); len(running) == 1 {
		return running[0]
	}
	return nil
}

func (s *slot) flush(tag string, chunk []byte) (result agent.Result) {
	result = agent.Retry // the host keeps the chunk, also after a panic
	if s == nil {
		hostLog("klogtrace").Error("a flush came without a context, and there is not exactly one instance to give it to")
		return result
	}
	defer survivePanic(s.log)
	s.firstFlush.Do(noteWorker)
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.instance != nil {
		result = s.instance.flush(tag, chunk)
	}
	return result
}

func (s *slot) stop() {
	if s == nil {
		return
	}
	slotsMu.Lock()
	slots = slices.DeleteFunc(slots, func(other *slot) bool { return other == s })
	slotsMu.Unlock()

	defer survivePanic(s.log)
	s.mu.Lock()
	defer s.mu.Unlock()
	if instance := s.instance; instance != nil {
		s.instance = nil
		instance.close()
	}
}

// survivePanic must be deferred wherever Go code starts: a panic would abort the host.
func survivePanic(log *slog.Logger) {
	if cause := recover(); cause != nil {
		logging.Panic(log, cause)
	}
}
