package live

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/event"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/parser"
)

func newDiagnosis(now *time.Time) *Diagnosis {
	return New(Env{
		Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return *now }, Metrics: metrics.NewSet(),
		IsHeldUp: func() bool { return false }, Ship: func([]*event.Event) {}, Save: func(Saved) {},
	}, nil)
}

func errorAt(at time.Time) *event.Event {
	parsed := &parser.Event{Time: at, PreciseTime: true, Kind: parser.KindLog, Level: parser.LevelError, Message: "it broke"}
	return &event.Event{Event: parsed, Origin: &event.Origin{Tag: "kube-apiserver"}}
}

func TestEvidenceThatTheEnginesCannotTakeIsCounted(t *testing.T) {
	now := testlog.ReadAt
	d := newDiagnosis(&now)
	e := d.NewEvidence()
	for d.waitingBytes <= maxWaitingBytes {
		e.Add(errorAt(now))
		e.Commit()
	}
	e.Add(errorAt(now))
	e.Commit()
	d.Step()
	e.Add(errorAt(now))
	e.Commit()
	testlog.ExpectContains(t, string(d.env.Metrics.Text()), `{reason="overload"} 1`+"\n")
}

func TestPanicsAreCountedAndTheDiagnosisGoesOn(t *testing.T) {
	now := testlog.ReadAt
	d := newDiagnosis(&now)
	e := d.NewEvidence()
	e.Add(errorAt(now))
	e.Add(&event.Event{Event: errorAt(now).Event}) // without an origin
	e.Commit()
	d.Step()
	c := d.clusters[""]
	broken := c.engine
	c.run(&turn{found: []*findings{nil}})
	d.Step()
	testlog.ExpectContains(t, string(d.env.Metrics.Text()), "klogtrace_internal_errors_total 2\n")
	if c.engine == nil || c.engine == broken {
		t.Errorf("the engine is %p, and the one that panicked was %p", c.engine, broken)
	}
}

func TestALineWithoutATimeInABacklogIsNotTakenForNew(t *testing.T) {
	now := testlog.ReadAt
	for age, want := range map[time.Duration]time.Duration{25 * time.Hour: 25 * time.Hour, time.Second: 0} {
		e := newDiagnosis(&now).NewEvidence()
		e.Add(errorAt(now.Add(-age)))
		e.Commit()
		bare := errorAt(now)
		bare.Event = &parser.Event{Time: now, Kind: parser.KindPanic, Level: parser.LevelFatal, Message: "panic: boom"}
		e.Add(bare)
		testlog.Expect(t, "its age", now.Sub(e.found.end.UTC()), want)
	}
}

func TestAnIncidentHasItsClusterWhereItsLinesDo(t *testing.T) {
	for _, path := range []string{"record.cluster", "kubernetes.labels.cluster", "tag"} {
		clusters := Clusters{path: strings.Split(path, ".")}
		testlog.Expect(t, path, clusters.nameOf(clusters.originOf(`eu "1"`)), `eu "1"`)
	}
}
