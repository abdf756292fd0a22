package agent

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// A writer is a program that logs to a plain file, in a zone.
type writer struct {
	*rig
	offset time.Duration
	logged []string // the true times
}

func (w *writer) line(at time.Time) string {
	w.logged = append(w.logged, at.Format(time.RFC3339Nano))
	return at.Add(w.offset).Format("I0102 15:04:05.000000") + "       1 a.go:1] x"
}

// record returns a line that is read a second after the one before, when it has some age.
func (w *writer) record(age time.Duration) []byte {
	w.time = w.time.Add(time.Second)
	return testlog.Record(w.time, testlog.Map{"log", w.line(w.time.Add(-age))})
}

func (w *writer) live() []byte { return w.record(3 * time.Millisecond) }

func (w *writer) expectTrueTimes() {
	w.t.Helper()
	w.drain()
	w.expect("time", strings.Join(w.logged, " "))
}

func TestLiveLinesShowTheirZone(t *testing.T) {
	for _, own := range []*time.Location{time.UTC, time.FixedZone("", 2*3600)} {
		for _, offset := range []time.Duration{0, 2 * time.Hour, -5 * time.Hour, 345 * time.Minute, 14 * time.Hour} {
			w := &writer{rig: newRig(t), offset: offset}
			w.zone = own
			w.kill()
			w.flush(Done, w.live(), append(w.live(), w.live()...), w.record(20*time.Minute))
			w.expectTrueTimes()
		}
	}
}

func TestBacklogIsInTheAgentsZone(t *testing.T) {
	w := &writer{rig: newRig(t), offset: -5 * time.Hour}
	w.zone = time.FixedZone("", -5*3600)
	w.kill()
	// One of these lines is a whole zone old.
	w.flush(Done, append(w.record(3*time.Hour+time.Minute), w.record(3*time.Hour)...), w.record(time.Minute), w.live())
	w.expectTrueTimes()
}

func TestBacklogHasTheZoneThatItsFileShows(t *testing.T) {
	for _, offset := range []time.Duration{2 * time.Hour, -5 * time.Hour} {
		w := &writer{rig: newRig(t), offset: offset}
		changedAt := w.time.Add(-100 * time.Minute)
		lines := []string{w.line(changedAt.Add(-200 * time.Minute)), w.line(changedAt)}
		path := testlog.WriteFile(t, "apiserver.log", testlog.Join(lines))
		testlog.Must(t, os.Chtimes(path, changedAt, changedAt))
		tailed, err := os.Open(path)
		testlog.Must(t, err)
		for _, chunk := range testlog.Chunks(lines, 1) {
			testlog.Expect(t, "result", w.Flush(t.Context(), "klog"+strings.ReplaceAll(path, "/", "."), chunk), Done)
		}
		testlog.Must(t, tailed.Close())
		w.expectTrueTimes()
	}
}

func TestNoLineIsReadBeforeItIsWritten(t *testing.T) {
	w := &writer{rig: newRig(t), offset: 2 * time.Hour}
	w.flush(Done, w.record(10*time.Minute), w.live())
	w.expectTrueTimes()
}

func TestSummerTimeStartsAndEndsInsideAChunk(t *testing.T) {
	w := &writer{rig: newRig(t), offset: time.Hour}
	w.flush(Done, w.live())
	for _, offset := range []time.Duration{2 * time.Hour, time.Hour} {
		before := w.live()
		w.offset = offset
		w.flush(Done, append(before, w.live()...))
	}
	w.expectTrueTimes()
}

func TestLinesAfterAPauseOfAWholeZoneKeepTheirTime(t *testing.T) {
	w := &writer{rig: newRig(t)}
	w.flush(Done, w.live())
	w.time = w.time.Add(time.Hour)
	w.flush(Done, w.record(time.Hour), w.live())
	w.expectTrueTimes()
}

func TestAChunkKeepsItsZoneThroughAChangeAndAKill(t *testing.T) {
	w := &writer{rig: newRig(t, "state_dir", t.TempDir()), offset: time.Hour}
	inWinter := w.live()
	w.flush(Done, inWinter)
	w.offset = 2 * time.Hour
	w.flush(Done, w.live())
	w.kill()
	w.flush(Done, w.record(90*time.Minute), inWinter)
	w.logged = append(w.logged, w.logged[0])
	w.expectTrueTimes()
}

func TestTheOptionSettlesTheZone(t *testing.T) {
	w := &writer{rig: newRig(t, "timezone", "UTC"), offset: 2 * time.Hour}
	w.flush(Done, w.live())
	w.expect("time", "2026-12-26T02:00:00.997Z")
}
