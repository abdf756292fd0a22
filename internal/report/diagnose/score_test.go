package diagnose

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/timerange"
)

// causeOfPhase turns the names in truth.json into causes.
var causeOfPhase = map[string]Cause{
	"none": "", "etcd-paused": Etcd, "etcd-network": Etcd, "etcd-disk": EtcdDisk, "etcd-leader-loss": EtcdElection, "etcd-no-space": EtcdSpace,
	"apf": Queue, "authn-webhook": Authentication, "authz-webhook": Authorization, "audit-webhook": AuditWebhook,
	"mutating-webhook": AdmissionWebhook, "validating-webhook": AdmissionWebhook, "conversion-webhook": ConversionWebhook,
	"aggregated-api": AggregatedAPI, "kms": KMS, "large-list": LargeList, "conflicts": Conflicts,
	"apiserver-frozen": APIServerStalled, "apiserver-starved": APIServerStalled, "slow-reader": SlowClient, "slow-uploader": SlowClient,
}

// alsoTrue has the causes that hold for a phase without being its root. They are neither right nor wrong.
var alsoTrue = map[string][]Cause{
	"etcd-slow-disk": {Etcd}, "etcd-no-space": {Etcd}, "etcd-leader-loss": {Etcd, EtcdUnreachable},
	"etcd-paused-behind-apf": {Queue}, "slow-reader": {LargeList},
}

func logsOfRun(run, pattern string) (paths []string) {
	for _, name := range testlog.Names("logs/*/" + run + "/" + pattern + ".log.gz") {
		paths = append(paths, testlog.Path(name))
	}
	return paths
}

func phasesOfRun(t *testing.T, run string) (phases []testlog.Phase) {
	t.Helper()
	file, err := os.Open(testlog.Path(testlog.Names("logs/*/" + run + "/truth.json.gz")[0]))
	testlog.Must(t, err)
	defer func() { testlog.Must(t, file.Close()) }()
	unpacked, err := gzip.NewReader(file)
	testlog.Must(t, err)
	testlog.Must(t, json.NewDecoder(unpacked).Decode(&phases))
	return phases
}

// incidentsOfPhase leaves out the watch cache of 1.34, which really lags all the time on the lab's etcd.
func incidentsOfPhase(events eventList, run string, start, end time.Time) []*Incident {
	const aftermath = 1500 * time.Millisecond
	d := events.diagnose(Options{Scope: Scope{Window: timerange.Window{Since: start, Until: end.Add(aftermath)}}})
	return only(d.Incidents, func(inc *Incident) bool { return inc.Cause != WatchCache || !strings.HasPrefix(run, "v1.34") })
}

func wrongOnes(incidents []*Incident, phases ...testlog.Phase) []*Incident {
	return only(incidents, func(inc *Incident) bool {
		return inc.Cause != Unknown && !slices.ContainsFunc(phases, func(p testlog.Phase) bool {
			return inc.Cause == causeOfPhase[p.Cause] || slices.Contains(alsoTrue[p.Phase], inc.Cause)
		})
	})
}

// score returns "right / wrong". A phase is right if its first incident has the
// induced cause, and wrong if any incident blames something else.
func score(t *testing.T, run, logs string, events eventList) string {
	t.Helper()
	right, wrong := 0, 0
	for _, phase := range phasesOfRun(t, run) {
		incidents := incidentsOfPhase(events, run, phase.Start, phase.End)
		var first Cause
		if incidents != nil {
			first = incidents[0].Cause
		}
		mistakes := wrongOnes(incidents, phase)
		switch {
		case mistakes != nil:
			wrong++
			// Only the audit log's steady traffic shows that a server stopped.
			excused := logs == "apiserver" && causeOfPhase[phase.Cause] == APIServerStalled && !strings.Contains(brief(mistakes...), Shown)
			if !excused {
				t.Errorf("%s, %s, %s: %s", run, logs, phase.Phase, brief(mistakes...))
			}
		case first == causeOfPhase[phase.Cause]:
			right++
		}
	}
	return fmt.Sprintf("%d / %d", right, wrong)
}

func TestScoresAreAsDocumented(t *testing.T) {
	doc := testlog.ReadRoot("docs/diagnosis.md")
	for _, name := range slices.Concat(testlog.Names("logs/incidents/*"), testlog.Names("logs/seeded/*seed*")) {
		run := path.Base(name)
		eventsOf := func(pattern string) eventList { return readInYear(t, "2026", logsOfRun(run, pattern)) }
		all := eventsOf("*")
		row := fmt.Sprintf("| `%s` | %s | %s | %s | %s |", run, score(t, run, "all", all), score(t, run, "thinned", all.thinned()),
			score(t, run, "audit", eventsOf("audit")), score(t, run, "apiserver", eventsOf("apiserver")))
		if t.Log(row); !strings.Contains(doc, row) {
			t.Errorf("docs/diagnosis.md lacks the row %s", row)
		}
	}
}

// twoCausesRun has its phases in pairs that began together.
const twoCausesRun = "v1.33-v2-pairs"

func TestTwoCausesAtOnceAreBothNamed(t *testing.T) {
	events := read(t, logsOfRun(twoCausesRun, "*")...)
	for pair := range slices.Chunk(phasesOfRun(t, twoCausesRun), 2) {
		both := Span{pair[0].Start, pair[0].End}.Join(Span{pair[1].Start, pair[1].End})
		incidents := incidentsOfPhase(events, twoCausesRun, both.Start, both.End)
		testlog.Expect(t, pair[0].Phase+" wrongly blames", brief(wrongOnes(incidents, pair...)...), "")
		for _, phase := range pair {
			named := slices.ContainsFunc(incidents, func(inc *Incident) bool { return inc.Cause == causeOfPhase[phase.Cause] })
			testlog.Expect(t, phase.Phase+" is named", named, true)
		}
	}
}
