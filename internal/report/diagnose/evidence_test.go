package diagnose

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// fingerprint holds everything that a report takes from a diagnosis.
func fingerprint(t *testing.T, d *Diagnosis) string {
	t.Helper()
	all := []any{d.Incidents, brief(d.Incidents...), d.Traffic, d.Calls, d.BlindSpots, d.Folded}
	for _, r := range d.Requests {
		all = append(all, r.Span, r.Weight, r.Class, r.Server, len(r.Sightings), len(r.Blocks))
	}
	encoded, err := json.Marshal(all)
	testlog.Must(t, err)
	return string(encoded)
}

func TestOrderOfEventsMakesNoDifference(t *testing.T) {
	events := read(t, append(logsOfRun("v1.33-v2", "*"), testlog.Path("logs/lab/v1.17.log"), testlog.Path("exports/plain"))...)
	for _, budget := range []int{0, 400, 150} {
		options := Options{MaxSightings: budget}
		first := events.diagnose(options)
		testlog.Expect(t, "sampled", first.Sampled, budget != 0)
		for seed := range uint64(3) {
			rand.New(rand.NewPCG(seed, 1)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			testlog.Expect(t, "the same diagnosis", fingerprint(t, events.diagnose(options)) == fingerprint(t, first), true)
		}
	}
}

func TestFloodKeepsItsTotalsAndHidesNoRareTrouble(t *testing.T) {
	const flood, budget = 3000, 300
	var c cluster
	for i := range flood {
		c.audit("a", c.trace("a", call{start: float64(i) / 20, seconds: 1 + float64(i%7)}))
		if i == flood/2 {
			c.audit("a", call{start: 75, status: 503, verb: "list", path: "/apis/metrics.k8s.io/v1beta1/pods"})
		}
	}
	d := c.events(t).diagnose(Options{MaxSightings: budget})
	testlog.Expect(t, "incidents", brief(d.Incidents...), "etcd likely 3000/0; aggregated_api shown metrics.k8s.io 0/1")
	testlog.Expect(t, "time", d.Incidents[0].Impact.Time.Round(time.Second), 11_994*time.Second)
	testlog.Expect(t, "bounded", len(d.Requests) < 2*budget, true)
}

func TestHealthyRequestsLeaveOnlyABoundedSample(t *testing.T) {
	var c cluster
	c.audit("a", call{seconds: 0.002})
	ev, e := c.events(t)[0], NewEvidence(Options{})
	for i := range 4 * maxTrafficSlots {
		ev.Time, ev.ID[0], ev.ID[1], ev.Request.AuditID = at(float64(i)), byte(i), byte(i>>8), ""
		e.Add(ev)
	}
	testlog.Expect(t, "bounded", e.sightings.kept == 0 && e.calls.kept <= maxCalls && len(e.traffic.counts) <= maxTrafficSlots, true)
	counted := 0
	for _, slot := range e.Diagnose().Traffic {
		counted += slot.Requests
	}
	testlog.Expect(t, "counted", counted, 4*maxTrafficSlots)
}
