package observe_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/klogtrace/klogtrace/internal/diagnose/observe"
	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

// observed returns the batches of a server's log as JSON, and how many events AddRoutine took if it was tried.
func observed(t *testing.T, lines []string, triesRoutine bool) (text string, routine int) {
	o, batches := observe.NewObserver(), make(map[int64]*observe.Batch)
	ev := &event.Event{Origin: &event.Origin{Tag: "kube-apiserver.log"}}
	var latest *observe.Batch
	for ev.Event = range parser.Events(slices.Values(lines), parser.Options{Year: 2026}) {
		if triesRoutine && latest != nil && o.AddRoutine(latest, ev) {
			routine++
			continue
		}
		span := observe.SpanOf(ev)
		step := observe.StepOf(span.End)
		if batches[step] == nil {
			batches[step] = observe.NewBatch(step, 100)
		}
		latest = batches[step]
		o.Add(latest, ev, span)
	}
	for _, b := range batches {
		b.Close()
	}
	encoded, err := json.Marshal(batches)
	testlog.Must(t, err)
	return string(encoded), routine
}

func TestTheQuickWayObservesTheSame(t *testing.T) {
	for name, lines := range map[string][]string{
		"shuffled samples":     testlog.NewGenerator(1, false).Lines(5000),
		"a recorded server":    testlog.Lines("logs/control-planes/v1.33/cp-1/kube-apiserver.log.gz"),
		"a recorded audit log": testlog.Lines("logs/control-planes/v1.33/cp-1/audit.log.gz"),
	} {
		want, _ := observed(t, lines, false)
		got, routine := observed(t, lines, true)
		testlog.Expect(t, name+": the same", got == want, true)
		testlog.ExpectBetween(t, name+": routine events", routine, 100, len(lines))
	}
}
