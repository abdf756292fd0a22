package agent

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/deliver/frame"
	"github.com/klogtrace/klogtrace/internal/rawjson"
	"github.com/klogtrace/klogtrace/internal/sink"
	"github.com/klogtrace/klogtrace/internal/sink/sinktest"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A simHost plays Fluent Bit, the target and the disk for one scenario.
type simHost struct {
	*scenario
	r   *rig
	dir string

	fresh, waiting, acked []simChunk
	// failures counts how often each chunk has failed since the last start.
	failures map[*byte]int
	paused   time.Duration

	// What has happened on a full disk.
	refusedOnFullDisk, hasAskedForRoom bool
	failure                            error
}

func newSimHost(t *testing.T, s *scenario, dir string) *simHost {
	h := &simHost{scenario: s, dir: dir, fresh: slices.Clone(s.chunks), failures: map[*byte]int{}}
	h.r = newRig(t, append([]string{"state_dir", dir}, s.options...)...)
	h.behave()
	return h
}

// behave ends the passing faults of the target.
func (h *simHost) behave() {
	h.r.store.Decide = func(item *sink.Item) (sink.Outcome, bool) {
		if h.bad != "" && strings.Contains(string(item.Line), h.bad) {
			return sink.Refused, false
		}
		return sink.Accepted, true
	}
	if h.poison != "" {
		h.r.store.Gate = sinktest.FailOn(h.poison)
	}
}

// run sends every chunk until it is acknowledged, and returns the events that are stored or rejected.
func (h *simHost) run() (string, error) {
	// In direct delivery a chunk with poison is never acknowledged.
	for steps := 0; len(h.fresh) > 0 || len(h.waiting) > 0 && steps < 300; steps++ {
		h.act()
	}
	h.settle()
	despitePoison := h.r.store.Lines()
	poison := h.poison
	h.poison = ""
	h.r.store.Gate = nil
	h.settle()
	h.r.Close()
	for line := range strings.Lines(strings.TrimPrefix(h.r.store.Lines(), despitePoison)) {
		if poison == "" || !strings.Contains(line, poison) && !strings.Contains(despitePoison, line) {
			return "", fmt.Errorf("held up by other events: %s", line)
		}
	}
	return h.r.store.Lines() + h.rejected(), h.failure
}

// settle gives a target that is up the time to take all that it will.
func (h *simHost) settle() {
	h.r.store.Down = false
	for range 12 + len(h.waiting) {
		h.waiting = slices.DeleteFunc(h.waiting, func(chunk simChunk) bool {
			return h.r.Flush(context.Background(), chunk.tag, chunk.data) == Done
		})
		h.r.wait(10 * time.Second)
	}
	for range 12 {
		h.r.wait(11 * time.Minute)
	}
}

func (h *simHost) rejected() (events string) {
	paths, _ := filepath.Glob(filepath.Join(h.dir, "rejected*")) // the pattern is valid
	for _, path := range paths {
		for line := range strings.Lines(testlog.ReadFile(h.r.t, path)) {
			events += rawjson.Lookup(line, "event") + "\n"
		}
	}
	return events
}

func (h *simHost) act() {
	switch action := h.random.IntN(24); {
	case action < 8 && len(h.fresh) > 0 && h.reorders:
		h.flush(h.pick(&h.fresh, 3))
	case action < 8 && len(h.fresh) > 0:
		h.flush(h.pick(&h.fresh, 1))
	case action < 14 && len(h.waiting) > 0:
		h.flush(h.pick(&h.waiting, len(h.waiting)))
	case action == 14 && len(h.acked) > 0:
		h.flush(h.pick(&h.acked, len(h.acked)))
	case action == 15:
		h.r.store.Down = !h.r.store.Down && h.random.IntN(2) == 0
	case action == 16 && h.kills:
		if h.random.IntN(2) == 0 {
			h.r.Close()
		}
		h.restart()
	case action == 17 && h.awaitsARetry() && h.paused < 40*time.Minute:
		h.paused += 10 * time.Minute
		h.r.wait(10 * time.Minute)
	case action < 21 && h.fillsDisk && len(h.fresh) > 0:
		h.fillDisk()
	case h.queued:
		h.intoFault(func() { h.r.wait(time.Second) })
	default:
		h.r.wait(time.Millisecond)
	}
}

// fillDisk queues some chunks while the target is down, and lets another program take the rest of the disk.
// The queue must drain all the same. A further chunk then asks for room, and a kill may follow.
func (h *simHost) fillDisk() {
	h.r.store.Down = true
	for i := 0; i < 3 && len(h.fresh) > 1; i++ {
		h.flush(h.pick(&h.fresh, 1))
	}
	if len(h.fresh) == 0 {
		return
	}
	h.r.state.dir.Allow = testlog.DiskOf(h.r.t, h.dir, testlog.BytesUnder(h.r.t, h.dir))
	h.r.store.Down = false
	for range 3 {
		h.r.wait(10 * time.Second)
	}
	h.r.outlet.Measure()
	if age := h.metric("klogtrace_queue_oldest_event_age_seconds"); age > 0 {
		h.failure = fmt.Errorf("on a full disk, events have waited for %d s", age)
	}
	if strings.Contains(h.r.log.String(), "until there is room") {
		h.refusedOnFullDisk = true
	}
	if h.random.IntN(2) == 0 {
		h.r.Flush(context.Background(), h.fresh[0].tag, h.fresh[0].data) // it stays fresh, so it comes again
		h.r.drain()
		h.hasAskedForRoom = true
	}
	h.r.state.dir.Allow = nil
	if h.kills && h.random.IntN(2) == 0 {
		h.restart()
	}
}

// metric returns the sum of the series of a metric.
func (h *simHost) metric(name string) (sum int) {
	for line := range strings.Lines(string(h.r.metrics.Text())) {
		if strings.HasPrefix(line, name) {
			value, err := strconv.Atoi(strings.Fields(line)[1])
			testlog.Must(h.r.t, err)
			sum += value
		}
	}
	return sum
}

// awaitsARetry reports whether some chunk has failed once, which looks like an outage.
func (h *simHost) awaitsARetry() bool {
	return slices.ContainsFunc(h.waiting, func(chunk simChunk) bool { return h.failures[&chunk.data[0]] == 1 })
}

func (h *simHost) pick(from *[]simChunk, within int) simChunk {
	i := h.random.IntN(min(within, len(*from)))
	chunk := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return chunk
}

func (h *simHost) flush(chunk simChunk) {
	var result Result
	flush := func() { result = h.r.Flush(context.Background(), chunk.tag, chunk.data) }
	killed := true
	if h.queued && h.kills && h.random.IntN(8) == 0 {
		if inStateFile := h.killInsideAWrite(flush); inStateFile {
			// Its first sight is undone, so to let it come back later would be to reorder the chunks.
			h.fresh = slices.Insert(h.fresh, 0, chunk)
			return
		}
	} else {
		killed = h.intoFault(flush)
	}
	if result == Done && !killed {
		delete(h.failures, &chunk.data[0])
		h.acked = append(h.acked, chunk)
		return
	}
	if !killed {
		h.failures[&chunk.data[0]]++
	}
	h.waiting = append(h.waiting, chunk)
}

func (h *simHost) restart() {
	h.r.abandon()
	if h.sabotage != nil {
		h.sabotage(filepath.Join(h.dir, "state"))
	}
	testlog.Must(h.r.t, h.r.start())
	clear(h.failures)
}

// intoFault runs something that may send, and lets that meet one of the faults of a send.
func (h *simHost) intoFault(do func()) (killed bool) {
	var diskAtKill disk
	switch fault := h.random.IntN(10); {
	case h.bad != "" && fault < 3: // these faults would store what is to be refused
	case fault == 0: // the reply is lost
		h.r.store.Decide = func(*sink.Item) (sink.Outcome, bool) { return sink.Pending, true }
	case fault == 1: // some items of a bulk fail
		h.r.store.Decide = func(*sink.Item) (sink.Outcome, bool) {
			if h.random.IntN(2) == 0 {
				return sink.Accepted, true
			}
			return sink.Pending, false
		}
	case fault == 2 && h.kills: // killed while sending: what is written later never was
		h.r.store.Decide = func(*sink.Item) (sink.Outcome, bool) {
			if diskAtKill == nil {
				diskAtKill = h.readDisk()
			}
			return sink.Accepted, h.random.IntN(2) == 0
		}
	case fault == 3 && h.kills: // killed before the result reaches the host
		killed = true
	}
	do()
	h.behave()
	if diskAtKill != nil {
		h.writeDisk(diskAtKill)
		killed = true
	}
	if killed {
		h.restart()
	}
	return killed
}

// killInsideAWrite runs a flush, and then undoes its writes from some byte on.
// It writes one frame of the state file, then the queue, and then the state file again.
func (h *simHost) killInsideAWrite(flush func()) (inStateFile bool) {
	before := h.readDisk()
	flush()
	after := h.readDisk()
	oldSize := len(before["state"])
	firstSave := 0
	if frames, _ := frame.Scan(after["state"][oldSize:]); len(frames) > 0 {
		firstSave = frames[0].End()
	}
	inStateFile = firstSave > 0 && h.random.IntN(3) == 0
	for name, content := range after {
		kept := len(before[name])
		switch {
		case strings.HasSuffix(name, ".count"): // raised only after the write
			after[name] = before[name]
			continue
		case name == "state" && inStateFile:
			kept += h.random.IntN(firstSave)
		case name == "state":
			kept += firstSave
		case !inStateFile:
			kept += h.random.IntN(len(content) - kept + 1)
		}
		after[name] = content[:kept]
	}
	h.writeDisk(after)
	h.restart()
	return inStateFile
}

// A disk is the content of each file in state_dir.
type disk map[string][]byte

func (h *simHost) readDisk() disk {
	files := disk{}
	testlog.Must(h.r.t, fs.WalkDir(os.DirFS(h.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = os.ReadFile(filepath.Join(h.dir, name))
		}
		return err
	}))
	return files
}

func (h *simHost) writeDisk(files disk) {
	testlog.Must(h.r.t, os.RemoveAll(h.dir))
	for name, content := range files {
		path := filepath.Join(h.dir, name)
		testlog.Must(h.r.t, os.MkdirAll(filepath.Dir(path), 0o700))
		testlog.Must(h.r.t, os.WriteFile(path, content, 0o600))
	}
}
