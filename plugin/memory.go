package main

import (
	"os"
	"runtime/debug"
	"sync"
)

const (
	// instanceBytes leaves room for garbage beside the heap of one instance, of which a busy one keeps about 45 MiB in use.
	instanceBytes = 80 << 20
	// clusterBytes is for the engine of each cluster, and its garbage. One keeps 8 MiB in a flood of failures.
	clusterBytes = 10 << 20
)

// softLimit is the sum of the allowances of all instances.
var softLimit struct {
	sync.Mutex
	bytes int64
}

// An allowance is one instance's part of a limit near which Go collects garbage sooner. By default it lets garbage
// grow as large as what is in use, which doubles the peak that a few huge events cause. The user's GOMEMLIMIT comes first.
type allowance struct{ bytes int64 }

func (a *allowance) fit(clusters int) { a.set(instanceBytes + clusterBytes*int64(clusters)) }

func (a *allowance) set(bytes int64) {
	if bytes == a.bytes || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	softLimit.Lock()
	defer softLimit.Unlock()
	softLimit.bytes += bytes - a.bytes
	a.bytes = bytes
	debug.SetMemoryLimit(max(softLimit.bytes, instanceBytes))
}
