package main

import (
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
)

// flushedByWorker says that a flush has come on a worker thread. Like every global, it outlives a reload.
var flushedByWorker atomic.Bool

// noteWorker is called in a flush. Fluent Bit keeps the key workers to itself, but gives those threads a name.
func noteWorker() {
	name, _ := os.ReadFile("/proc/thread-self/comm") // without it, there is no warning
	if strings.HasPrefix(string(name), "flb-out-") {
		flushedByWorker.Store(true)
	}
}

// warnOfWorkers is called at each start. Only one after a reload can follow a flush.
func warnOfWorkers(log *slog.Logger) {
	if flushedByWorker.Swap(false) {
		log.Warn("this output had workers before the reload, and Fluent Bit can crash when it reloads a Go output with workers; " +
			"set Workers 0 and state_dir, and restart it")
	}
}
