//go:build integration

package live

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// A traffic is an audit log that a Diagnosis reads by a clock of its own.
type traffic struct {
	*Diagnosis
	now      time.Time
	request  event.Event
	requests int
	shipped  int
}

func newTraffic(t *testing.T) *traffic {
	tr := &traffic{now: testlog.ReadAt}
	tr.Diagnosis = newDiagnosis(&tr.now)
	tr.env.Clusters = Clusters{path: []string{"tag"}}
	tr.env.Ship = func(events []*event.Event) { tr.shipped += len(events) }
	tr.journal.dir = t.TempDir()
	for parsed := range parser.Events(strings.Lines(testlog.AuditRequest{Verb: "update", Name: "a"}.String()), parser.Options{}) {
		tr.request = event.Event{Event: parsed}
	}
	return tr
}

// send commits one chunk. Every request has a client that was never seen before.
func (tr *traffic) send(cluster string, requests, status int) {
	e := tr.NewEvidence()
	tr.request.Origin = &event.Origin{Tag: cluster}
	for i := range requests {
		tr.requests++
		name := fmt.Sprint("client-", tr.requests)
		tr.request.Time = tr.now.Add(-time.Second * time.Duration(requests-i) / time.Duration(requests))
		r := tr.request.Request
		r.AuditID, r.User, r.Component, r.Name, r.Status = name, name, name, name, status
		e.Add(&tr.request)
	}
	e.Commit()
}

func (tr *traffic) wait(d time.Duration) {
	tr.now = tr.now.Add(d)
	tr.Step()
}

func heapMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// expectFlat runs two stretches, and compares the heap after each with that before.
func (tr *traffic) expectFlat(t *testing.T, first, second, mostMiB int, step func(int)) {
	before := heapMiB()
	for i := range first {
		step(i)
	}
	early := heapMiB() - before
	for i := range second {
		step(first + i)
	}
	late := heapMiB() - before
	onDisk := float64(testlog.BytesUnder(t, tr.journal.dir)) / (1 << 20)
	t.Logf("%d requests, %d events of incidents; heap %.1f MiB and then %.1f; %.1f MiB on disk", tr.requests, tr.shipped, early, late, onDisk)
	testlog.ExpectBetween(t, "MiB of heap", late, 0, min(1.2*early+1, float64(mostMiB)))
	testlog.ExpectBetween(t, "MiB on disk", onDisk, 0, float64(6+len(tr.clusters)/2))
	testlog.ExpectBetween(t, "events of incidents", tr.shipped, 1, tr.requests)
	testlog.ExpectContains(t, string(tr.env.Metrics.Text()), `{reason="overload"} 0`, `{reason="out_of_time"} 0`, "klogtrace_internal_errors_total 0")
}

// Each hour has a wave of failures, and each day another server.
func TestMemoryIsFlatOverAMonth(t *testing.T) {
	const every = 20 * time.Second
	const hour, day = int(time.Hour / every), int(24 * time.Hour / every)
	tr := newTraffic(t)
	tr.expectFlat(t, 3*day, 27*day, 12, func(i int) {
		tr.request.Server = fmt.Sprint("kube-apiserver-", i/day)
		switch {
		case i%hour == 0:
			tr.send("prod", 30, []int{429, 500, 504}[i/hour%3])
		case i%(hour/6) == 0:
			tr.send("prod", 2, 200)
		}
		tr.wait(every)
	})
}

func TestMemoryIsFlatInAFloodOfFailures(t *testing.T) {
	tr := newTraffic(t)
	tr.expectFlat(t, 200, 60, 12, func(int) {
		for _, status := range []int{401, 403, 429, 500, 504} {
			tr.send("prod", 2000, status)
		}
		tr.wait(time.Second)
	})
}

func TestMemoryOfAHundredClusters(t *testing.T) {
	tr := newTraffic(t)
	tr.expectFlat(t, 44, 16, 200, func(int) {
		for cluster := range maxClusters {
			tr.send(fmt.Sprint("cluster-", cluster), 30, map[bool]int{true: 500, false: 200}[cluster < 5])
		}
		tr.wait(5 * time.Second)
	})
}
