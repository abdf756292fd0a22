package loki

import (
	"maps"
	"sync"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
)

const (
	largestPush = 1 << 20
	// Loki shards a stream when its rate plus its next push pass 1.5 MB, so a push holds only so many seconds
	// of a rate. A Loki that takes longer than that to answer slows its streams down.
	secondsOfAPush = 0.375
	// catchUpFor is how much unused time of total_rate may be made up for. Loki's burst is a second and a half.
	catchUpFor = 500 * time.Millisecond
	// A limit that a 429 has shown doubles again after this long without another.
	growBackAfter = 30 * time.Second
)

// A pace says how large a push may be, and when it may be sent.
type pace struct {
	streamRate, totalRate int64 // bytes a second; 0 is no limit
	usualBytes            int

	mu           sync.Mutex
	streamFreeAt map[string]time.Time
	allFreeAt    time.Time
	limitBytes   int
	limitSince   time.Time
}

func newPace(cfg *config.Loki) *pace {
	p := &pace{streamRate: cfg.StreamRate, totalRate: cfg.TotalRate, usualBytes: largestPush, streamFreeAt: make(map[string]time.Time)}
	for _, rate := range []int64{p.streamRate, p.totalRate} {
		if rate > 0 {
			p.usualBytes = min(p.usualBytes, int(float64(rate)*secondsOfAPush))
		}
	}
	p.limitBytes = p.usualBytes
	return p
}

// batchBytes returns what is sent in a second, which is as long as trouble waits behind other events.
func (p *pace) batchBytes() int {
	const largestBatch = 4 << 20
	if p.totalRate == 0 {
		return largestBatch
	}
	return int(min(p.totalRate, largestBatch))
}

// reserve returns when a push may start, and makes later ones wait for as long as its bytes take.
func (p *pace) reserve(stream string, size int, now time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.streamFreeAt, func(_ string, freeAt time.Time) bool { return freeAt.Before(now) })
	p.allFreeAt = later(p.allFreeAt, now.Add(-catchUpFor))
	start := later(now, later(p.allFreeAt, p.streamFreeAt[stream]))
	p.streamFreeAt[stream] = start.Add(timeFor(size, p.streamRate))
	p.allFreeAt = p.allFreeAt.Add(timeFor(size, p.totalRate))
	return start
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func timeFor(size int, rate int64) time.Duration {
	if rate == 0 {
		return 0
	}
	return time.Duration(size) * time.Second / time.Duration(rate)
}

func (p *pace) pushBytes(now time.Time) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.limitBytes < p.usualBytes && now.Sub(p.limitSince) >= growBackAfter {
		p.limitBytes = min(2*p.limitBytes, p.usualBytes)
		p.limitSince = p.limitSince.Add(growBackAfter)
	}
	return p.limitBytes
}

// shrink keeps pushes to half the size of one that got a 429.
func (p *pace) shrink(refusedBytes int, now time.Time) {
	const smallestLimit = 4 << 10
	p.mu.Lock()
	defer p.mu.Unlock()
	p.limitBytes = min(p.limitBytes, max(refusedBytes/2, smallestLimit))
	p.limitSince = now
}
